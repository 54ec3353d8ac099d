#include <driftlock/harness/report_formats.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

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

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

/// XML 1.0 can hold neither broken UTF-8 nor most control characters, not even escaped.
std::string xml_text(const std::string& text) {
  const auto valid = Json::parse(dump(text, -1)).get<std::string>();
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

std::string totals_of(const std::vector<TestCase>& cases) {
  const auto count = [&](TestCase::Outcome outcome) {
    return std::count_if(cases.begin(), cases.end(),
                         [&](const TestCase& each) { return each.outcome == outcome; });
  };
  return fmt::format(R"(tests="{}" failures="{}" errors="0" skipped="{}")", cases.size(),
                     count(TestCase::Outcome::kFailed), count(TestCase::Outcome::kSkipped));
}

std::string xml_of(const TestCase& each) {
  const std::string head = fmt::format(R"(    <testcase classname="{}" name="{}")",
                                       xml_text(each.suite), xml_text(each.name));
  if (each.outcome == TestCase::Outcome::kPassed) return head + "/>\n";
  return fmt::format("{0}>\n      <{1} message=\"{2}\">{3}</{1}>\n    </testcase>\n", head,
                     each.outcome == TestCase::Outcome::kFailed ? "failure" : "skipped",
                     xml_text(each.message), xml_text(each.details));
}

std::string uri_of(const std::string& file) {
  const std::string path = display_path(file);
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const char c : path) {
    const bool plain = std::isalnum(static_cast<unsigned char>(c)) != 0 ||
                       std::string_view("/-._~").find(c) != std::string_view::npos;
    uri += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return uri;
}

Json sarif_result(const std::string& rule, const std::string& text) {
  // In a SARIF message, brackets make a link.
  std::string message;
  for (const char c : text) message += c == '[' || c == ']' ? std::string{'\\', c} : std::string{c};
  return {{"ruleId", rule}, {"level", "error"}, {"message", {{"text", message}}}};
}

Json sarif_result(const Finding& finding) {
  Json result = sarif_result(std::string(name_of(finding.hazard.kind)), text_of(finding));
  for (const HazardSide& side : finding.hazard.sides) {
    if (side.stack.empty()) continue;
    const Json physical{{"artifactLocation", {{"uri", uri_of(side.stack[0].file)}}},
                        {"region", {{"startLine", side.stack[0].line}}}};
    result[result.contains("locations") ? "relatedLocations" : "locations"].push_back(
        {{"physicalLocation", physical},
         {"message", {{"text", side.action + " by " + side.agent}}}});
  }
  result["occurrenceCount"] = finding.hazard.count;
  if (finding.suppressed) result["suppressions"].push_back({{"kind", "external"}});
  return result;
}

}  // namespace

std::string text_of(const Finding& finding) {
  const Hazard& hazard = finding.hazard;
  const SourceLine* const line = first_line(hazard);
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

TestCase test_case_of(const Finding& finding, const std::string& suite) {
  return {suite, suppression_of(finding.hazard),
          finding.suppressed ? TestCase::Outcome::kSkipped : TestCase::Outcome::kFailed,
          finding.suppressed ? "suppressed" : finding.hazard.message, text_of(finding)};
}

std::string junit_of(const std::vector<TestCase>& cases) {
  std::vector<std::vector<TestCase>> suites;
  for (const TestCase& each : cases) {
    if (suites.empty() || suites.back()[0].suite != each.suite) suites.emplace_back();
    suites.back().push_back(each);
  }
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"driftlock\" {}>\n",
      totals_of(cases));
  for (const std::vector<TestCase>& suite : suites) {
    xml +=
        fmt::format("  <testsuite name=\"{}\" {}>\n", xml_text(suite[0].suite), totals_of(suite));
    for (const TestCase& each : suite) xml += xml_of(each);
    xml += "  </testsuite>\n";
  }
  return xml + "</testsuites>\n";
}

std::string sarif_of(const std::vector<Finding>& findings, const std::vector<TestCase>& cases) {
  Json results = Json::array();
  for (const Finding& finding : findings) results.push_back(sarif_result(finding));
  for (const TestCase& each : cases) {
    if (!each.rule.empty())
      results.push_back(sarif_result(each.rule, each.suite + ": " + each.details));
  }
  std::set<std::string> used;
  for (const Json& result : results) used.insert(result["ruleId"].get<std::string>());
  Json rules = Json::array();
  for (const std::string& rule : used) rules.push_back({{"id", rule}});
  const Json tool{
      {"driver", {{"name", "driftlock"}, {"version", DRIFTLOCK_VERSION}, {"rules", rules}}}};
  const Json log{{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                 {"version", "2.1.0"},
                 {"runs", Json::array({{{"tool", tool}, {"results", results}}})}};
  return dump(log, 2) + '\n';
}

}  // namespace driftlock::harness
