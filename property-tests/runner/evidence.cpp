// What the properties leave behind: for a failure its input and a replay, and for the whole run a
// verdict.

#include <driftlock/core/settings_text.hpp>
#include <driftlock/properties/stage_test.hpp>
#include "src/base/text.hpp"
#include "src/report/command_line.hpp"
#include "src/verify/saved_input.hpp"

#include <fmt/format.h>

namespace driftlock::test {
namespace {

struct Record {
  std::set<Stage> tried, passed;
  std::string obstacle;
};

std::map<std::string, Record>& records() {
  static std::map<std::string, Record> by_backend;
  return by_backend;
}

const EveryBackend* current_test = nullptr;

std::string test_name() {
  const ::testing::TestInfo& test = *::testing::UnitTest::GetInstance()->current_test_info();
  return fmt::format("{}.{}", test.test_suite_name(), test.name());
}

}  // namespace

void EveryBackend::begin_record(const std::string& obstacle) {
  current_test = this;
  if (!obstacle.empty()) records()[GetParam()].obstacle = obstacle;
}

void EveryBackend::TearDown() {
  if (HasFailure()) fmt::print("{}\n", evidence_of_current_test());
  current_test = nullptr;
  Record& record = records()[GetParam()];
  record.tried.insert(own_stages_run_.begin(), own_stages_run_.end());
  if (HasFailure() || IsSkipped()) return;
  if (own_stages_run_.empty()) GTEST_SKIP() << "it needs none of the back end's own stages";
  record.passed.insert(own_stages_run_.begin(), own_stages_run_.end());
}

std::string EveryBackend::evidence_of_current_test() {
  if (current_test == nullptr) return {};
  const EveryBackend& test = *current_test;
  const std::string name = test_name();
  std::string text;
  if (const auto& input = test.failed_input_ ? test.failed_input_ : test.last_input_) {
    text = fmt::format("Settings: {}\n", overrides_between({}, input->conditions.settings));
    std::string stem = name;
    std::ranges::replace(stem, '/', '-');
    try {
      text +=
          "Input: " + verify::save_input(*input, verify::kFailureFolder, stem).path.string() + '\n';
    } catch (const std::exception& error) {
      text += fmt::format("The input could not be saved: {}\n", error.what());
    }
  }
  const char* const parameters = std::getenv("RC_PARAMS");
  return text + "Replay: " +
         report::CommandLine("env", "DRIFTLOCK_BACKENDS=" + GetParam())
             .add_words({std::string("RC_PARAMS=") + (parameters != nullptr ? parameters : ""),
                         std::filesystem::canonical("/proc/self/exe"), "--gtest_filter=" + name})
             .text();
}

report::Checklist EveryBackend::checklist() {
  const bool were_named = std::getenv("DRIFTLOCK_BACKENDS") != nullptr;
  report::Checklist list;
  for (const auto& [backend, record] : records()) {
    for (const Stage stage : record.tried) {
      const std::string name(name_of(stage));
      if (record.passed.contains(stage)) {
        list.pass(backend, name);
      } else {
        list.cannot_check(backend, name,
                          fmt::format("{} declined every property of {}", backend, name));
      }
    }
    if (!were_named || !record.tried.empty()) continue;
    list.cannot_check(backend, "all stages",
                      fmt::format("no property ran on {}{}{}", backend,
                                  record.obstacle.empty() ? "" : ": ", record.obstacle));
  }
  if (!list.checks().empty()) return list;
  // Properties of plain functions have no back end, and so no record.
  if (::testing::UnitTest::GetInstance()->successful_test_count() > 0) {
    list.pass("properties", "plain functions");
  } else {
    list.cannot_check("properties", "any", "no property ran");
  }
  return list;
}

}  // namespace driftlock::test
