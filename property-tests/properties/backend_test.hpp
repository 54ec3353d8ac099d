#pragma once

#include <driftlock/harness/comparison.hpp>
#include <driftlock/harness/modules.hpp>
#include <driftlock/harness/pipeline.hpp>
#include <driftlock/properties/generators/generators.hpp>
#include <driftlock/properties/oracles/oracles.hpp>
#include <driftlock/testing/support.hpp>

#include <rapidcheck.h>

namespace driftlock::test {

/// A claim about every back end. One that cannot run here is reported as skipped.
///
/// The cases are the same on every run, unless RapidCheck's own RC_PARAMS names a seed.
class EveryBackend : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  void TearDown() override;

  void for_all(const std::function<void()>& property);
  /// Inside a property: notes whether this case is of an interesting kind. The test fails if fewer
  /// than `percent` of the cases were, so it cannot pass on empty output.
  void cover(const std::string& kind, int percent, bool is_of_kind);

  /// Runs stages on the back end under test. If that is checked, a hazard throws DeviceFault.
  Frame run(const std::vector<Stage>& stages, Frame frame,
            const ProcessingSettings& processing = {});
  /// Inside a property: the same under a generated schedule.
  Frame run_anyhow(const std::vector<Stage>& stages, Frame frame);
  static Frame run_reference(const std::vector<Stage>& stages, Frame frame);

  std::optional<harness::Module> module_;

 private:
  struct Coverage {
    int percent = 0, cases = 0, hits = 0;
  };
  std::vector<SimdTarget> simd_targets_;
  std::map<std::string, Coverage> coverage_;
};

/// Ours, or the names and paths in DRIFTLOCK_BACKENDS, separated by commas.
std::vector<std::string> backends_under_test();
std::string name_of_backend(const ::testing::TestParamInfo<std::string>& backend);

/// Waits for the back end, and throws DeviceFault for the first hazard that it has seen.
void require_no_hazard(Backend& backend);

/// Where a stage's results in two frames first differ; empty if they are bit-identical.
std::string first_difference(Stage stage, const Frame& expected, const Frame& actual);

}  // namespace driftlock::test
