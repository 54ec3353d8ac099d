// The reference, but for a tracking stage that goes wrong as DRIFTLOCK_TEST_MISBEHAVIOUR says, if
// it has at least three clusters.

#include <driftlock/harness/modules.hpp>

#include <unistd.h>

#include <csignal>

namespace driftlock {
namespace {

class Unstable final : public Backend {
 public:
  [[nodiscard]] std::string device() const override { return "unstable"; }
  [[nodiscard]] bool provides(Stage stage) const override {
    return stage == Stage::kClustering || stage == Stage::kTracking;
  }

  Product<Clusters> cluster(const Product<Digits>& digits, const Conditions& conditions) override {
    return reference_->cluster(digits, conditions);
  }
  Product<SectorTracks> track(const Product<Clusters>& clusters,
                              const Conditions& conditions) override {
    const char* const given = std::getenv("DRIFTLOCK_TEST_MISBEHAVIOUR");
    const std::string_view misbehaviour =
        given != nullptr && clusters.host().size() >= 3 ? given : "";
    if (misbehaviour == "crash") std::raise(SIGSEGV);
    if (misbehaviour == "exit") _exit(0);
    if (misbehaviour == "launch" &&
        conditions.settings.processing.tracklet_launch == TrackletLaunch::kSingleSector)
      throw DeviceFault("a launch for one sector");
    if (misbehaviour == "decline") throw Declined("it takes only two clusters");
    if (misbehaviour == "small" && clusters.host().size() > 1000)
      throw Declined("it takes only small frames");
    if (misbehaviour == "hang") pause();
    return reference_->track(clusters, conditions);
  }

 private:
  std::unique_ptr<Backend> reference_ = harness::Module("cpu").create();
};

std::unique_ptr<Backend> create(const ProcessingSettings& /*processing*/) {
  return std::make_unique<Unstable>();
}

}  // namespace
}  // namespace driftlock

DRIFTLOCK_MODULE(.summary = "A back end that crashes or hangs", .create = driftlock::create)
