#include "src/verify/compare/box_tree.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

namespace driftlock::verify {

BoxTree::BoxTree(const std::vector<double>& coordinates, std::size_t axes, const Worth& worth)
    : axes_(axes),
      order_(coordinates.size() / axes),
      place_(order_.size()),
      lowest_(2 * std::bit_ceil(order_.size() / kLeafPoints + 1)) {
  boxes_.resize(lowest_.size() * axes);
  std::iota(order_.begin(), order_.end(), 0);
  build(root(), coordinates, worth);
  coordinates_.reserve(coordinates.size());
  for (std::uint32_t place = 0; place < order_.size(); ++place) {
    place_[order_[place]] = place;
    std::copy_n(&coordinates[order_[place] * axes], axes, std::back_inserter(coordinates_));
  }
}

ConstSpan<BoxTree::Interval> BoxTree::box_of(Node node) const {
  return {&boxes_[node.index * axes_], axes_};
}

void BoxTree::build(Node node, const std::vector<double>& coordinates, const Worth& worth) {
  const auto first = order_.begin() + node.first, end = order_.begin() + node.end;
  lowest_[node.index] = *std::min_element(first, end);
  std::size_t split = 0;
  double most = -1;
  for (std::size_t axis = 0; axis < axes_; ++axis) {
    const auto at = [&](std::uint32_t point) { return coordinates[point * axes_ + axis]; };
    const auto [low, high] = std::ranges::minmax_element(first, end, {}, at);
    const Interval extent = boxes_[node.index * axes_ + axis] = {at(*low), at(*high)};
    if (extent.low == extent.high) continue;
    if (const double own = worth(axis, extent); own > most)
      std::tie(most, split) = std::pair(own, axis);
  }
  if (node.is_leaf()) return;
  std::ranges::nth_element(first, order_.begin() + node.middle(), end, {}, [&](std::uint32_t p) {
    return std::pair(coordinates[p * axes_ + split], p);
  });
  build(node.left(), coordinates, worth);
  build(node.right(), coordinates, worth);
}

void BoxTree::remove(std::uint32_t point) { remove(root(), place_[point]); }

void BoxTree::remove(Node node, std::uint32_t place) {
  if (node.is_leaf()) {
    order_[place] = kNoIndex;
    lowest_[node.index] = *std::min_element(order_.begin() + node.first, order_.begin() + node.end);
    return;
  }
  remove(place < node.middle() ? node.left() : node.right(), place);
  lowest_[node.index] = std::min(lowest_[node.left().index], lowest_[node.right().index]);
}

BoxTree::Best BoxTree::cheapest(const Bound& bound, const Cost& cost) const {
  Best best;
  search(root(), bound, cost, best);
  return best;
}

void BoxTree::search_leaf(Node node, const Bound& bound, const Cost& cost, Best& best) const {
  std::vector<Interval> box(axes_);
  for (std::uint32_t place = node.first; place < node.end; ++place) {
    const std::uint32_t point = order_[place];
    if (point == kNoIndex) continue;
    const double* const at = &coordinates_[place * axes_];
    for (std::size_t axis = 0; axis < axes_; ++axis) box[axis] = {at[axis], at[axis]};
    if (!best.yields_to(bound({box.data(), axes_}), point)) continue;
    if (const double own = cost(point); best.yields_to(own, point)) best = {own, point};
  }
}

void BoxTree::search(Node node, const Bound& bound, const Cost& cost, Best& best) const {
  if (node.is_leaf()) return search_leaf(node, bound, cost, best);
  const auto promise_of = [&](Node child) {
    const std::uint32_t lowest = lowest_[child.index];
    return std::pair(lowest == kNoIndex ? Best{}.cost : bound(box_of(child)), lowest);
  };
  std::array children{std::pair(promise_of(node.left()), node.left()),
                      std::pair(promise_of(node.right()), node.right())};
  if (children[1].first < children[0].first) std::swap(children[0], children[1]);
  for (const auto& [promise, child] : children) {
    if (best.yields_to(promise.first, promise.second)) search(child, bound, cost, best);
  }
}

}  // namespace driftlock::verify
