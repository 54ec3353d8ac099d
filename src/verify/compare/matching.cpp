#include "src/verify/compare/tolerance.hpp"

#include "src/verify/compare/partners.hpp"

#include <algorithm>

namespace driftlock::verify {
namespace {

/// Pairs the records of two tables, group by group.
class Matcher {
 public:
  /// It is quickest if `search_field` tells the records of a group well apart.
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
      Partners partners(fields_, search_, start_b[group], start_b[group + 1]);
      for (std::uint32_t i = start_a[group]; i < start_a[group + 1]; ++i) {
        if (const std::uint32_t j = partners.take_closest(i); j != kNoIndex) {
          partner_in_a_[j] = i;
          ++pairs;
        } else if (!result.first) {
          result.first = explain(i, partners.nearest_in_search_field(i));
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
  /// What keeps a record of A from the record `nearest` of B, which may be kNoIndex.
  [[nodiscard]] Difference explain(std::uint32_t i, std::uint32_t nearest) const {
    Difference difference{i, "", "the whole record", "present", "absent"};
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

}  // namespace driftlock::verify
