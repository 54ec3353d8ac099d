#pragma once

#include <driftlock/base/memory.hpp>

#include <functional>
#include <limits>
#include <vector>

namespace driftlock::verify {

/// A k-d tree that finds the cheapest of the points that have not been removed.
class BoxTree {
 public:
  struct Interval {
    double low, high;
  };
  struct Best {
    double cost = std::numeric_limits<double>::infinity();
    std::uint32_t point = kNoIndex;

    /// Whether such a point would be better. Ties go to the lowest, and none is infinitely dear.
    [[nodiscard]] bool yields_to(double other_cost, std::uint32_t other) const {
      return other_cost < cost || (other_cost == cost && point != kNoIndex && other < point);
    }
  };
  /// No point in the box, which has an interval for each axis, may cost less than this.
  using Bound = std::function<double(ConstSpan<Interval> box)>;
  using Cost = std::function<double(std::uint32_t point)>;
  /// How much a split of this extent along an axis is worth.
  using Worth = std::function<double(std::size_t axis, Interval extent)>;

  /// `coordinates` holds `axes` values for each point, none of them NaN. There is a point at least.
  BoxTree(const std::vector<double>& coordinates, std::size_t axes, const Worth& worth);

  void remove(std::uint32_t point);
  [[nodiscard]] Best cheapest(const Bound& bound, const Cost& cost) const;

 private:
  /// Node n has the children 2n + 1 and 2n + 2, which halve its part of `order_`.
  struct Node {
    std::size_t index;
    std::uint32_t first, end;

    [[nodiscard]] bool is_leaf() const { return end - first <= kLeafPoints; }
    [[nodiscard]] std::uint32_t middle() const { return first + (end - first) / 2; }
    [[nodiscard]] Node left() const { return {2 * index + 1, first, middle()}; }
    [[nodiscard]] Node right() const { return {2 * index + 2, middle(), end}; }
  };
  static constexpr std::uint32_t kLeafPoints = 16;

  [[nodiscard]] Node root() const { return {0, 0, static_cast<std::uint32_t>(order_.size())}; }
  [[nodiscard]] ConstSpan<Interval> box_of(Node node) const;
  void build(Node node, const std::vector<double>& coordinates, const Worth& worth);
  void remove(Node node, std::uint32_t place);
  void search_leaf(Node node, const Bound& bound, const Cost& cost, Best& best) const;
  void search(Node node, const Bound& bound, const Cost& cost, Best& best) const;

  std::size_t axes_;
  std::vector<std::uint32_t> order_;  // The points, with kNoIndex for those that were removed.
  std::vector<std::uint32_t> place_;  // Of each point in `order_`.
  std::vector<double> coordinates_;   // By place, so that a leaf has its own side by side.
  std::vector<Interval> boxes_;
  std::vector<std::uint32_t> lowest_;  // For each node its lowest point that is left, or kNoIndex.
};

}  // namespace driftlock::verify
