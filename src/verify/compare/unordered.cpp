#include "src/verify/compare/unordered.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <compare>
#include <numeric>

namespace driftlock::verify {
namespace {

using Indices = HostArray<std::uint32_t>;

bool has_field(const io::Table& table, const std::string& name) {
  return std::ranges::count(table.fields, name, &io::Field::name) > 0;
}

std::strong_ordering order_of(const io::Values& values, std::size_t i, std::size_t j) {
  return std::visit(
      [=]<class Column>(const Column& c) {
        if constexpr (std::is_same_v<Column, Lists>) {
          return std::lexicographical_compare_three_way(c[i].begin(), c[i].end(), c[j].begin(),
                                                        c[j].end());
        } else if constexpr (std::is_same_v<Column, HostArray<float>>) {
          return std::bit_cast<std::uint32_t>(c[i]) <=> std::bit_cast<std::uint32_t>(c[j]);
        } else {
          return c[i] <=> c[j];
        }
      },
      values);
}

/// A table in the order of its fields' values, which for clusters is the canonical one.
struct Sorted {
  explicit Sorted(const io::Table& given)
      : table(given), source(given.size), first_equal(given.size) {
    std::vector<io::Values> columns;
    columns.reserve(given.fields.size());
    for (const io::Field& field : given.fields) columns.push_back(field.values());
    const auto before = [&](std::uint32_t i, std::uint32_t j) {
      for (const io::Values& column : columns) {
        if (const auto order = order_of(column, i, j); std::is_neq(order)) return std::is_lt(order);
      }
      return false;
    };
    std::iota(source.begin(), source.end(), 0);
    if (!std::ranges::is_sorted(source, before)) std::ranges::stable_sort(source, before);
    for (std::uint32_t i = 0; i < source.size(); ++i)
      first_equal[i] = i == 0 || before(source[i - 1], source[i]) ? i : first_equal[i - 1];
    const auto gather = [&]<class Column>(const Column& column) -> io::Values {
      Column gathered;
      for (const std::uint32_t i : source) gathered.push_back(column[i]);
      return gathered;
    };
    for (std::size_t f = 0; f < columns.size(); ++f)
      table.fields[f] = io::owned_field(given.fields[f].name, std::visit(gather, columns[f]));
  }

  /// Takes a value for each sorted record, and gives them in the order of the given ones.
  [[nodiscard]] Indices unsorted(const Indices& values) const {
    Indices result(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) result[source[i]] = values[i];
    return result;
  }

  io::Table table;
  Indices source;       ///< Each record's position in the given table.
  Indices first_equal;  ///< Nothing tells equal records apart, so the first stands for all.
};

/// Without a tolerance, only identical tables pass, but pairing them still tells what differs.
Matching pair_up(const Sorted& a, const Sorted& b, const std::optional<TableTolerance>& tolerance) {
  Matching bitwise{compare_bitwise(a.table, b.table), Indices(b.table.size)};
  std::iota(bitwise.partner_in_a.begin(), bitwise.partner_in_a.end(), 0);
  if (bitwise.comparison.passed() && !(tolerance && has_nan(a.table))) return bitwise;
  const std::array<std::string, 3> searchable{"time_packed", "y", "q_over_pt"};
  const std::string& search = *std::ranges::find_if(
      searchable, [&](const std::string& name) { return has_field(a.table, name); });
  Matching matching = match(a.table, b.table, tolerance.value_or(TableTolerance{}), search);
  TableComparison& result = matching.comparison;
  if (!tolerance) {
    if (result.passed()) result = bitwise.comparison;  // Zeros of different sign.
    result.allowed_share.reset();
  }
  if (result.first) {
    const bool is_of_b =
        result.first->field == "the whole record" && result.first->value_a == "absent";
    result.first->record = (is_of_b ? b : a).source[result.first->record];
  }
  return matching;
}

/// Renames the tracks' clusters, unless there are no `names`, and sorts each list.
io::Table with_clusters(io::Table tracks, const std::optional<Indices>& names, const char* side) {
  for (io::Field& field : tracks.fields) {
    if (field.name != "clusters" && field.name != "rejected_clusters") continue;
    Lists lists = std::get<Lists>(field.values());
    for (std::size_t track = 0; track < tracks.size; ++track) {
      const auto list =
          Span<ClusterId>(lists.value).slice(lists.start[track], lists.start[track + 1]);
      for (ClusterId& id : list) {
        if (names && id >= names->size()) {
          throw InputError(fmt::format("{} record {} of {} names cluster {}, but there are {}",
                                       tracks.name, track, side, id, names->size()));
        }
        if (names) id = (*names)[id];
      }
      std::sort(list.begin(), list.end());
    }
    field = io::owned_field(field.name, std::move(lists));
  }
  return tracks;
}

Comparison skipped(std::string name, std::string note) {
  return {std::move(name), Verdict::kSkipped, {}, std::move(note)};
}

/// Drops the fields that cannot be compared, and returns the names of those that `other` lacks.
std::vector<std::string> keep_common_fields(io::Table& table, const io::Table& other) {
  std::vector<std::string> lone;
  std::erase_if(table.fields, [&](const io::Field& field) {
    if (is_position(field.name)) return true;
    if (!has_field(other, field.name)) lone.push_back(field.name);
    return !has_field(other, field.name);
  });
  if (!has_field(table, "sector")) table.address_fields = 0;
  return lone;
}

class UnorderedComparer {
 public:
  /// Returns whether both have the table.
  bool align(Stage stage, std::optional<io::Table>& a, std::optional<io::Table>& b) {
    if (a.has_value() != b.has_value())
      results.push_back(skipped(std::string(name_of(stage)), a ? "only in A" : "only in B"));
    if (!a || !b) return false;
    for (const auto& [lone, side] :
         {std::pair(keep_common_fields(*a, *b), "A"), {keep_common_fields(*b, *a), "B"}}) {
      if (!lone.empty())
        results.push_back(skipped(
            "columns", fmt::format("of {}, only in {}: {}", a->name, side, fmt::join(lone, ", "))));
    }
    return true;
  }

