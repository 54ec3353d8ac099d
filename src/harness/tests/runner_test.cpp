// A long frame fits into memory only because the runner lets each product go after its last use.

#include <driftlock/harness/runner.hpp>

#include <driftlock/harness/modules.hpp>
#include <driftlock/simulator/simulator.hpp>
#include "src/testing/support.hpp"

namespace driftlock::test::running {
namespace {

using SlotList = std::vector<Slot>;
using enum Slot;

SlotList slots_in(const Frame& frame) {
  SlotList slots;
  for (const Slot slot : filled_slots(frame)) slots.push_back(slot);
  return slots;
}

Frame frame_of_two_tracks() {
  Settings settings = simulator::preset("gun");
  settings.sim.tracks = 2;
  return simulator::simulate(settings);
}

class RunnerMemory : public ::testing::Test {
 protected:
  /// What the frame holds each time that the store gets it.
  std::vector<SlotList> stored_during(const std::vector<Stage>& stages) {
    std::vector<SlotList> stored;
    runner_.run(stages, frame_,
                {.store = [&](const Frame& frame) { stored.push_back(slots_in(frame)); }});
    return stored;
  }

  const std::vector<Stage> chain_{Stage::kClustering, Stage::kTracking,    Stage::kSectorOutput,
                                  Stage::kMerging,    Stage::kCompression, Stage::kEncoding};
  Frame frame_ = frame_of_two_tracks();
  std::unique_ptr<Backend> backend_ = harness::Module("cpu").create();
  harness::Runner runner_{*backend_};
};

TEST_F(RunnerMemory, WithoutAStoreEveryProductStays) {
  runner_.run(chain_, frame_);
  EXPECT_THAT(slots_in(frame_), ElementsAre(kDigits, kClusters, kSectorTracks, kSectorOutput,
                                            kTracks, kCompressed, kEncoded));
  EXPECT_TRUE(frame_.truth.has_value());
}

TEST_F(RunnerMemory, WithAStoreEachProductGoesAfterItsLastUse) {
  const std::vector<SlotList> expected{{kDigits},
                                       {kDigits, kClusters},
                                       {kClusters, kSectorTracks},
                                       {kClusters, kSectorTracks, kSectorOutput},
                                       {kClusters, kSectorTracks, kTracks},
                                       {kClusters, kTracks, kCompressed},
                                       {kCompressed, kEncoded}};
  EXPECT_EQ(stored_during(chain_), expected);
  EXPECT_EQ(slots_in(frame_), SlotList{});
}

TEST_F(RunnerMemory, AStoreGetsOldResultsOnceAndStaleOnesNever) {
  runner_.run(chain_, frame_);
  const std::vector<SlotList> expected{{kDigits, kClusters, kSectorTracks, kSectorOutput},
                                       {kClusters, kSectorTracks, kTracks}};
  EXPECT_EQ(stored_during({Stage::kMerging}), expected);
}

TEST_F(RunnerMemory, AStoreGetsTheTruthOnlyAtTheStart) {
  std::vector<bool> has_truth;
  runner_.run({Stage::kClustering, Stage::kTracking}, frame_,
              {.store = [&](const Frame& frame) { has_truth.push_back(frame.truth.has_value()); }});
  EXPECT_THAT(has_truth, ElementsAre(true, false, false));
}

TEST_F(RunnerMemory, AStoreHoldsTheOnlyCopyOfWhatNoLaterStageReads) {
  auto owner = std::make_shared<const Digits>(frame_.digits->host());
  const std::weak_ptr<const Digits> watched = owner;
  frame_.digits = deferred<Digits>([digits = std::move(owner)] { return *digits; });
  std::vector<bool> is_freed;
  runner_.run({Stage::kClustering, Stage::kTracking}, frame_, {.store = [&](Frame frame) {
                frame.digits.reset();
                is_freed.push_back(watched.expired());
              }});
  EXPECT_THAT(is_freed, ElementsAre(false, true, true));
}

}  // namespace
}  // namespace driftlock::test::running
