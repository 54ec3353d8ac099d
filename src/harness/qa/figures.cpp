#include "src/harness/qa/figures.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/text.hpp"

#include <cmath>
#include <map>

namespace driftlock::harness {
namespace {

/// A share of nothing has no value, and nor has a figure that was made from NaN or infinity.
using Figures = std::map<std::string, std::optional<double>>;

void collect(const Json& json, const std::string& name, Figures& figures) {
  if (json.is_object()) {
    for (const auto& item : json.items()) collect(item.value(), name + "." + item.key(), figures);
  } else if (json.is_number() || json.is_null()) {
    const bool has_value = json.is_number() && std::isfinite(json.get<double>());
    figures[name] = has_value ? std::optional(json.get<double>()) : std::nullopt;
  }
}

Figures figures_of(const Json& report) {
  Figures figures;
  for (const char* group : {"clusters", "particles", "sector_tracks", "tracks", "loopers",
                            "secondaries", "dedx", "compression"}) {
    if (report.contains(group)) collect(report[group], group, figures);
  }
  return figures;
}

std::string text_of(std::optional<double> value) {
  return value ? fmt::format("{:.6g}", *value) : "none";
}

Requirement parse_requirement(std::string_view text) {
  const std::size_t place = text.find_first_of("<>");
  if (place != std::string_view::npos && text.substr(place + 1).starts_with('=')) {
    const std::string figure(trim(text.substr(0, place)));
    const auto limit = parse_number<double>(trim(text.substr(place + 2)));
    if (!figure.empty() && limit && std::isfinite(*limit))
      return {figure, text[place] == '>', *limit};
  }
  throw InputError(fmt::format(
      "--require: {} is neither FIGURE>=NUMBER nor FIGURE<=NUMBER; a shell needs it in quotes",
      quoted_excerpt(text)));
}

[[noreturn]] void refuse_figure(const std::string& name, const Figures& figures) {
  std::vector<std::string> names;
  names.reserve(figures.size());
  for (const auto& figure : figures) names.push_back(figure.first);
  const auto closest = closest_spelling(name, names);
  throw InputError(
      fmt::format("--require: the report has no figure {}; {}", quoted_excerpt(name),
                  closest ? "did you mean " + *closest + "?" : "--json shows those that it has"));
}

}  // namespace

std::vector<Requirement> parse_requirements(const std::vector<std::string>& texts) {
  std::vector<Requirement> requirements;
  for (const std::string& text : texts) {
    std::string_view list = trim(text);
    if (list.ends_with(';')) list.remove_suffix(1);
    for (const std::string_view item : split(list, ';'))
      requirements.push_back(parse_requirement(item));
  }
  return requirements;
}

report::Result check_requirements(const std::vector<Requirement>& requirements,
                                  report::Report& report) {
  if (requirements.empty()) return report.finish();
  const Figures figures = figures_of(report.json());
  for (const Requirement& each : requirements) {
    if (!figures.contains(each.figure)) refuse_figure(each.figure, figures);
  }
  report.say("requirements");
  std::size_t missed = 0;
  for (const Requirement& each : requirements) {
    const std::optional<double> value = figures.at(each.figure);
    const bool met = value && (each.at_least ? *value >= each.limit : *value <= each.limit);
    const char* const relation = each.at_least ? ">=" : "<=";
    const std::string line = fmt::format("  {:<8}{} {} {}: it is {}", met ? "met" : "MISSED",
                                         each.figure, relation, each.limit, text_of(value));
    if (met) {
      report.say("{}", line);
    } else {
      report.print(line);
      ++missed;
    }
    report.checklist().add({"qa", fmt::format("{} {} {}", each.figure, relation, each.limit),
                            met ? report::Check::Outcome::kPassed : report::Check::Outcome::kFailed,
                            std::string(trim(line))});
    report.json()["requirements"].push_back({{"figure", each.figure},
                                             {"relation", relation},
                                             {"limit", each.limit},
                                             {"value", value ? Json(*value) : Json()},
                                             {"met", met}});
  }
  return report.conclude("all requirements are met",
                         fmt::format("{} of {} requirements missed", missed, requirements.size()));
}

void report_beside(const Json& other, report::Report& report) {
  const Figures ours = figures_of(report.json());
  const Figures theirs = figures_of(other);
  report.say("{:<40}{:>12}{:>12}", "beside the overlay", "this run", "overlay");
  const auto show = [&](const std::string& name) {
    if (ours.contains(name) && theirs.contains(name))
      report.say("  {:<38}{:>12}{:>12}", name, text_of(ours.at(name)), text_of(theirs.at(name)));
  };
  for (const char* figure :
       {"clusters", "overlapping.pad_half_width", "overlapping.time_half_width"})
    show(std::string("clusters.") + figure);
  for (const char* group : {"sector_tracks.", "tracks."}) {
    for (const char* figure : {"efficiency", "fake_rate", "clone_rate", "q_over_pt_half_width"})
      show(std::string(group) + figure);
  }
  for (const char* figure : {"loopers.joined", "dedx.resolution", "compression.removable_drop_rate",
                             "compression.wanted_drop_rate"})
    show(figure);
}

}  // namespace driftlock::harness
