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
