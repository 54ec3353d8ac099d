#include "src/report/report.hpp"

#include "src/report/document.hpp"
#include "src/report/formats.hpp"

#include <set>

namespace driftlock::report {
namespace {

using Outcome = Check::Outcome;

/// A list of reasons ends with a count of the rest. The JSON report has it whole.
constexpr std::size_t kMostReasons = 12;

std::vector<std::string> lines_for(const char* label, std::vector<std::string> reasons) {
  if (const std::size_t all = reasons.size(); all > kMostReasons) {
    reasons.resize(kMostReasons);
    reasons.push_back(fmt::format("{} more, which --json lists", all - kMostReasons));
  }
  for (std::string& reason : reasons) reason.insert(0, label);
  return reasons;
}

}  // namespace

Report::Report(const std::string& command, Listener listener)
    : listener_(std::move(listener)), json_{{"command", command}, {"report_version", 1}} {
  if (listener_.begin) listener_.begin();
}

void Report::tell(const std::string& line, bool is_important) const {
  if (listener_.line) listener_.line(line, is_important);
}

void Report::show_progress(const std::string& task, std::size_t done, std::size_t total) const {
  if (listener_.progress) listener_.progress(task, done, total);
}

std::function<void(std::size_t, std::size_t)> Report::progress_of(const std::string& task) const {
  show_progress(task, 0, 1);
  return [this, task](std::size_t done, std::size_t total) { show_progress(task, done, total); };
}

Listener Report::quiet_listener() const {
  return {.line = [this](const std::string& line, bool is_important) {
    if (is_important) tell(line, true);
  }};
}

std::size_t Report::add_findings(std::vector<Finding> findings, const std::string& suite,
                                 const Suppressions& suppressions) {
  put_causes_first(findings);
  json_["findings"] = Json::array();
  std::size_t open = 0;
  for (const Finding& finding : findings) {
    if (finding.hazard.severity != Severity::kFault) {
      json_["warnings"].push_back(json_of(finding));
      if (!finding.suppressed) say("\n{}", text_of(finding));
      continue;
    }
    result_.findings.push_back(finding);
    json_["findings"].push_back(json_of(finding));
    checklist().add(check_of(finding, suite));
    if (finding.suppressed) {
      say("\nSuppressed: {}", suppression_of(finding.hazard));
    } else {
      print('\n' + text_of(finding));
      ++open;
    }
  }
  for (const std::string& place : suppressions.unused(findings))
    say("\n{}: this suppression matched nothing", place);
  return open;
}

void Report::set_verdict(std::string_view word) {
  json_["verdict"] = checklist().status() == kUnchecked ? "not checked" : word;
}

void Report::record_verdict(ExitStatus status, const std::string& line) {
  result_.status = status;
  result_.summary = line;
  json_["status"] = status;
  json_["summary"] = line;
  json_["not_checked"] = checklist().reasons(Outcome::kUnchecked);
  json_["left_out"] = checklist().reasons(Outcome::kLeftOut);

  Document top, bottom;
  top.add(line);
  std::set<std::string> shown;
  for (const Check& check : checklist().checks()) {
    const bool is_new = check.outcome == Outcome::kFailed && shown.insert(check.message).second;
    if (is_new && result_.markdown.empty() && shown.size() <= kMostReasons)
      top.add_verbatim(check.details.empty() ? check.message : check.details);
  }
  for (const std::string& each : lines_for("Not checked: ", json_["not_checked"])) bottom.add(each);
  for (const std::string& each : lines_for("Left out: ", json_["left_out"])) bottom.add(each);
  result_.markdown = top.markdown() + result_.markdown + bottom.markdown();
}

Result Report::conclude(const std::string& if_passed, const std::string& if_failed) {
  const ExitStatus status = checklist().status();
  if (status == kUnchecked && checklist().count(Outcome::kUnchecked) == 0)
    checklist().cannot_check(json_["command"], "anything", "there was nothing to compare");
  const std::vector<std::string> left_out = checklist().reasons(Outcome::kLeftOut);
  const std::vector<std::string> unchecked = checklist().reasons(Outcome::kUnchecked);
  std::string line = "PASSED: " + if_passed;
  if (!left_out.empty())
    line +=
        fmt::format(", with {} thing{} left out", left_out.size(), left_out.size() == 1 ? "" : "s");
  if (status == kFinding) line = "FAILED: " + if_failed;
  if (status == kUnchecked) line = "NOT CHECKED: " + unchecked.front();

  say("");
  for (const std::string& each : lines_for("Left out: ", left_out)) say("{}", each);
  if (unchecked.size() > (status == kUnchecked ? 1 : 0)) {
    for (const std::string& each : lines_for("Not checked: ", unchecked)) print(each);
  }
  tell(line, status != kSuccess);
  record_verdict(status, line);
  return finish();
}

Result Report::conclude_with_error(ExitStatus status, const std::string& message) {
  checklist().add({json_["command"], "the command",
                   status == kFinding ? Outcome::kFailed : Outcome::kUnchecked, message});
  json_["error"] = message;
  set_verdict("failed");
  record_verdict(status, (status == kFinding ? "FAILED: " : "NOT CHECKED: ") + message);
  return finish();
}

Result Report::finish() {
  result_.json = json_text(json_) + '\n';
  return result_;
}

}  // namespace driftlock::report
