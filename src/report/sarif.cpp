#include "src/report/formats.hpp"
#include "src/report/source_text.hpp"

#include "src/base/json.hpp"

#include <fmt/format.h>
#include <xxhash.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <set>

namespace driftlock::report {
namespace {

struct Rule {
  const char *summary, *advice;
};

const std::map<std::string, Rule>& rules() {
  static const std::map<std::string, Rule> all{
      {"race",
       {"Two accesses to the same memory have nothing that orders them.",
        "Put a barrier, a fence or a wait between them, or make both atomic."}},
      {"divergent-barrier",
       {"Not all threads of a block reach the same barrier.",
        "Move the barrier out of the branch, or keep the threads from leaving early."}},
      {"incomplete-collective",
       {"A warp's collective call and its mask do not agree.",
        "Let the mask name exactly the lanes that make the call."}},
      {"deadlock",
       {"Threads wait for one another in different places.",
        "Let all lanes of a mask make the same call."}},
      {"endless-spin",
       {"A kernel does not end.",
        "See that some thread makes the change that the loop waits for."}},
      {"out-of-bounds",
       {"An access or a copy leaves its buffer.",
        "Compare the index or the length with the buffer's size."}},
      {"use-after-free",
       {"Memory is used after it was freed.", "Free it only after the last work that uses it."}},
      {"uninitialised-read",
       {"Memory is read that nothing has written.",
        "Fill the buffer first, or see that the grid covers all of it."}},
      {"invalid-access",
       {"A pointer is null, misaligned or of the other side's memory.",
        "Pass device pointers to kernels, and copy results to the host before reading them."}},
      {"invalid-launch",
       {"A GPU would refuse this launch.",
        "Keep the grid, the block and the shared memory within the device's limits."}},
      {"invalid-call",
       {"The runtime would refuse this call.",
        "Check the call's handles, pointers and direction."}},
      {"schedule-dependent-output",
       {"What the program puts out depends on the order in which its threads run.",
        "Take positions from a scan and not from an atomic counter, or sort the result."}},
      {"program-failure",
       {"The program fails or crashes.", "Run the replay command to see its output."}},
      {"stale-read",
       {"A read may give an old value, because the compiler was told that it cannot change.",
        "Drop __restrict__ or __ldg for data that the launch writes."}},
      {"stack-overflow",
       {"A recursion needs more stack than a thread has.",
        "Raise cudaLimitStackSize, or use a loop."}},
      {"layout-mismatch",
       {"A struct has other members on the host than on the device.",
        "Let no member depend on the macros of device code."}},
      {"undefined-arithmetic",
       {"A cast, a shift or a division has no defined result.",
        "Bring the value into range first, or use a wider type."}},
      {"early-exit",
       {"Some threads return before a barrier.",
        "Let all threads reach the barrier, and skip only their work."}},
      {"partial-warp",
       {"__activemask() is taken for all lanes that do the same work.",
        "Take the mask from a vote, before the lanes part."}},
      {"fused-arithmetic",
       {"A result depends on whether a product is rounded before it is added.",
        "Use __fmul_rn, or compile with -fmad=false."}},
      {"disagreement",
       {"A stage's result differs from the reference's.",
        "Run the replay command, and start from the record that is named."}},
      {"beyond-margin",
       {"A stage's result is worse than the reference's by more than its contract allows.",
        "Run the replay command, and start from the figure that is named."}},
      {"stage-failure",
       {"A stage throws, crashes, hangs or gives a malformed result.",
        "Run the replay command with --in-process, under a debugger."}}};
  return all;
}

Json json_of_rule(const std::string& name) {
  const Rule& rule = rules().at(name);
  return {{"id", name},
          {"name", name},
          {"shortDescription", {{"text", rule.summary}}},
          {"fullDescription", {{"text", fmt::format("{} {}", rule.summary, rule.advice)}}},
          {"help", {{"text", rule.advice}}},
          {"defaultConfiguration", {{"level", "error"}}}};
}

std::string uri_of(const std::string& file) {
  const std::string path = display_path(std::filesystem::absolute(file).lexically_normal());
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const char c : path) {
    const bool plain = std::isalnum(static_cast<unsigned char>(c)) != 0 ||
                       std::string_view("/-._~").find(c) != std::string_view::npos;
    uri += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return uri;
}

/// In a SARIF message, brackets make a link and braces a placeholder.
Json message_of(const std::string& text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '[' || c == ']') escaped += '\\';
    if (c == '{' || c == '}') escaped += c;
    escaped += c;
  }
  return {{"text", escaped}};
}

