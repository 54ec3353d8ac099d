#include <driftlock/gpu/counters/flow.hpp>

#include <algorithm>
#include <bit>
#include <numeric>

namespace driftlock::emulator {
namespace {

constexpr std::uint32_t kNone = UINT32_MAX;

/// The graph that some paths make. Its nodes are numbered as they first appear, so a loop's lowest
/// is the one by which it is entered.
class FlowGraph {
 public:
  struct Node {
    Site site;
    std::vector<std::uint32_t> next;
    /// Every edge leads to a higher rank, except those back to a loop's head.
    std::uint32_t rank = kNone;
    /// For a head: the rank, after all of its loop's, at which lanes wait for the next turn.
    std::uint32_t turn_rank = kNone;
    std::uint32_t visited = kNone, lowest = kNone;  ///< For Tarjan's search.
    bool on_stack = false;
  };

  /// Replaces the paths' sites by their nodes.
  explicit FlowGraph(std::span<Path> paths) {
    std::vector<std::uint32_t> node_of;
    for (Path& path : paths) {
      std::uint32_t last = kNone;
      for (std::uint32_t& step : path) {
        if (step >= node_of.size()) node_of.resize(step + 1, kNone);
        if (node_of[step] == kNone) {
          node_of[step] = nodes_.size();
          nodes_.push_back({step});
        }
        step = node_of[step];
        if (last != kNone && std::ranges::find(nodes_[last].next, step) == nodes_[last].next.end())
          nodes_[last].next.push_back(step);
        last = step;
      }
    }
    Nodes all(nodes_.size());
    std::iota(all.begin(), all.end(), 0);
    rank(all);
  }

  const Node& operator[](std::uint32_t node) const { return nodes_[node]; }

 private:
  using Nodes = std::vector<std::uint32_t>;

  /// A strongly connected part is a loop. Without its head, it falls apart into the inner ones.
  void rank(const Nodes& members) {
    for (const std::uint32_t node : members) nodes_[node].visited = kNone;
    std::vector<Nodes> parts;
    for (const std::uint32_t node : members) {
      if (nodes_[node].visited == kNone) search(node, parts);
    }
    for (; !parts.empty(); parts.pop_back()) {
      Nodes& part = parts.back();
      std::ranges::sort(part);
      Node& head = nodes_[part.front()];
      head.rank = ranks_++;
      if (part.size() > 1) rank({part.begin() + 1, part.end()});
      head.turn_rank = ranks_++;
    }
  }

  /// Appends the parts that `start` leads to, each before those that lead to it. Nodes that are no
  /// members have been visited before, and are passed over.
  void search(std::uint32_t start, std::vector<Nodes>& parts) {
    Node& node = nodes_[start];
    const std::size_t depth = stack_.size();
    node.visited = node.lowest = visits_++;
    node.on_stack = true;
    stack_.push_back(start);
    for (const std::uint32_t next : node.next) {
      if (nodes_[next].visited == kNone) search(next, parts);
      if (nodes_[next].on_stack) node.lowest = std::min(node.lowest, nodes_[next].lowest);
    }
    if (node.lowest < node.visited) return;
    for (const std::uint32_t member :
         parts.emplace_back(&stack_[depth], stack_.data() + stack_.size()))
      nodes_[member].on_stack = false;
    stack_.resize(depth);
  }

  std::vector<Node> nodes_;
  Nodes stack_;
  std::uint32_t visits_ = 0, ranks_ = 0;
};

}  // namespace

void replay_in_lockstep(std::span<Path> paths,
                        const std::function<void(Site, std::uint64_t)>& visit) {
  const FlowGraph graph(paths);
  struct Group {
    std::uint32_t rank, node;
    std::uint64_t lanes;
  };
  std::vector<Group> waiting;  // By falling rank.
  const auto wait_at = [&](std::uint32_t rank, std::uint32_t node, unsigned lane) {
    auto place = waiting.end();
    while (place != waiting.begin() && place[-1].rank <= rank) --place;
    if (place == waiting.end() || place->rank != rank)
      place = waiting.insert(place, {rank, node, 0});
    place->lanes |= std::uint64_t{1} << lane;
  };
  for (unsigned lane = 0; lane < paths.size(); ++lane) {
    if (!paths[lane].empty()) wait_at(graph[paths[lane][0]].rank, paths[lane][0], lane);
  }

  std::vector<std::size_t> done(paths.size());
  while (!waiting.empty()) {
    const Group group = waiting.back();
    waiting.pop_back();
    visit(graph[group.node].site, group.lanes);
    for (std::uint64_t rest = group.lanes; rest != 0; rest &= rest - 1) {
      const auto lane = static_cast<unsigned>(std::countr_zero(rest));
      if (++done[lane] == paths[lane].size()) continue;
      const std::uint32_t next = paths[lane][done[lane]];
      const bool turns = graph[next].rank <= graph[group.node].rank;
      wait_at(turns ? graph[next].turn_rank : graph[next].rank, next, lane);
    }
  }
}

}  // namespace driftlock::emulator
