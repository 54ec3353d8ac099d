#include "src/checker/ptx/decoding/drafts.hpp"

#include <utility>

namespace driftlock::ptx {
namespace {

constexpr U32 kUnvisited = UINT32_MAX;

/// Keeps the blocks that can be reached, numbered as a depth-first search meets them.
void renumber(std::vector<DraftBlock>& blocks) {
  std::vector<U32> number(blocks.size(), kUnvisited);
  std::vector<DraftBlock> reached;
  for (std::vector<U32> stack{0}; !stack.empty();) {
    const U32 block = stack.back();
    stack.pop_back();
    if (number[block] != kUnvisited) continue;
    number[block] = reached.size();
    stack.insert(stack.end(), blocks[block].next.rbegin(), blocks[block].next.rend());
    reached.push_back(std::move(blocks[block]));
  }
  for (DraftBlock& block : reached) {
    for (U32& next : block.next) next = number[next];
  }
  blocks = std::move(reached);
}

}  // namespace

std::vector<bool> values_read_unwritten(Drafts& drafts) {
  // By value, the blocks that read it before they write it, and those that write it.
  std::vector<std::vector<U32>> readers(drafts.values.size()), writers(drafts.values.size());
  std::vector<std::vector<U32>> before(drafts.blocks.size());
  for (U32 block = 0; block < drafts.blocks.size(); ++block) {
    for (const U32 next : drafts.blocks[block].next) before[next].push_back(block);
    for (Draft& draft : drafts.blocks[block].drafts) {
      draft.for_each_operand([&](U32 id, bool is_written) {
        if (drafts.values[id].constant || (!writers[id].empty() && writers[id].back() == block))
          return;
        (is_written ? writers : readers)[id].push_back(block);
      });
    }
  }
  // For each value, this walks back from its readers, and stops at its writers.
  std::vector<bool> unwritten(drafts.values.size());
  std::vector<U32> closed_for(drafts.blocks.size(), kUnvisited);
  for (U32 id = 0; id < drafts.values.size(); ++id) {
    for (const U32 block : writers[id]) closed_for[block] = id;
    for (std::vector<U32>& open = readers[id]; !open.empty() && !unwritten[id];) {
      const U32 block = open.back();
      open.pop_back();
      unwritten[id] = block == 0;
      for (const U32 earlier : before[block]) {
        if (std::exchange(closed_for[earlier], id) != id) open.push_back(earlier);
      }
    }
  }
  return unwritten;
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

}  // namespace driftlock::ptx
