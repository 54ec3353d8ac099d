#include "src/checker/counters/flow.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <ranges>

namespace driftlock::emulator {
namespace {

constexpr std::uint32_t kNone = UINT32_MAX;

using Nodes = std::vector<std::uint32_t>;

class Ranking {
 public:
  explicit Ranking(const std::vector<Nodes>& next)
      : ranks(next.size()), next_(next), marks_(next.size()) {
    Nodes all(next.size());
    std::iota(all.begin(), all.end(), 0);
    rank(all, 0);
  }

  std::vector<FlowRank> ranks;

 private:
  /// For Tarjan's search.
  struct Mark {
    std::uint32_t visited = kNone, lowest = kNone;
    bool on_stack = false;
  };

  /// A strongly connected part is a loop. Without its head, it falls apart into the inner ones.
  void rank(const Nodes& members, int depth) {
    constexpr int kDeepestLoop = 64;  // The nodes of deeper ones are taken in their order.
    for (const std::uint32_t node : members)
      marks_[node].visited = depth < kDeepestLoop ? kNone : 0;
    std::vector<Nodes> parts;
    for (const std::uint32_t node : members) {
      if (marks_[node].visited == kNone) search(node, parts);
    }
    if (depth == kDeepestLoop) {
      for (const std::uint32_t node : std::views::reverse(members)) parts.push_back({node});
    }
    for (; !parts.empty(); parts.pop_back()) {
      Nodes& part = parts.back();
      std::ranges::sort(part);
      FlowRank& head = ranks[part.front()];
      head.rank = ranks_given_++;
      if (part.size() > 1) rank({part.begin() + 1, part.end()}, depth + 1);
      head.turn_rank = ranks_given_++;
    }
  }

  /// Appends the parts that `start` leads to, each before those that lead to it. Nodes that are no
  /// members have been visited before, and are passed over.
  void search(std::uint32_t start, std::vector<Nodes>& parts) {
    struct Step {
      std::uint32_t node;
      std::size_t edge, depth;
    };
    std::vector<Step> path;
    Nodes stack;
    const auto visit = [&](std::uint32_t node) {
      marks_[node] = {visits_, visits_, true};
      ++visits_;
      path.push_back({node, 0, stack.size()});
      stack.push_back(node);
    };
    for (visit(start); !path.empty();) {
      Step& step = path.back();
      Mark& mark = marks_[step.node];
      if (step.edge < next_[step.node].size()) {
        const std::uint32_t next = next_[step.node][step.edge];
        if (marks_[next].visited == kNone) {
          visit(next);
          continue;
        }
        if (marks_[next].on_stack) mark.lowest = std::min(mark.lowest, marks_[next].lowest);
        ++step.edge;
        continue;
      }
      if (mark.lowest == mark.visited) {
        for (const std::uint32_t member :
             parts.emplace_back(&stack[step.depth], stack.data() + stack.size()))
          marks_[member].on_stack = false;
        stack.resize(step.depth);
      }
      path.pop_back();
    }
  }

  const std::vector<Nodes>& next_;
  std::vector<Mark> marks_;
  std::uint32_t visits_ = 0, ranks_given_ = 0;
};

/// The graph that some paths make. Its nodes are numbered as they first appear.
struct PathGraph {
  /// Replaces the paths' sites by their nodes.
  explicit PathGraph(std::span<Path> paths) {
    Nodes node_of;
    for (Path& path : paths) {
      std::uint32_t last = kNone;
      for (std::uint32_t& step : path) {
        if (step >= node_of.size()) node_of.resize(step + 1, kNone);
        if (node_of[step] == kNone) {
          node_of[step] = sites.size();
          sites.push_back(step);
          next.emplace_back();
        }
        step = node_of[step];
        if (last != kNone && std::ranges::find(next[last], step) == next[last].end())
          next[last].push_back(step);
        last = step;
      }
    }
  }

  std::vector<Site> sites;
  std::vector<Nodes> next;
};

}  // namespace

std::vector<FlowRank> rank_flow(const std::vector<Nodes>& next) { return Ranking(next).ranks; }

void replay_in_lockstep(std::span<Path> paths,
                        const std::function<void(Site, std::uint64_t)>& visit) {
  const PathGraph graph(paths);
  const std::vector<FlowRank> ranks = rank_flow(graph.next);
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
    if (!paths[lane].empty()) wait_at(ranks[paths[lane][0]].rank, paths[lane][0], lane);
  }

  std::vector<std::size_t> done(paths.size());
  while (!waiting.empty()) {
    const Group group = waiting.back();
    waiting.pop_back();
    visit(graph.sites[group.node], group.lanes);
    for (std::uint64_t rest = group.lanes; rest != 0; rest &= rest - 1) {
      const auto lane = static_cast<unsigned>(std::countr_zero(rest));
      if (++done[lane] == paths[lane].size()) continue;
      const std::uint32_t next = paths[lane][done[lane]];
      const bool turns = ranks[next].rank <= ranks[group.node].rank;
      wait_at(turns ? ranks[next].turn_rank : ranks[next].rank, next, lane);
    }
  }
}

}  // namespace driftlock::emulator
