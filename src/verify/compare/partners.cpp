#include "src/verify/compare/partners.hpp"

#include <xxhash.h>

#include <algorithm>
#include <ranges>

namespace driftlock::verify {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
/// So many records are tried one by one.
constexpr std::ptrdiff_t kFew = 32;

double distance_between(double x, double y) { return x == y ? 0 : std::fabs(x - y); }

double distance_between(ConstSpan<std::uint32_t> x, ConstSpan<std::uint32_t> y) {
  if (std::ranges::equal(x, y)) return 0;
  std::vector<std::uint32_t> of_x(x.begin(), x.end()), of_y(y.begin(), y.end()), lone;
  std::ranges::sort(of_x);
  std::ranges::sort(of_y);
  std::ranges::set_symmetric_difference(of_x, of_y, std::back_inserter(lone));
  // The same entries in another order count as one difference.
  return std::max(1.0, static_cast<double>(lone.size()));
}

double size_of(double x) { return x; }
double size_of(ConstSpan<std::uint32_t> x) { return static_cast<double>(x.size()); }

double share_of(double distance, double limit) {
  if (distance == 0) return 0;
  return distance <= limit ? distance / limit : kNever;  // NaN is too far.
}

bool is_list(const FieldPair& field) { return std::holds_alternative<Lists>(field.a); }
bool is_exact(const FieldPair& field) { return field.tolerance.limit(1) == 0; }

/// Two records lie at least as far apart in a field as their coordinates do. So a list that must be
/// equal can stand by its hash, and any other by its length.
double coordinate(const FieldPair& field, const io::Values& side, std::size_t i) {
  if (!is_list(field) || !is_exact(field)) return number_at(side, i);
  const ConstSpan<std::uint32_t> list = std::get<Lists>(side)[i];
  const auto hash = static_cast<double>(XXH3_64bits(list.data(), list.size() * sizeof list[0]));
  // With the first entry in front, records that follow each other search the same part of the tree.
  return (list.empty() ? 0 : list[0]) + std::ldexp(hash, -64);
}

}  // namespace

double FieldPair::excess(std::size_t i, std::size_t j) const {
  return std::visit(
      [&]<class Column>(const Column& column) {
        return share_of(distance_between(column[i], std::get<Column>(b)[j]),
                        tolerance.limit(size_of(column[i])));
      },
      a);
}

double number_at(const io::Values& values, std::size_t i) {
  const double number = std::visit([i](const auto& column) { return size_of(column[i]); }, values);
  return std::isnan(number) ? kNever : number;
}

Partners::Partners(const std::vector<FieldPair>& fields, std::size_t search, std::uint32_t first,
                   std::uint32_t end)
    : fields_(fields), search_(search) {
  for (std::uint32_t j = first; j < end; ++j)
    entries_.push_back({number_at(fields[search].b, j), j});
  std::ranges::stable_sort(entries_, {}, &Entry::search_value);
}

std::uint32_t Partners::take_closest(std::uint32_t i) {
  std::optional<BoxTree::Best> best = by_search_field(i);
  for (std::size_t field = 0; !best && field < fields_.size(); ++field) best = by_list(i, field);
  if (!best) best = by_all_fields(i);
  if (best->point == kNoIndex) return kNoIndex;
  entries_[best->point].is_taken = true;
  if (tree_) tree_->remove(best->point);
  return entries_[best->point].record;
}

std::uint32_t Partners::nearest_in_search_field(std::uint32_t i) const {
  double least = kNever;
  std::uint32_t nearest = kNoIndex;
  for (const Entry& entry : entries_) {
    const double distance = std::fabs(entry.search_value - number_at(fields_[search_].a, i));
    if (!entry.is_taken && distance < least)
      std::tie(least, nearest) = std::pair(distance, entry.record);
  }
  return nearest;
}

/// It stops adding once the sum is beyond `enough`.
double Partners::cost(std::uint32_t i, std::uint32_t rank, double enough) const {
  double sum = 0;
  for (auto field = fields_.begin(); field != fields_.end() && sum <= enough && sum < kNever;
       ++field)
    sum += field->excess(i, entries_[rank].record);
  return sum;
}

