// From drafts to code: the order of the basic blocks, and the slots of the values.

#include <driftlock/gpu/ptx/builder.hpp>

#include <driftlock/gpu/counters/flow.hpp>

#include <algorithm>
#include <numeric>
#include <queue>

namespace driftlock::ptx {
namespace {

constexpr U32 kNone = UINT32_MAX;

/// Calls `visit(id, is_written)` for the sources, and then for the results.
template <class Visit>
void for_each_operand(Draft& draft, Visit visit) {
  for (const bool is_written : {false, true}) {
    for (unsigned i = 0; i < draft.operands; ++i) {
      if (((draft.written >> i & 1) != 0) == is_written) visit(draft.op.slots[i], is_written);
    }
  }
}

/// Keeps the blocks that can be reached, numbered as a depth-first search meets them.
void renumber(std::vector<DraftBlock>& blocks) {
  std::vector<U32> number(blocks.size(), kNone);
  std::vector<DraftBlock> reached;
  for (std::vector<U32> stack{0}; !stack.empty();) {
    const U32 block = stack.back();
    stack.pop_back();
    if (number[block] != kNone) continue;
    number[block] = reached.size();
    stack.insert(stack.end(), blocks[block].next.rbegin(), blocks[block].next.rend());
    reached.push_back(std::move(blocks[block]));
  }
  for (DraftBlock& block : reached) {
    for (U32& next : block.next) next = number[next];
  }
  blocks = std::move(reached);
}

/// Leads edges past blocks that only jump, and joins a block to the only one that jumps to it.
void shorten_paths(std::vector<DraftBlock>& blocks) {
  constexpr int kMostHops = 8;  // Such blocks may form a loop.
  for (DraftBlock& block : blocks) {
    for (U32& next : block.next) {
      for (int hop = 0;
           hop < kMostHops && blocks[next].exit == Exit::kJump && blocks[next].drafts.size() == 1;
           ++hop)
        next = blocks[next].next[0];
    }
  }
  renumber(blocks);
  std::vector<U32> entries(blocks.size());
  entries[0] = 1;
  for (const DraftBlock& block : blocks) {
    for (const U32 next : block.next) ++entries[next];
  }
  for (DraftBlock& block : blocks) {
    while (block.exit == Exit::kJump && entries[block.next[0]] == 1 &&
           block.drafts.size() + blocks[block.next[0]].drafts.size() <= kMostOpsInBlock) {
      const DraftBlock joined = std::exchange(blocks[block.next[0]], {});
      block.drafts.pop_back();
      block.drafts.insert(block.drafts.end(), joined.drafts.begin(), joined.drafts.end());
      block.exit = joined.exit;
      block.next = joined.next;
    }
  }
  renumber(blocks);
}

/// A register that only ever gets a copy of a constant is that constant.
void share_constants(Drafts& drafts) {
  std::vector<U32> writes(drafts.values.size());
  for (DraftBlock& block : drafts.blocks) {
    for (Draft& draft : block.drafts)
      for_each_operand(draft, [&](U32 id, bool is_written) { writes[id] += is_written ? 1 : 0; });
  }
  std::vector<U32> same_as(drafts.values.size());
  std::iota(same_as.begin(), same_as.end(), 0);
  for (DraftBlock& block : drafts.blocks) {
    std::erase_if(block.drafts, [&](const Draft& draft) {
      const std::array<Slot, 5>& ids = draft.op.slots;
      if (draft.role != Draft::kCopy || writes[ids[0]] != 1 ||
          !drafts.values[same_as[ids[1]]].constant)
        return false;
      same_as[ids[0]] = same_as[ids[1]];
      return true;
    });
  }
  for (DraftBlock& block : drafts.blocks) {
    for (Draft& draft : block.drafts)
      for_each_operand(draft, [&](U32& id, bool /*is_written*/) { id = same_as[id]; });
  }
}

/// The compiler widens loads, and copies structs with their padding. So the checker must know which
/// elements of a load are never used, and which are only stored again.
void describe_loads(Drafts& drafts) {
  std::vector<U32> reads(drafts.values.size());
  std::vector<U32> stores(drafts.values.size());
  for (DraftBlock& block : drafts.blocks) {
    for (Draft& draft : block.drafts) {
      for_each_operand(draft, [&](U32 id, bool is_written) { reads[id] += is_written ? 0 : 1; });
      for (unsigned i = 1; draft.role == Draft::kStore && i < draft.operands; ++i)
        ++stores[draft.op.slots[i]];
    }
  }
  for (DraftBlock& block : drafts.blocks) {
    std::map<std::pair<U32, U32>, unsigned> copied;  // Elements, by place and address register.
    for (Draft& draft : block.drafts) {
      if (draft.role != Draft::kLoad) continue;
      Op& op = draft.op;
      const unsigned bytes = op.access.element_bytes;
      for (unsigned i = 0; i < op.access.elements; ++i) {
        const U32 id = op.slots[1 + i];
        if (reads[id] == 0 && op.access.elements > 1) op.mode &= ~(((1U << bytes) - 1) << i * bytes);
        if (reads[id] != stores[id]) continue;
        op.access.copied_elements |= 1U << i;
        ++copied[{op.place, op.slots[0]}];
      }
    }
    // One element alone is no struct.
    for (Draft& draft : block.drafts) {
      if (draft.role == Draft::kLoad && copied[{draft.op.place, draft.op.slots[0]}] < 2)
        draft.op.access.copied_elements = 0;
    }
  }
}

/// The steps between which a value must be kept. Steps count the operations in the order of their
/// blocks' ranks.
struct Life {
  U32 id = 0;
  U32 first = kNone, last = 0;
  U32 block = kNone;  ///< The only one that has it, if it is written there before it is read.
};

std::vector<Life> lives_of(Drafts& drafts, const std::vector<emulator::FlowRank>& ranks) {
  std::vector<U32> order(drafts.blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](U32 block) { return ranks[block].rank; });

