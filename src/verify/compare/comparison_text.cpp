// Comparisons in words, and as checks.

#include "src/verify/compare/comparison.hpp"

#include "src/base/text.hpp"

#include <fmt/format.h>

namespace driftlock::verify {
namespace {

std::string extent_text(const TableComparison& table) {
  if (!table.allowed_share) {
    return fmt::format("{} of {} records differ", grouped(table.differing), grouped(table.records));
  }
  return fmt::format("{} of {} {} the tolerance, which allows {:g} %", grouped(table.differing),
                     grouped(table.records),
                     table.decisions ? "peaks are beyond" : "records have no partner within",
                     100 * *table.allowed_share);
}

/// The sector output stores the lower triangle of a covariance matrix, row by row.
std::string field_text(const std::string& field) {
  constexpr std::array kParameters{"y", "z", "sin_phi", "dz_ds", "q_over_pt"};
  constexpr std::string_view kPrefix = "covariance_";
  if (!field.starts_with(kPrefix)) return field;
  std::size_t row = 0;
  std::size_t column = parse_number<std::size_t>(field.substr(kPrefix.size())).value_or(0);
  while (column > row) column -= ++row;
  return fmt::format("{} (of {} with {})", field, kParameters.at(row), kParameters.at(column));
}

std::string place_text(const Comparison& comparison) {
  if (!comparison.neighbourhood || !comparison.neighbourhood->centre) return {};
  const display::Spot& spot = *comparison.neighbourhood->centre;
  return fmt::format("\n  at the cluster in {}, pad {:.2f}, time bin {:.2f}",
                     describe_row(spot.global_row), spot.pad, spot.time_bin);
}

std::string figures_text(const Comparison& comparison) {
  std::string text = fmt::format("stage {} is worse than its contract allows", comparison.name);
  for (const Figure& figure : comparison.figures) {
    if (!figure.passed()) text += "\n  " + text_of(figure);
  }
  return text;
}

}  // namespace

std::string text_of(const Comparison& comparison, const std::string& usual_a,
                    const std::string& usual_b) {
  if (comparison.verdict == Verdict::kWorse) return figures_text(comparison);
  const std::string& side_a = comparison.sides.empty() ? usual_a : comparison.sides[0];
  const std::string& side_b = comparison.sides.empty() ? usual_b : comparison.sides[1];
  const TableComparison* table = comparison.first_failure();
  if (table == nullptr)
    return fmt::format("{}stage {} failed: {}", comparison.cause, comparison.name, comparison.note);
  const Difference& first = *table->first;
  const std::size_t width = std::max(side_a.size(), side_b.size());
  const std::string distance =
      first.ulps && first.is_real
          ? fmt::format("  ({} ulp{} away)", *first.ulps, *first.ulps == 1 ? "" : "s")
          : "";
  const auto named = [](const std::string& side) { return side.size() > 1 ? "the " + side : side; };
  const std::string cause =
      comparison.cause.empty()
          ? ""
          : fmt::format(fmt::runtime(comparison.cause + "\n"), fmt::arg("a", named(side_a)),
                        fmt::arg("b", named(side_b)));
  return fmt::format("{}stage {}, {} record {}{}, field {}\n  {:<{}}  {}\n  {:<{}}  {}{}{}\n  {}{}",
                     cause, comparison.name, table->table, first.record,
                     first.address.empty() ? "" : " (" + first.address + ")",
                     field_text(first.field), side_a, width, first.value_a, side_b, width,
                     first.value_b, distance, place_text(comparison), extent_text(*table),
                     comparison.substage.empty()
                         ? ""
                         : "\n  The first substage that differs is " + comparison.substage + ".");
}

report::Check check_of(const Comparison& comparison, const std::string& suite) {
  using Outcome = report::Check::Outcome;
  const std::string reason = fmt::format("{}: {}", comparison.name, comparison.note);
  switch (comparison.verdict) {
    case Verdict::kSkipped: return {suite, comparison.name, Outcome::kLeftOut, reason};
    case Verdict::kUnchecked: return {suite, comparison.name, Outcome::kUnchecked, reason};
    case Verdict::kIdentical:
    case Verdict::kWithinTolerance:
    case Verdict::kWithinMargins:
      if (!comparison.is_empty) return {suite, comparison.name};
      return {suite, comparison.name, Outcome::kLeftOut,
              comparison.name + ": there was nothing to compare"};
    case Verdict::kWorse:
    case Verdict::kDiffers:
    case Verdict::kFailed: break;
  }
  const bool is_worse = comparison.verdict == Verdict::kWorse;
  const char* const rule =
      comparison.verdict == Verdict::kDiffers ? "disagreement" : "stage-failure";
  return {suite,
          comparison.name,
          Outcome::kFailed,
          fmt::format("stage {} {}{}{}", comparison.name, is_worse ? "is " : "",
                      name_of(comparison.verdict),
                      comparison.substage.empty() ? "" : ", first in " + comparison.substage),
          text_of(comparison, "reference", "back end"),
          is_worse ? "beyond-margin" : rule};
}

}  // namespace driftlock::verify
