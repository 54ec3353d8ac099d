#include "src/report/formats.hpp"
#include "src/report/source_text.hpp"

#include "src/base/json.hpp"
#include "src/base/text.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>

#include <sstream>

namespace driftlock::report {
namespace {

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
    constexpr std::size_t kLongestLine = 160;
    const std::string source = i == 0 ? source_text_of(line) : "";
    if (!trim(source).empty())
      text += "\n      | " + valid_utf8(trim(source).substr(0, kLongestLine));
  }
  return text;
}

/// XML 1.0 can hold neither broken UTF-8 nor most control characters, not even escaped. pugixml
/// would pass both on, or else drop the line breaks of attributes too.
std::string xml_text(const std::string& text) {
  std::string allowed;
  for (const char& c : valid_utf8(text)) {
    const bool is_forbidden = static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\t';
    allowed += is_forbidden ? kReplacementCharacter : std::string_view(&c, 1);
  }
  for (const char* const non_character : {"\uFFFE", "\uFFFF"})
    boost::algorithm::replace_all(allowed, non_character, kReplacementCharacter);
  return allowed;
}

void add_text_attribute(pugi::xml_node element, const char* name, const std::string& text) {
  element.append_attribute(name) = xml_text(text).c_str();
}

/// Appends an element that has a name and the checklist's totals.
pugi::xml_node add_totals(pugi::xml_node parent, const char* tag, const std::string& name,
                          const Checklist& checklist) {
  pugi::xml_node element = parent.append_child(tag);
  add_text_attribute(element, "name", name);
  element.append_attribute("tests") = checklist.checks().size();
  element.append_attribute("failures") = checklist.count(Check::Outcome::kFailed);
  element.append_attribute("errors") = checklist.count(Check::Outcome::kUnchecked);
  element.append_attribute("skipped") = checklist.count(Check::Outcome::kLeftOut);
  return element;
}

void add_test_case(pugi::xml_node suite, const Check& check) {
  constexpr std::array kTags{"", "failure", "skipped", "error"};  // By outcome.
  pugi::xml_node test_case = suite.append_child("testcase");
  add_text_attribute(test_case, "classname", check.suite);
  add_text_attribute(test_case, "name", check.name);
  if (check.outcome == Check::Outcome::kPassed) return;
  const pugi::xml_node reason =
      test_case.append_child(kTags.at(static_cast<std::size_t>(check.outcome)));
  add_text_attribute(reason, "message", check.message);
  reason.text() = xml_text(check.details).c_str();
}

}  // namespace

std::string text_of(const Finding& finding) {
  const Hazard& hazard = finding.hazard;
  const SourceLine* line = first_line(hazard);
  if (line == nullptr && finding.origin.line > 0) line = &finding.origin;
  std::string text = fmt::format(
      "{}{}{}: {}", line != nullptr ? place_of(*line) + ": " : "",
      hazard.severity == Severity::kFault ? "" : "warning: ", name_of(hazard.kind), hazard.message);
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
  const std::string name = title_of(finding.hazard);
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
  pugi::xml_document document;
  const pugi::xml_node declaration = document.append_child(pugi::node_declaration);
  add_text_attribute(declaration, "version", "1.0");
  add_text_attribute(declaration, "encoding", "UTF-8");
  const pugi::xml_node all = add_totals(document.root(), "testsuites", "driftlock", checklist);
  for (const Checklist& suite : suites) {
    const pugi::xml_node element = add_totals(all, "testsuite", suite.checks()[0].suite, suite);
    for (const Check& check : suite.checks()) add_test_case(element, check);
  }
  std::ostringstream xml;
  document.save(xml, "  ");
  return xml.str();
}

}  // namespace driftlock::report
