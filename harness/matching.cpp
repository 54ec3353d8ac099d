#include <driftlock/harness/tolerance.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace driftlock::harness {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

/// One field of both sides.
struct FieldPair {
  std::string name;
  io::Values a, b;
  FieldTolerance tolerance;

  /// The distance between two records as a share of the tolerance: above 1 is too far.
  [[nodiscard]] double excess(std::size_t i, std::size_t j) const {
    const auto [distance, size] =
        std::visit([&]<class Column>(
                       const Column& column) { return measure(column[i], std::get<Column>(b)[j]); },
                   a);
    if (distance == 0) return 0;
    const double limit = tolerance.limit(size);
    return distance <= limit ? distance / limit : kNever;  // NaN is too far.
  }

  static std::pair<double, double> measure(double x, double y) {
    return {x == y ? 0 : std::fabs(x - y), x};
  }
  static std::pair<double, double> measure(ConstSpan<std::uint32_t> x, ConstSpan<std::uint32_t> y) {
    std::size_t shared = 0;
    if (std::equal(x.begin(), x.end(), y.begin(), y.end())) return {0, x.size()};
    for (const std::uint32_t entry : x)
      shared += std::find(y.begin(), y.end(), entry) != y.end() ? 1 : 0;
    // The same entries in another order count as one difference.
    return {std::max<double>(
                1, static_cast<double>(x.size() + y.size()) - 2.0 * static_cast<double>(shared)),
            x.size()};
  }
};

double number_at(const io::Values& values, std::size_t i) {
  return std::visit(
      [i]<class Column>(const Column& column) -> double {
        if constexpr (std::is_same_v<Column, Lists>) {
          return column[i].size();
        } else {
          return std::isnan(static_cast<double>(column[i])) ? kNever : column[i];
        }
      },
      values);
}

/// Pairs the records of two tables, group by group.
class Matcher {
 public:
  /// Candidates are found by `search_field`, which should tell the records of a group well apart.
  Matcher(const io::Table& a, const io::Table& b, const TableTolerance& tolerance,
          const std::string& search_field)
      : a_(a), b_(b), allowed_share_(tolerance.unmatched_share), partner_in_a_(b.size, kNoIndex) {
    for (std::size_t f = a.address_fields; f < a.fields.size(); ++f) {
      const std::string& name = a.fields[f].name;
      if (is_position(name)) continue;
      if (name == search_field) search_ = fields_.size();
      const auto listed = tolerance.fields.find(name);
      fields_.push_back({name, a.fields[f].values(), b.fields[f].values(),
                         listed != tolerance.fields.end() ? listed->second : FieldTolerance{}});
    }
  }

  Matching run(ConstSpan<std::uint32_t> start_a, ConstSpan<std::uint32_t> start_b) {
    TableComparison result{a_.name, std::max(a_.size, b_.size), 0, allowed_share_};
    std::size_t pairs = 0;
    for (std::size_t group = 0; group + 1 < start_a.size(); ++group) {
      std::vector<std::pair<double, std::uint32_t>> candidates;
      for (std::uint32_t j = start_b[group]; j < start_b[group + 1]; ++j) {
        candidates.emplace_back(number_at(fields_[search_].b, j), j);
      }
      std::sort(candidates.begin(), candidates.end());
      for (std::uint32_t i = start_a[group]; i < start_a[group + 1]; ++i) {
        if (pair_up(i, candidates)) {
          ++pairs;
        } else if (!result.first) {
          result.first = explain(i, candidates);
        }
      }
    }
    result.differing = result.records - pairs;
    if (!result.first && result.differing > 0) {
      const auto j = static_cast<std::size_t>(
          std::find(partner_in_a_.begin(), partner_in_a_.end(), kNoIndex) - partner_in_a_.begin());
      result.first = {j, address_of(b_, j), "the whole record", "absent", "present"};
    }
    return {result, std::move(partner_in_a_)};
  }

 private:
  using Candidates = std::vector<std::pair<double, std::uint32_t>>;

