#pragma once

#include "src/checker/races/access.hpp"

#include <optional>
#include <unordered_map>
#include <vector>

namespace driftlock::emulator {

/// A set of accesses of the current launch: a node of a KnowledgeGraph.
using Knowledge = std::uint32_t;
inline constexpr Knowledge kNothing = 0;

/// The accesses of some lanes, of their whole warp and of their whole block, each before a time.
struct Fact {
  ThreadId first_lane = 0;
  std::uint64_t lanes = 0;
  Time lanes_time = 0, warp_time = 0, block_time = 0;
  std::optional<AccessKind> only_kind;
};

/// What threads pass on through fences and atomics. A vector clock would need an entry for each of
/// a million threads, and a copy at each atomic. Here passing on is one new node that points at two
/// old ones, and the cost falls on the rare access that nothing simpler has ordered.
class KnowledgeGraph {
 public:
  explicit KnowledgeGraph(unsigned warp_size) : warp_size_(warp_size) { clear(); }

  void clear();
  /// `fact` must be the latest so far.
  Knowledge add(const Fact& fact, Knowledge a, Knowledge b);
  Knowledge join(Knowledge a, Knowledge b) {
    return a == b || b == kNothing ? a : a == kNothing ? b : join_distinct(a, b);
  }
  bool covers(Knowledge known, const Stamp& access);

 private:
  struct Node {
    Knowledge a, b;
    std::uint32_t fact;    // Zero in a plain join.
    std::uint32_t latest;  // The last fact when it was made, which bounds the times below it.
  };
  /// A walk down from one node, latest first, that goes only as far as each question needs.
  struct Search {
    Knowledge root = kNothing;
    std::uint64_t last_use = 0;
    std::vector<Knowledge> frontier;  // A heap.
    std::unordered_map<std::uint64_t, std::vector<std::uint32_t>> facts_by_block;
  };

  Knowledge join_distinct(Knowledge a, Knowledge b);
  Knowledge add_node(Knowledge a, Knowledge b, std::size_t fact);
  [[nodiscard]] bool covers(const Fact& fact, const Stamp& access) const;
  [[nodiscard]] bool is_too_early(Knowledge known, const Stamp& access) const {
    return facts_[nodes_[known].latest].lanes_time <= access.time;
  }
  Search& search_from(Knowledge root);

  unsigned warp_size_;
  std::vector<Node> nodes_;
  std::vector<Fact> facts_;
  std::vector<Search> searches_;
  std::uint64_t questions_ = 0;
};

}  // namespace driftlock::emulator