  void compare_clusters(std::optional<io::Table> a, std::optional<io::Table> b,
                        const std::optional<TableTolerance>& tolerance) {
    if (!a && !b) return;
    if (!align(Stage::kClustering, a, b)) {
      const Sorted only(a ? *a : *b);
      names_a_ = names_b_ = only.first_equal;
      (a ? names_a_ : names_b_) = only.unsorted(only.first_equal);
      return;
    }
    const Sorted of_a(*a), of_b(*b);
    Matching matching = pair_up(of_a, of_b, tolerance);
    for (std::uint32_t& partner : matching.partner_in_a) {
      if (partner != kNoIndex) partner = of_a.first_equal[partner];
    }
    names_a_ = of_a.unsorted(of_a.first_equal);
    names_b_ = of_b.unsorted(matching.partner_in_a);
    add(Stage::kClustering, matching.comparison);
  }

  void compare_tracks(Stage stage, std::optional<io::Table> a, std::optional<io::Table> b,
                      const std::optional<TableTolerance>& tolerance) {
    if (!align(stage, a, b)) return;
    add(stage, pair_up(Sorted(with_clusters(*a, names_a_, "A")),
                       Sorted(with_clusters(*b, names_b_, "B")), tolerance)
                   .comparison);
  }

  std::vector<Comparison> results;

 private:
  void add(Stage stage, const TableComparison& table) {
    const Verdict if_passed = table.allowed_share ? Verdict::kWithinTolerance : Verdict::kIdentical;
    results.push_back(
        {std::string(name_of(stage)), table.passed() ? if_passed : Verdict::kDiffers, {table}});
    results.back().is_empty = table.records == 0;
  }

  /// For each side's clusters, the names that both share.
  std::optional<Indices> names_a_, names_b_;
};

}  // namespace

std::vector<Comparison> compare_unordered(io::LooseTables a, io::LooseTables b,
                                          const Tolerance& tolerance) {
  UnorderedComparer comparer;
  for (const auto& [ignored, side] : {std::pair(a.ignored, "A"), {b.ignored, "B"}}) {
    if (!ignored.empty())
      comparer.results.push_back(
          skipped("columns", fmt::format("unknown in {}: {}", side, fmt::join(ignored, ", "))));
  }
  for (const auto& [groups, side] : {std::pair(a.unread_groups, "A"), {b.unread_groups, "B"}}) {
    for (const std::string& group : groups) {
      comparer.results.push_back(
          {group,
           Verdict::kUnchecked,
           {},
           fmt::format("this group of {} is none of clusters, sector_tracks and tracks", side)});
    }
  }
  comparer.compare_clusters(std::move(a.clusters), std::move(b.clusters), tolerance.clusters);
  comparer.compare_tracks(Stage::kTracking, std::move(a.sector_tracks), std::move(b.sector_tracks),
                          tolerance.sector_tracks);
  comparer.compare_tracks(Stage::kMerging, std::move(a.tracks), std::move(b.tracks),
                          tolerance.tracks);
  return std::move(comparer.results);
}

Matching match_tracks(const io::Table& a, const io::Table& b, const TableTolerance& tolerance,
                      ConstSpan<std::uint32_t> cluster_partner_in_a) {
  std::optional<Indices> names;
  if (!cluster_partner_in_a.empty())
    names.emplace(cluster_partner_in_a.begin(), cluster_partner_in_a.end());
  const Sorted of_a(with_clusters(a, {}, "A")), of_b(with_clusters(b, names, "B"));
  Matching matching = pair_up(of_a, of_b, tolerance);
  for (std::uint32_t& partner : matching.partner_in_a) {
    if (partner != kNoIndex) partner = of_a.source[partner];
  }
  return {matching.comparison, of_b.unsorted(matching.partner_in_a)};
}

}  // namespace driftlock::verify