Json location_of(const SourceLine& line) {
  const int number = std::max(line.line, 1);
  const std::string text = source_text_of({line.file, number, {}});
  const Json region{{"startLine", number},
                    {"startColumn", 1},
                    {"endLine", number},
                    {"endColumn", text.size() + 1}};
  return {{"physicalLocation",
           {{"artifactLocation", {{"uri", uri_of(line.file.empty() ? "unknown" : line.file)}}},
            {"region", region}}}};
}

/// GitHub can show a finding only in the repository's files, and not in a library's header.
const SourceLine& own_line_in(const std::vector<SourceLine>& stack) {
  const auto own = std::ranges::find_if(stack, [](const SourceLine& line) {
    return !uri_of(line.file).starts_with("file:") &&
           line.file.find("/include/driftlock/") == std::string::npos &&
           line.file.find("/lib/driftlock/") == std::string::npos;
  });
  return own != stack.end() ? *own : stack.front();
}

Json result_of(const std::string& rule, const std::string& text, const std::string& identity) {
  const std::string fingerprint =
      fmt::format("{:016x}", XXH3_64bits(identity.data(), identity.size()));
  return {{"ruleId", rule},
          {"level", "error"},
          {"message", message_of(text)},
          {"partialFingerprints", {{"driftlockFinding/v1", fingerprint}}}};
}

Json result_of(const Finding& finding) {
  Json result = result_of(std::string(name_of(finding.hazard.kind)), text_of(finding),
                          title_of(finding.hazard) + finding.hazard.buffer);
  for (const HazardSide& side : finding.hazard.sides) {
    if (side.stack.empty()) continue;
    Json location = location_of(own_line_in(side.stack));
    location["message"] = message_of(side.action + " by " + side.agent);
    if (!result.contains("locations")) {
      result["locations"].push_back(location);
      continue;
    }
    location["id"] = result["relatedLocations"].size() + 1;
    result["relatedLocations"].push_back(location);
  }
  if (!result.contains("locations")) result["locations"].push_back(location_of(finding.origin));
  result["occurrenceCount"] = finding.hazard.count;
  return result;
}

Json invocation_of(const Checklist& checklist) {
  Json notes = Json::array();
  for (const std::string& reason : checklist.reasons(Check::Outcome::kUnchecked))
    notes.push_back({{"level", "error"}, {"message", message_of(reason)}});
  return {{"executionSuccessful", checklist.status() != kUnchecked},
          {"toolExecutionNotifications", notes}};
}

}  // namespace

std::string sarif_of(const std::vector<Finding>& findings, const Checklist& checklist) {
  Json results = Json::array();
  for (const Finding& finding : findings) {
    if (!finding.suppressed) results.push_back(result_of(finding));
  }
  std::set<std::string> identities;
  for (const Check& check : checklist.checks()) {
    const std::string identity = check.rule + display_path(check.place.file) + check.message;
    if (check.rule.empty() || !identities.insert(identity).second) continue;
    results.push_back(result_of(check.rule, check.details, identity));
    results.back()["locations"].push_back(location_of(check.place));
  }
  std::set<std::string> used;
  for (const Json& result : results) used.insert(result["ruleId"].get<std::string>());
  Json described = Json::array();
  for (const std::string& rule : used) described.push_back(json_of_rule(rule));
  const Json tool{
      {"driver", {{"name", "driftlock"}, {"version", DRIFTLOCK_VERSION}, {"rules", described}}}};
  const Json run{{"tool", tool},
                 {"invocations", Json::array({invocation_of(checklist)})},
                 {"results", results}};
  const Json log{{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                 {"version", "2.1.0"},
                 {"runs", Json::array({run})}};
  return log.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace driftlock::report
