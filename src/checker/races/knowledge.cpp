#include "src/checker/races/knowledge.hpp"

#include <algorithm>
#include <limits>
#include <new>

namespace driftlock::emulator {
namespace {

constexpr std::size_t kRememberedSearches = 8;

}  // namespace

void KnowledgeGraph::clear() {
  nodes_.assign(1, {});
  facts_.assign(1, {});
  searches_.clear();
}

Knowledge KnowledgeGraph::add_node(Knowledge a, Knowledge b, std::size_t fact) {
  if (nodes_.size() == std::numeric_limits<Knowledge>::max()) throw std::bad_alloc();
  nodes_.push_back(
      {a, b, static_cast<std::uint32_t>(fact), static_cast<std::uint32_t>(facts_.size() - 1)});
  return nodes_.size() - 1;
}

Knowledge KnowledgeGraph::add(const Fact& fact, Knowledge a, Knowledge b) {
  facts_.push_back(fact);
  return add_node(a, b, facts_.size() - 1);
}

Knowledge KnowledgeGraph::join_distinct(Knowledge a, Knowledge b) {
  // A thread that polls learns the same again and again.
  if (nodes_[a].a == b || nodes_[a].b == b) return a;
  if (nodes_[b].a == a || nodes_[b].b == a) return b;
  return add_node(a, b, 0);
}

bool KnowledgeGraph::covers(const Fact& fact, const Stamp& access) const {
  if (block_of(fact.first_lane) != block_of(access.thread)) return false;
  if (fact.only_kind && access.kind() != *fact.only_kind) return false;
  if (access.time < fact.block_time) return true;
  const ThreadId lane = access.thread - fact.first_lane;
  return lane < warp_size_ && (access.time < fact.warp_time ||
                               ((fact.lanes >> lane & 1) != 0 && access.time < fact.lanes_time));
}

KnowledgeGraph::Search& KnowledgeGraph::search_from(Knowledge root) {
  searches_.resize(kRememberedSearches);
  auto search = std::find_if(searches_.begin(), searches_.end(),
                             [&](const Search& each) { return each.root == root; });
  if (search == searches_.end()) {
    search =
        std::min_element(searches_.begin(), searches_.end(),
                         [](const Search& a, const Search& b) { return a.last_use < b.last_use; });
    *search = {root, 0, {root}, {}};
  }
  search->last_use = ++questions_;
  return *search;
}

bool KnowledgeGraph::covers(Knowledge known, const Stamp& access) {
  if (is_too_early(known, access)) return false;
  if (covers(facts_[nodes_[known].fact], access)) return true;

  Search& search = search_from(known);
  const auto seen = search.facts_by_block.find(block_of(access.thread));
  if (seen != search.facts_by_block.end() &&
      std::any_of(seen->second.begin(), seen->second.end(),
                  [&](std::uint32_t fact) { return covers(facts_[fact], access); })) {
    return true;
  }
  std::vector<Knowledge>& frontier = search.frontier;
  while (!frontier.empty() && !is_too_early(frontier.front(), access)) {
    const Knowledge latest = frontier.front();
    while (!frontier.empty() && frontier.front() == latest) {
      std::pop_heap(frontier.begin(), frontier.end());
      frontier.pop_back();
    }
    const Node& node = nodes_[latest];
    for (const Knowledge below : {node.a, node.b}) {
      if (below == kNothing) continue;
      frontier.push_back(below);
      std::push_heap(frontier.begin(), frontier.end());
    }
    if (node.fact == 0) continue;
    search.facts_by_block[block_of(facts_[node.fact].first_lane)].push_back(node.fact);
    if (covers(facts_[node.fact], access)) return true;
  }
  return false;
}

}  // namespace driftlock::emulator
