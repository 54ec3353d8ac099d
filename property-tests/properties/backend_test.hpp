#pragma once

#include <driftlock/harness/comparison.hpp>
#include <driftlock/harness/modules.hpp>
#include <driftlock/harness/pipeline.hpp>
#include <driftlock/properties/generators/generators.hpp>
#include <driftlock/properties/oracles/oracles.hpp>
#include <driftlock/testing/support.hpp>

#include <rapidcheck.h>

namespace driftlock::test {

/// A claim about every back end. One that cannot run here, or lacks one of the suite's stages, is
/// reported as skipped. Cases that it declines do not count, and if too few others are left, the
/// claim is skipped too.
///
/// The cases are the same on every run, unless RapidCheck's own RC_PARAMS names a seed.
class EveryBackend : public ::testing::TestWithParam<std::string> {
 public:
  explicit EveryBackend(std::vector<Stage> stages) : stages_(std::move(stages)) {}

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

 protected:
  void SetUp() override;

  std::optional<harness::Module> module_;

 private:
  struct Coverage {
    int percent = 0, cases = 0, hits = 0;
  };
  /// Empty if every kind has had its share.
  [[nodiscard]] std::string shortfall() const;

  std::vector<Stage> stages_;
  std::vector<SimdTarget> simd_targets_;
  std::map<std::string, Coverage> coverage_;
  bool is_generating_ = false;
};

template <Stage... kNeeded>
struct Suite : EveryBackend {
  Suite() : EveryBackend({kNeeded...}) {}
};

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

/// Waits for the back end, and throws DeviceFault for the first hazard that it has seen.
void require_no_hazard(Backend& backend);

/// Where a stage's results in two frames first differ; empty if they are bit-identical.
std::string first_difference(Stage stage, const Frame& expected, const Frame& actual);

}  // namespace driftlock::test
