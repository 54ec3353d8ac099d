// From drafts to code: the order of the basic blocks, and the slots of the values.

#include "src/checker/ptx/decoding/drafts.hpp"

#include "src/checker/counters/flow.hpp"
#include "src/checker/ptx/execution/executor.hpp"

#include <algorithm>
#include <numeric>
#include <queue>

namespace driftlock::ptx {
namespace {

constexpr U32 kNone = UINT32_MAX;

/// The compiler widens loads, and copies structs with their padding. So the checker must know which
/// elements of a load are never used, and which are only stored again.
void describe_loads(Drafts& drafts) {
  const std::vector<U32> reads = drafts.count(false);
  std::vector<U32> stores(drafts.values.size());
  drafts.for_each_draft([&](const Draft& draft) {
    for (unsigned i = 1; draft.role == Draft::kStore && i < draft.operands; ++i)
      ++stores[draft.op.slots[i]];
  });
  for (DraftBlock& block : drafts.blocks) {
    std::map<std::pair<U32, U32>, unsigned> copied;  // Elements, by place and address register.
    for (Draft& draft : block.drafts) {
      if (draft.role != Draft::kLoad) continue;
      Op& op = draft.op;
      const unsigned bytes = op.access.element_bytes;
      for (unsigned i = 0; i < op.access.elements; ++i) {
        const U32 id = op.slots[1 + i];
        if (reads[id] == 0 && op.access.elements > 1)
          op.mode &= ~(((1U << bytes) - 1) << i * bytes);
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

std::vector<Life> lives_of(Drafts& drafts, const std::vector<emulator::FlowRank>& ranks,
                           const std::vector<bool>& unwritten) {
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
      draft.for_each_operand([&](U32 id, bool is_written) {
        Life& life = lives[id];
        if (life.first == kNone) life = {id, step, step, is_written ? block : kNone};
        if (life.block != block) life.block = kNone;
        life.last = step;
      });
      loops.back().second = step++;
    }
  }
  for (Draft& draft : drafts.prologue)
    draft.for_each_operand([&](U32 id, bool /*is_written*/) { lives[id] = {id, 0, 0}; });
  std::erase_if(lives, [](const Life& life) { return life.first == kNone; });
  const auto loop_at = [&](U32 at) {
    return *std::ranges::partition_point(loops, [&](const auto& loop) { return loop.second < at; });
  };
  for (Life& life : lives) {
    if (life.block != kNone) continue;
    life.first = unwritten[life.id] ? 0 : loop_at(life.first).first;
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

void lay_out(Drafts drafts, Code& code, bool finds_unwritten_registers) {
  describe_loads(drafts);
  std::vector<std::vector<U32>> graph;
  graph.reserve(drafts.blocks.size());
  for (const DraftBlock& block : drafts.blocks) graph.push_back(block.next);
  const std::vector<emulator::FlowRank> ranks = emulator::rank_flow(graph);
  const std::vector<bool> unwritten = finds_unwritten_registers
                                          ? values_read_unwritten(drafts)
                                          : std::vector<bool>(drafts.values.size());
  const std::vector<Slot> slots = slots_of(drafts, lives_of(drafts, ranks, unwritten), code);
  for (U32 id = 0; id < unwritten.size(); ++id) {
    if (unwritten[id]) code.unwritten_registers.emplace_back(slots[id], drafts.values[id].is_wide);
  }
  const auto op_of = [&](Draft& draft) {
    draft.for_each_operand([&](U32& id, bool is_written) {
      draft.op.may_read_unwritten_register |= unwritten[id] && !is_written;
      id = slots[id];
    });
    draft.op.operands = draft.operands;
    draft.op.written = draft.written;
    if (draft.role == Draft::kLoad || draft.role == Draft::kStore)
      draft.op.run = Executor::handler_of(draft.op.access);
    return draft.op;
  };

  for (Draft& draft : drafts.prologue) {
    code.prologue.push_back(op_of(draft));
    code.prologue.push_back({.run = plain<end_chain>()});
  }
  std::vector<std::size_t> starts;
  for (DraftBlock& block : drafts.blocks) {
    starts.push_back(code.ops.size());
    for (Draft& draft : block.drafts) code.ops.push_back(op_of(draft));
  }
  for (std::size_t number = 0; number < starts.size(); ++number) {
    const DraftBlock& block = drafts.blocks[number];
    Op& last = code.ops[starts[number] + block.drafts.size() - 1];
    last.exit = block.exit;
    for (std::size_t i = 0; i < block.next.size(); ++i) {
      const emulator::FlowRank& target = ranks[block.next[i]];
      const bool is_back = target.rank <= ranks[number].rank;
      last.edges.at(i) = {&code.ops[starts[block.next[i]]],
                          is_back ? target.turn_rank : target.rank, is_back};
    }
  }
}

}  // namespace driftlock::ptx