  bool pair_up(std::uint32_t i, const Candidates& candidates) {
    const double centre = number_at(fields_[search_].a, i);
    const double reach = fields_[search_].tolerance.limit(centre);
    double least = kNever;
    std::uint32_t closest = kNoIndex;
    for (auto next =
             std::lower_bound(candidates.begin(), candidates.end(), std::pair(centre - reach, 0U));
         next != candidates.end() && next->first <= centre + reach && least > 0; ++next) {
      if (partner_in_a_[next->second] != kNoIndex) continue;
      double sum = 0;
      for (auto field = fields_.begin(); field != fields_.end() && sum < least; ++field) {
        sum += field->excess(i, next->second);
      }
      if (sum < least) std::tie(least, closest) = std::pair(sum, next->second);
    }
    if (closest != kNoIndex) partner_in_a_[closest] = i;
    return closest != kNoIndex;
  }

  /// What keeps a record from the free candidate that is nearest in the search field.
  [[nodiscard]] Difference explain(std::uint32_t i, const Candidates& candidates) const {
    Difference difference{i, "", "the whole record", "present", "absent"};
    double least = kNever;
    std::uint32_t nearest = kNoIndex;
    for (const auto& [value, j] : candidates) {
      const double distance = std::fabs(value - number_at(fields_[search_].a, i));
      if (partner_in_a_[j] == kNoIndex && distance < least)
        std::tie(least, nearest) = std::pair(distance, j);
    }
    for (const FieldPair& field : fields_) {
      if (nearest == kNoIndex || field.excess(i, nearest) <= 1) continue;
      difference = describe_difference(field.name, field.a, i, field.b, nearest);
      break;
    }
    difference.address = address_of(a_, i);
    return difference;
  }

  const io::Table& a_;
  const io::Table& b_;
  double allowed_share_;
  std::vector<FieldPair> fields_;
  std::size_t search_ = 0;
  HostArray<std::uint32_t> partner_in_a_;
};

/// One number for each record, which ascends with its address.
std::vector<double> addresses_of(const io::Table& table) {
  std::vector<double> addresses(table.size);
  for (std::size_t f = 0; f < table.address_fields; ++f) {
    const io::Values values = table.fields[f].values();
    for (std::size_t i = 0; i < table.size; ++i)
      addresses[i] = addresses[i] * 256 + number_at(values, i);
  }
  return addresses;
}

}  // namespace

Matching match(const io::Table& a, const io::Table& b, const TableTolerance& tolerance,
               const std::string& search_field) {
  const std::vector<double> of_a = addresses_of(a);
  const std::vector<double> of_b = addresses_of(b);
  HostArray<std::uint32_t> start_a{0}, start_b{0};
  while (start_a.back() < a.size) {
    const double address = of_a[start_a.back()];
    // Any records that only B has at lower addresses make a group of their own.
    start_a.push_back(start_a.back());
    start_b.push_back(std::ranges::lower_bound(of_b, address) - of_b.begin());
    start_a.push_back(std::ranges::upper_bound(of_a, address) - of_a.begin());
    start_b.push_back(std::ranges::upper_bound(of_b, address) - of_b.begin());
  }
  return Matcher(a, b, tolerance, search_field).run(start_a, start_b);
}

Matching match(const Clusters& a, const Clusters& b, const TableTolerance& tolerance) {
  const io::Table table_a = io::table_of(a);
  const io::Table table_b = io::table_of(b);
  if (a.labels.present() != b.labels.present()) return {compare_bitwise(table_a, table_b), {}};
  return Matcher(table_a, table_b, tolerance, "time_packed").run(a.row_start, b.row_start);
}

Matching match(const SectorTracks& a, const SectorTracks& b, const TableTolerance& tolerance,
               ConstSpan<std::uint32_t> cluster_partner_in_a) {
  SectorTracks renumbered{b.sector_start, b.records, b.clusters};
  if (!cluster_partner_in_a.empty()) {
    for (ClusterId& id : renumbered.clusters.value) {
      id = id < cluster_partner_in_a.size() ? cluster_partner_in_a[id] : kNoIndex;
    }
  }
  const io::Table table_a = io::table_of(a);
  const io::Table table_b = io::table_of(renumbered);
  return Matcher(table_a, table_b, tolerance, "y").run(a.sector_start, b.sector_start);
}

}  // namespace driftlock::harness
