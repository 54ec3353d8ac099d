#include "src/verify/compare/comparison_report.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace driftlock::verify {
namespace {

std::string short_name(const std::string& table) {
  if (table == "compressed_header") return "header";
  if (table == "dropped") return "drop flags";
  if (table == "chains") return "listed chains";
  const bool has_prefix = table.starts_with("compressed_") || table.starts_with("output_") ||
                          table.starts_with("encoded_");
  std::string name = has_prefix ? table.substr(table.find('_') + 1) : table;
  std::replace(name.begin(), name.end(), '_', ' ');
  return name;
}

Json to_json(const TableComparison& table) {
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
        {"record", first->record},  {"address", first->address},
        {"field", first->field},    {"a", first->value_a},
        {"b", first->value_b},      {"ulps", first->ulps ? Json(*first->ulps) : Json()},
        {"is_real", first->is_real}};
  }
  return json;
}

}  // namespace

std::string records_text(const Comparison& comparison) {
  std::vector<std::string> parts;
  for (const TableComparison& table : comparison.tables) {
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

Json to_json(const std::vector<Figure>& figures) {
  Json list = Json::array();
  for (const Figure& figure : figures) {
    list.push_back({{"table", figure.table},
                    {"figure", figure.name},
                    {"records", figure.records},
                    {"reference", figure.reference},
                    {"value", figure.own},
                    {"limit", figure.limit()},
                    {"passed", figure.passed()},
                    {"text", text_of(figure)}});
  }
  return list;
}

Json to_json(const std::vector<Comparison>& comparisons, const char* side_a, const char* side_b) {
  Json list = Json::array();
  for (const Comparison& comparison : comparisons) {
    Json entry{{"stage", comparison.name},
               {"verdict", name_of(comparison.verdict)},
               {"records", comparison.records()},
               {"tables", Json::array()}};
    for (const TableComparison& table : comparison.tables)
      entry["tables"].push_back(to_json(table));
    if (!comparison.figures.empty()) entry["figures"] = to_json(comparison.figures);
    if (!comparison.note.empty()) entry["note"] = comparison.note;
    if (!comparison.substage.empty()) entry["substage"] = comparison.substage;
    if (is_finding(comparison.verdict)) entry["text"] = text_of(comparison, side_a, side_b);
    list.push_back(entry);
  }
  return list;
}

report::Result conclude(Verdict verdict, std::size_t hazards, report::Report& report) {
  report.set_verdict(hazards > 0 && !is_finding(verdict) ? "hazardous" : name_of(verdict));
  std::vector<std::string> reasons;
  if (verdict == Verdict::kWorse) reasons.emplace_back("a figure is beyond its margin");
  if (verdict == Verdict::kDiffers) reasons.emplace_back("the results disagree");
  if (verdict == Verdict::kFailed) reasons.emplace_back("a stage failed");
  if (hazards > 0) reasons.push_back(fmt::format("{} hazard{}", hazards, hazards == 1 ? "" : "s"));
  std::string how = verdict == Verdict::kIdentical ? "is bit-identical" : "is within the tolerance";
  if (verdict == Verdict::kWithinMargins) how = "keeps its contract";
  return report.conclude("all that was compared " + how,
                         fmt::format("{}", fmt::join(reasons, "; ")));
}

}  // namespace driftlock::verify