void Partners::consider(std::uint32_t i, std::uint32_t rank, BoxTree::Best& best) const {
  if (entries_[rank].is_taken || !best.yields_to(0, rank)) return;
  if (const double own = cost(i, rank, best.cost); best.yields_to(own, rank)) best = {own, rank};
}

std::optional<BoxTree::Best> Partners::by_search_field(std::uint32_t i) const {
  const double centre = number_at(fields_[search_].a, i);
  const double reach = fields_[search_].tolerance.limit(centre);
  const auto first = std::ranges::lower_bound(entries_, centre - reach, {}, &Entry::search_value);
  if (entries_.end() - first > kFew && first[kFew].search_value <= centre + reach)
    return std::nullopt;
  BoxTree::Best best;
  for (auto next = first; next != entries_.end() && next->search_value <= centre + reach; ++next)
    consider(i, next - entries_.begin(), best);
  return best;
}

/// A partner that may lack k entries of a list has one of any k + 1. The rarest lead to the fewest.
std::optional<BoxTree::Best> Partners::by_list(std::uint32_t i, std::size_t field) {
  const FieldPair& pair = fields_[field];
  if (!is_list(pair) || is_exact(pair)) return std::nullopt;
  const ConstSpan<std::uint32_t> own = std::get<Lists>(pair.a)[i];
  const double may_lack = pair.tolerance.limit(size_of(own));
  if (may_lack >= size_of(own)) return std::nullopt;

  const auto [found, is_new] = mentions_by_field_.try_emplace(field);
  std::vector<Mention>& mentions = found->second;
  for (std::uint32_t rank = 0; is_new && rank < entries_.size(); ++rank) {
    for (const std::uint32_t entry : std::get<Lists>(pair.b)[entries_[rank].record])
      mentions.emplace_back(entry, rank);
  }
  if (is_new) std::ranges::sort(mentions);

  std::vector<std::ranges::subrange<std::vector<Mention>::iterator>> holders;
  for (const std::uint32_t entry : own)
    holders.push_back(std::ranges::equal_range(mentions, entry, {}, &Mention::first));
  std::ranges::sort(holders, {}, std::ranges::size);
  holders.resize(static_cast<std::size_t>(may_lack) + 1);
  if (std::ssize(holders.back()) > kFew) return std::nullopt;
  BoxTree::Best best;
  for (const Mention& mention : holders | std::views::join) consider(i, mention.second, best);
  return best;
}

BoxTree::Best Partners::by_all_fields(std::uint32_t i) {
  if (!tree_) {
    std::vector<double> coordinates;
    coordinates.reserve(entries_.size() * fields_.size());
    for (const Entry& entry : entries_) {
      for (const FieldPair& field : fields_)
        coordinates.push_back(coordinate(field, field.b, entry.record));
    }
    tree_.emplace(coordinates, fields_.size(), [&](std::size_t axis, BoxTree::Interval extent) {
      const double size = std::max(std::fabs(extent.low), std::fabs(extent.high));
      return (extent.high - extent.low) / fields_[axis].tolerance.limit(size);
    });
    for (std::uint32_t rank = 0; rank < entries_.size(); ++rank) {
      if (entries_[rank].is_taken) tree_->remove(rank);
    }
  }

  std::vector<std::pair<double, double>> own;  // The coordinate and the limit of each field.
  for (const FieldPair& field : fields_) {
    if (std::visit([i](const auto& column) { return std::isnan(size_of(column[i])); }, field.a))
      return {};
    own.emplace_back(coordinate(field, field.a, i), field.tolerance.limit(number_at(field.a, i)));
  }
  const auto bound = [&](ConstSpan<BoxTree::Interval> box) {
    double sum = 0;
    for (std::size_t axis = 0; axis < own.size() && sum < kNever; ++axis) {
      const auto [at, limit] = own[axis];
      sum += share_of(distance_between(at, std::clamp(at, box[axis].low, box[axis].high)), limit);
    }
    return sum;
  };
  return tree_->cheapest(bound, [&](std::uint32_t rank) { return cost(i, rank, kNever); });
}

}  // namespace driftlock::verify
