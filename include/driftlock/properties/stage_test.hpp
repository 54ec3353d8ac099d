#pragma once

// Properties of a back end's stages, for a GoogleTest program that driftlock_add_properties builds.

#include <driftlock/harness/modules.hpp>
#include <driftlock/harness/runner.hpp>
#include <driftlock/properties/draw.hpp>
#include <driftlock/properties/generators.hpp>
#include <driftlock/properties/oracles.hpp>
#include <driftlock/report/checklist.hpp>

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <functional>
#include <map>
#include <set>

namespace driftlock::test {

/// A claim about every back end, for whose missing stages the reference stands in. The claim is
/// skipped if the back end is absent, or if none of its own stages takes part. Cases that it
/// declines do not count, and if too few others are left, the claim is skipped too.
///
/// The cases are the same on every run, unless RapidCheck's own RC_PARAMS names a seed.
class EveryBackend : public ::testing::TestWithParam<std::string> {
 public:
  explicit EveryBackend(std::vector<Stage> stages) : stages_(std::move(stages)) {}

  /// Tries the property on generated cases, and shrinks the first that fails.
  void for_all(const std::function<void()>& property);
  /// Inside a property: notes whether this case is of an interesting kind. The test fails if fewer
  /// than `percent` of the cases were, so it cannot pass on empty output. A shortfall may be
  /// chance, so cases are added while it lasts, up to a thousand.
  void cover(const std::string& kind, int percent, bool is_of_kind);

  /// Runs stages on the back end under test. If that is checked, a hazard throws DeviceFault.
  Frame run(const std::vector<Stage>& stages, Frame frame,
            const ProcessingSettings& processing = {});
  /// Inside a property: the same under a generated schedule.
  Frame run_anyhow(const std::vector<Stage>& stages, Frame frame);
  /// For a test that calls the back end by itself, on this input.
  std::unique_ptr<Backend> backend_for(const Frame& input);
  /// Outside a property: skips the test if the back end declines what `work` asks of it.
  static void unless_declined(const std::function<void()>& work);

  /// Saves the input on which the running test has failed, and tells its settings and a replay.
  static std::string evidence_of_current_test();
  /// Of all tests so far, none of which has failed.
  static report::Checklist checklist();

 protected:
  void SetUp() override;
  void TearDown() override;

  std::optional<harness::Module> module_;

 private:
  struct Coverage {
    int percent = 0, cases = 0, hits = 0;
  };
  /// Empty if every kind has had its share.
  [[nodiscard]] std::string shortfall() const;
  /// `obstacle` says why the back end cannot run, if it cannot.
  void begin_record(const std::string& obstacle);
  std::unique_ptr<Backend> create(const std::vector<Stage>& stages, const Frame& input,
                                  const ProcessingSettings& processing);

  std::vector<Stage> stages_;
  std::set<Stage> own_stages_run_;
  /// Of the latest call of the back end, and of the smallest case that has failed.
  std::optional<Frame> last_input_, failed_input_;
  std::vector<SimdTarget> simd_targets_;
  std::map<std::string, Coverage> coverage_;
  bool is_generating_ = false;
};

template <Stage... kNeeded>
struct Suite : EveryBackend {
  Suite() : EveryBackend({kNeeded...}) {}
};

// The suites for TEST_P. Each runs on the back ends in DRIFTLOCK_BACKENDS, or else on ours.
using Unpacking = Suite<Stage::kUnpacking>;
using Clustering = Suite<Stage::kClustering>;
struct Neural : Clustering {};
using Tracking = Suite<Stage::kTracking>;
using SectorBuffers = Suite<Stage::kSectorOutput>;
using Merging = Suite<Stage::kMerging>;
using Codec = Suite<Stage::kCompression, Stage::kEncoding, Stage::kDecoding, Stage::kDecompression>;
using Chain = Suite<Stage::kClustering, Stage::kTracking, Stage::kSectorOutput, Stage::kMerging,
                    Stage::kCompression, Stage::kEncoding, Stage::kDecoding, Stage::kDecompression>;

Frame run_reference(const std::vector<Stage>& stages, Frame frame);

/// What `action` gives, or the message of its InputError.
std::string outcome_of(const std::function<std::string()>& action);

/// Where a stage's results in two frames first differ; empty if they are bit-identical.
std::string first_difference(Stage stage, const Frame& expected, const Frame& actual);

}  // namespace driftlock::test
