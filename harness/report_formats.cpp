#include <driftlock/harness/report_formats.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace driftlock::harness {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kCallersShown = 4;

std::string place_of(const SourceLine& line) {
  return fmt::format("{}:{}", display_path(line.file), line.line);
}

const SourceLine* first_line(const Hazard& hazard) {
  for (const HazardSide& side : hazard.sides) {
    if (!side.stack.empty()) return side.stack.data();
  }
  return nullptr;
}

std::string text_of(const HazardSide& side) {
  std::string text = fmt::format("\n  {} by {}", side.action, side.agent);
  for (std::size_t i = 0; i < side.stack.size() && i <= kCallersShown; ++i) {
    const SourceLine& line = side.stack[i];
    // A launch calls its kernel through a lambda.
    const bool named = !line.function.empty() && line.function != "operator";
    text += fmt::format("\n    {} {}{}", i == 0 ? "at" : "from", place_of(line),
                        named ? " in " + line.function : "");
  }
  return text;
}

/// XML 1.0 can hold neither broken UTF-8 nor most control characters, not even escaped.
std::string xml_text(const std::string& text) {
  const auto valid = Json::parse(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace))
                         .get<std::string>();
  std::string escaped;
  for (std::size_t i = 0; i < valid.size(); ++i) {
    const char c = valid[i];
    if (std::string_view("<>&\"\n\t").find(c) != std::string_view::npos) {
      escaped += fmt::format("&#{};", static_cast<int>(c));
    } else if (valid.compare(i, 3, "\uFFFE") == 0 || valid.compare(i, 3, "\uFFFF") == 0) {
      escaped += "\uFFFD";
      i += 2;
    } else {
      escaped += static_cast<unsigned char>(c) < ' ' ? std::string("\uFFFD") : std::string(1, c);
    }
  }
  return escaped;
}

std::string totals_of(const Checklist& checklist) {
  using Outcome = Check::Outcome;
  return fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}")",
                     checklist.checks().size(), checklist.count(Outcome::kFailed),
                     checklist.count(Outcome::kUnchecked), checklist.count(Outcome::kLeftOut));
}

std::string xml_of(const Check& check) {
  constexpr std::array kElements{"", "failure", "skipped", "error"};  // By outcome.
  const std::string head = fmt::format(R"(    <testcase classname="{}" name="{}")",
                                       xml_text(check.suite), xml_text(check.name));
  if (check.outcome == Check::Outcome::kPassed) return head + "/>\n";
  return fmt::format("{0}>\n      <{1} message=\"{2}\">{3}</{1}>\n    </testcase>\n", head,
                     kElements.at(static_cast<std::size_t>(check.outcome)), xml_text(check.message),
                     xml_text(check.details));
}

}  // namespace

std::string text_of(const Finding& finding) {
  const Hazard& hazard = finding.hazard;
  const SourceLine* line = first_line(hazard);
  if (line == nullptr && finding.origin.line > 0) line = &finding.origin;
  std::string text = fmt::format("{}{}: {}", line != nullptr ? place_of(*line) + ": " : "",
                                 name_of(hazard.kind), hazard.message);
  for (const HazardSide& side : hazard.sides) text += text_of(side);
  if (!hazard.buffer.empty()) {
    text += fmt::format("\n  buffer '{}', offset {} ({})", hazard.buffer, hazard.offset.value_or(0),
                        hazard.memory);
  }
  text += fmt::format("\n  seen {} time{}{}", hazard.count, hazard.count == 1 ? "" : "s",
                      finding.stage.empty() ? "" : ", first in stage " + finding.stage);
  if (hazard.kind != HazardKind::kProgramFailure) text += "\n  Suppress: " + suppression_of(hazard);
  return finding.replay.empty() ? text : text + "\n  Replay: " + finding.replay;
}

Json json_of(const Finding& finding) {
  const Hazard& hazard = finding.hazard;
  Json sides = Json::array();
  for (const HazardSide& side : hazard.sides) {
    Json stack = Json::array();
    for (const SourceLine& line : side.stack) {
      stack.push_back(
          {{"file", display_path(line.file)}, {"line", line.line}, {"function", line.function}});
    }
    sides.push_back({{"action", side.action}, {"agent", side.agent}, {"stack", stack}});
  }
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  return {{"kind", name_of(hazard.kind)},
          {"message", hazard.message},
          {"sides", sides},
          {"buffer", or_null(hazard.buffer)},
          {"offset", hazard.offset ? Json(*hazard.offset) : Json()},
          {"memory", or_null(hazard.memory)},
          {"count", hazard.count},
          {"stage", or_null(finding.stage)},
          {"suppressed", finding.suppressed},
          {"suppression", suppression_of(hazard)},
          {"replay", finding.replay}};
}

Check check_of(const Finding& finding, const std::string& suite) {
  const std::string name = suppression_of(finding.hazard);
  if (finding.suppressed)
    return {suite, name, Check::Outcome::kLeftOut, "suppressed: " + name, text_of(finding)};
  return {suite, name, Check::Outcome::kFailed, finding.hazard.message, text_of(finding)};
}

std::string junit_of(const Checklist& checklist) {
  std::vector<Checklist> suites;
  for (const Check& check : checklist.checks()) {
    if (suites.empty() || suites.back().checks()[0].suite != check.suite) suites.emplace_back();
    suites.back().add(check);
  }
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"driftlock\" {}>\n",
      totals_of(checklist));
  for (const Checklist& suite : suites) {
    xml += fmt::format("  <testsuite name=\"{}\" {}>\n", xml_text(suite.checks()[0].suite),
                       totals_of(suite));
    for (const Check& check : suite.checks()) xml += xml_of(check);
    xml += "  </testsuite>\n";
  }
  return xml + "</testsuites>\n";
}

}  // namespace driftlock::harness
