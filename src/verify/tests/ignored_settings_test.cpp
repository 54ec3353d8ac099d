// A back end that ignores a condition or a setting must not pass. The settings come from their one
// list, so a new one fails here until a standard frame or a property varies it.

#include <driftlock/core/settings_text.hpp>
#include <driftlock/harness/modules.hpp>
#include "src/base/text.hpp"
#include "src/testing/program.hpp"
#include "src/verify/frames.hpp"
#include "src/verify/verifier.hpp"

#include <fmt/core.h>

#include <set>

namespace driftlock::test {
namespace {

/// The engine is how the networks are run, and the other two are reserved.
bool changes_results(const SettingDescription& setting, const std::string& key) {
  return setting.group != "sim" && setting.group != "processing" && key != "nn.engine" &&
         key != "error.y[3]" && key != "error.z[3]";
}

/// `key=value` for each setting, and for each element of a list.
std::set<std::string> assignments_of(const Settings& settings) {
  std::set<std::string> all;
  for (const SettingDescription& setting : describe(settings)) {
    const std::string_view value = setting.value;
    const bool is_list = value.starts_with('[');
    int index = 0;
    for (const auto element : split(is_list ? value.substr(1, value.size() - 2) : value, ',')) {
      const std::string key = is_list ? fmt::format("{}[{}]", setting.key, index++) : setting.key;
      if (changes_results(setting, key)) all.insert(fmt::format("{}={}", key, trim(element)));
    }
  }
  return all;
}

class IgnoredSettings : public Program {
 protected:
  void SetUp() override {
    const auto reference = [] { return harness::Module("cpu").create(); };
    for (const verify::FrameToVerify& frame : verify::frames_to_verify(no_options_))
      verifiers_.emplace_back(reference, frame.make(), verify::Tolerance{}, frame.last_stage);
  }

  /// A frame that has that value anyway is not run.
  bool fails_verify(const std::string& ignored) {
    setenv("DRIFTLOCK_TEST_IGNORED", ignored.c_str(), 1);
    const std::unique_ptr<Backend> backend = harness::Module(module_).create();
    return std::ranges::any_of(verifiers_, [&](const verify::Verifier& verifier) {
      return !assignments_of(verifier.expected().conditions.settings).contains(ignored) &&
             is_finding(verdict_of(verifier.check_chained(*backend)));
    });
  }

  [[nodiscard]] bool fails_properties(const std::string& ignored) const {
    return shell(fmt::format("DRIFTLOCK_BACKENDS={} RC_PARAMS=noshrink=1 driftlock-properties "
                             "--gtest_fail_fast --gtest_filter='{}'",
                             module_, ignored.starts_with("nn.") ? "Neural.*" : "*"))
               .status == 1;
  }

  const verify::Request no_options_;
  const std::string module_ = build_path("lib/driftlock/examples/ignoring.so");
  std::vector<verify::Verifier> verifiers_;
};

TEST_F(IgnoredSettings, EachFailsTheDefaultVerifyOrElseTheProperties) {
  ASSERT_FALSE(fails_verify("nothing"));
  ASSERT_FALSE(fails_properties("nn.nothing"));

  // Such a back end has the default built in, or the value of the frame that it was tried on.
  std::set<std::string> cases = assignments_of({.run = {.last_time_bin = 1499}});
  cases.merge(assignments_of(verifiers_.front().expected().conditions.settings));
  cases.insert({"gains", "dead", "distortion", "pages-1", "pages-2", "pages-3", "pages-4"});
  EXPECT_GT(cases.size(), 100);
  for (const std::string& ignored : cases) {
    if (fails_verify(ignored)) continue;
    fmt::print("Left to the properties: {}\n", ignored);
    EXPECT_TRUE(fails_properties(ignored)) << "nothing fails a back end that has " << ignored;
  }
}

}  // namespace
}  // namespace driftlock::test
