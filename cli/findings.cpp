#include <driftlock/cli/findings.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace driftlock::cli {
namespace {

std::string short_name(const std::string& table) {
  if (table == "compressed_header") return "header";
  const bool has_prefix = table.starts_with("compressed_") || table.starts_with("output_") ||
                          table.starts_with("encoded_");
  std::string name = has_prefix ? table.substr(table.find('_') + 1) : table;
  std::replace(name.begin(), name.end(), '_', ' ');
  return name;
}

std::string extent_text(const harness::TableComparison& table) {
  if (!table.allowed_share) {
    return fmt::format("{} of {} records differ", grouped(table.differing), grouped(table.records));
  }
  return fmt::format("{} of {} {} the tolerance, which allows {:g} %", grouped(table.differing),
                     grouped(table.records),
                     table.decisions ? "peaks are beyond" : "records have no partner within",
                     100 * *table.allowed_share);
}

Json to_json(const harness::TableComparison& table) {
  Json json{{"table", table.table},
            {"records", table.records},
            {"differing", table.differing},
            {"passed", table.passed()}};
  if (table.allowed_share) json["allowed_share"] = *table.allowed_share;
  if (table.excused > 0) json["excused"] = table.excused;
  if (table.decisions) {
    json["borderline"] = table.decisions->borderline;
    json["changed_decisions"] = table.decisions->changed;
  }
  if (const auto& first = table.first) {
    json["first"] = {
        {"record", first->record}, {"address", first->address},
        {"field", first->field},   {"a", first->value_a},
        {"b", first->value_b},     {"ulps", first->ulps ? Json(*first->ulps) : Json()}};
  }
  return json;
}

}  // namespace

std::string records_text(const harness::Comparison& comparison) {
  std::vector<std::string> parts;
  for (const harness::TableComparison& table : comparison.tables) {
    parts.push_back(grouped(table.records) + " " + short_name(table.table));
    if (table.decisions) {
      parts.back() +=
          fmt::format(" ({} beyond; {} borderline, {} of them changed)", grouped(table.differing),
                      grouped(table.decisions->borderline), grouped(table.decisions->changed));
    } else if (table.allowed_share) {
      parts.back() += fmt::format(" ({} unmatched)", grouped(table.differing));
    }
  }
  return parts.empty() ? comparison.note : fmt::format("{}", fmt::join(parts, ", "));
}

std::string finding_text(const std::vector<harness::Comparison>& comparisons,
                         const std::string& side_a, const std::string& side_b) {
  for (const harness::Comparison& comparison : comparisons) {
    if (!is_finding(comparison.verdict)) continue;
    const harness::TableComparison* table = comparison.first_failure();
    if (table == nullptr)
      return fmt::format("stage {} failed: {}", comparison.name, comparison.note);
    const harness::Difference& first = *table->first;
    const std::size_t width = std::max(side_a.size(), side_b.size());
    return fmt::format(
        "stage {}, {} record {}{}, field {}\n  {:<{}}  {}\n  {:<{}}  {}{}\n  {}", comparison.name,
        table->table, first.record, first.address.empty() ? "" : " (" + first.address + ")",
        first.field, side_a, width, first.value_a, side_b, width, first.value_b,
        first.ulps ? fmt::format("  ({} ulp{} away)", *first.ulps, *first.ulps == 1 ? "" : "s")
                   : "",
        extent_text(*table));
  }
  return {};
}

Json to_json(const std::vector<harness::Comparison>& comparisons) {
  Json list = Json::array();
  for (const harness::Comparison& comparison : comparisons) {
    Json entry{{"stage", comparison.name},
               {"verdict", name_of(comparison.verdict)},
               {"records", comparison.records()},
               {"tables", Json::array()}};
    for (const harness::TableComparison& table : comparison.tables)
      entry["tables"].push_back(to_json(table));
    if (!comparison.note.empty()) entry["note"] = comparison.note;
    list.push_back(entry);
  }
  return list;
}

ExitStatus conclude(harness::Verdict verdict, std::size_t hazards, Report& report) {
  report.json()["verdict"] = hazards > 0 && !is_finding(verdict) ? "hazardous" : name_of(verdict);
  std::vector<std::string> reasons;
  if (verdict == harness::Verdict::kDiffers) reasons.emplace_back("the results disagree");
  if (verdict == harness::Verdict::kFailed) reasons.emplace_back("a stage failed");
  if (hazards > 0) reasons.push_back(fmt::format("{} hazard{}", hazards, hazards == 1 ? "" : "s"));
  if (!reasons.empty()) {
    report.print(fmt::format("\nFAILED: {}", fmt::join(reasons, "; ")));
    return report.finish(kFinding);
  }
  report.say("\nPASSED: all that was compared is {}",
             verdict == harness::Verdict::kIdentical ? "bit-identical" : "within the tolerance");
  return report.finish();
}

}  // namespace driftlock::cli