  std::vector<Life> lives(drafts.values.size());
  // A value in a loop may be wanted in the next turn, so it lasts for all of the outermost loop.
  std::vector<std::pair<U32, U32>> loops;  // The first and last step; a block outside any is one.
  U32 step = 0;
  U32 end_of_loop = 0;
  for (const U32 block : order) {
    if (loops.empty() || ranks[block].rank > end_of_loop) {
      loops.emplace_back(step, step);
      end_of_loop = ranks[block].turn_rank;
    }
    for (Draft& draft : drafts.blocks[block].drafts) {
      for_each_operand(draft, [&](U32 id, bool is_written) {
        Life& life = lives[id];
        if (life.first == kNone) life = {id, step, step, is_written ? block : kNone};
        if (life.block != block) life.block = kNone;
        life.last = step;
      });
      loops.back().second = step++;
    }
  }
  std::erase_if(lives, [](const Life& life) { return life.first == kNone; });
  const auto loop_at = [&](U32 at) {
    return *std::ranges::partition_point(loops, [&](const auto& loop) { return loop.second < at; });
  };
  for (Life& life : lives) {
    if (life.block != kNone) continue;
    life.first = loop_at(life.first).first;
    life.last = loop_at(life.last).second;
  }
  std::ranges::stable_sort(lives, {}, &Life::first);
  return lives;
}

/// Values whose lives do not overlap share a slot, which keeps a warp's registers in the cache.
std::vector<Slot> slots_of(const Drafts& drafts, const std::vector<Life>& lives, Code& code) {
  using Taken = std::pair<U32, Slot>;  // Until a step.
  std::array<std::priority_queue<Taken, std::vector<Taken>, std::greater<>>, 4> taken;
  std::vector<Slot> slots(drafts.values.size());
  for (const Life& life : lives) {
    const Drafts::ValueFacts& value = drafts.values[life.id];
    const bool in_scratch = value.constant || life.block != kNone;
    auto& pool = taken[(in_scratch ? 2 : 0) + (value.is_wide ? 1 : 0)];
    Slot& slot = slots[life.id];
    if (!value.constant && !pool.empty() && pool.top().first < life.first) {
      slot = pool.top().second;
      pool.pop();
    } else {
      U64& bytes = in_scratch ? code.scratch_bytes : code.register_bytes;
      slot = bytes + (in_scratch ? 1 : 0);
      bytes += value.is_wide ? sizeof(Lanes<U64>) : sizeof(Lanes<U32>);
    }
    if (value.constant) {
      code.constants.emplace_back(slot, *value.constant);
    } else {
      pool.emplace(life.last, slot);
    }
  }
  return slots;
}

}  // namespace

void lay_out(Drafts drafts, Code& code) {
  shorten_paths(drafts.blocks);
  share_constants(drafts);
  describe_loads(drafts);
  std::vector<std::vector<U32>> graph;
  graph.reserve(drafts.blocks.size());
  for (const DraftBlock& block : drafts.blocks) graph.push_back(block.next);
  const std::vector<emulator::FlowRank> ranks = emulator::rank_flow(graph);
  const std::vector<Slot> slots = slots_of(drafts, lives_of(drafts, ranks), code);

  for (DraftBlock& drafted : drafts.blocks) {
    const U32 rank = ranks[code.blocks.size()].rank;
    BasicBlock block{.first_op = static_cast<U32>(code.ops.size()), .exit = drafted.exit};
    for (Draft& draft : drafted.drafts) {
      for_each_operand(draft, [&](U32& id, bool /*is_written*/) { id = slots[id]; });
      code.ops.push_back(draft.op);
    }
    block.last_op = code.ops.size() - 1;
    for (std::size_t i = 0; i < drafted.next.size(); ++i) {
      const emulator::FlowRank& target = ranks[drafted.next[i]];
      const bool is_back = target.rank <= rank;
      block.edges.at(i) = {drafted.next[i], is_back ? target.turn_rank : target.rank, is_back};
    }
    code.blocks.push_back(block);
  }
}

}  // namespace driftlock::ptx
