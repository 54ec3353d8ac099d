#include <driftlock/harness/frame_queue.hpp>
#include <driftlock/simulator/simulator.hpp>
#include "property-tests/properties/backend_test.hpp"
#include "src/harness/stand_in.hpp"

namespace driftlock::test {
namespace {

const std::vector<Stage> all_stages = stages_from(Stage::kClustering);

Frame simulated(const char* preset, int tracks, std::uint64_t seed) {
  Settings settings = simulator::preset(preset);
  settings.sim.tracks = tracks;
  settings.sim.seed = seed;
  settings.sim.phi = {0, 50};
  settings.sim.noise_everywhere = false;
  settings.cluster.labels = true;
  return simulator::simulate(settings);
}

void expect_identical(const Frame& expected, const Frame& actual) {
  for (const Stage stage : all_stages) EXPECT_EQ(first_difference(stage, expected, actual), "");
}

TEST_P(Chain, EmptyInputWorksAtEveryStage) {
  Frame input{.digits = Digits{.labels = Lists::none()}};
  input.conditions.settings.cluster.labels = true;
  harness::resolve_settings(input);
  const Frame result = run(all_stages, input);
  EXPECT_EQ(result.clusters->host(), Clusters{.labels = Lists::none()});
  EXPECT_EQ(result.sector_tracks->host(), SectorTracks{});
  EXPECT_EQ(result.sector_output->host().bytes().size(), kSectors * sizeof(SectorHeader));
  EXPECT_EQ(result.tracks->host(), MergedTracks{});
  EXPECT_EQ(CompressedClusters::open(result.compressed->host().bytes()).size(), 0);
  EXPECT_EQ(EncodedClusters::open(result.encoded->host().bytes()).size(), 0);
  EXPECT_EQ(result.decompressed->host(), Clusters{});
}

/// So many start hits in so few sectors that the dynamic scheduler has batches to hand out.
TEST_P(Chain, ACrowdedFrameEqualsTheReferenceInBothLaunchModes) {
  for (const char* preset : {"benchmark", "gun"}) {
    const Frame input = simulated(preset, 300, 5);
    const Frame expected = run_reference(all_stages, input);
    ASSERT_GT(expected.sector_tracks->host().trace->tracklets.size(), 1000);
    expect_identical(
        expected,
        run(all_stages, input, {.simd = SimdTarget::kPortable, .block_size = 64, .trace = true}));
    expect_identical(
        expected,
        run(all_stages, input,
            {.tracklet_launch = TrackletLaunch::kSingleSector, .warp_size = 64, .trace = true}));
  }
}

TEST_P(Chain, FramesInFlightTogetherGiveWhatTheyGiveAlone) {
  std::vector<Frame> frames{simulated("benchmark", 60, 1), simulated("gun", 0, 2),
                            simulated("gun", 20, 3)};
  const std::unique_ptr<Backend> backend = backend_for(frames[0]);
  unless_declined([&] {
    for (const Stage stage : all_stages) {
      for (Frame& frame : frames) start_stage(*backend, stage, frame);
    }
  });
  for (const Frame& frame : frames) {
    expect_identical(run_reference(all_stages, {frame.conditions, {}, frame.digits}), frame);
  }
}

TEST_P(Chain, AQueueTakesTheNextFrameWhileOneIsInFlightAndSurvivesABadOne) {
  // The first back end starts only once the second frame is done.
  std::promise<void> second_is_done;
  std::promise<void> first_is_taken;
  std::atomic<int> made = 0;
  run(all_stages, simulated("benchmark", 40, 0));  // In case the back end declines such frames.
  harness::FrameQueue queue(
      [&] {
        if (made++ == 0) {
          first_is_taken.set_value();
          second_is_done.get_future().wait();
        }
        return harness::with_stand_in(module_->create(), ProcessingSettings{});
      },
      all_stages);
  std::vector<Frame> inputs;
  std::vector<std::future<Frame>> results;
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    results.push_back(queue.submit(inputs.emplace_back(simulated("benchmark", 40, seed))));
    if (seed == 0) first_is_taken.get_future().wait();
    if (seed != 1) continue;
    results[1].wait();
    second_is_done.set_value();
    EXPECT_THAT(refusal([&] { queue.submit({}).get(); }), HasSubstr("needs digits"));
  }
  for (std::size_t i = 0; i < inputs.size(); ++i)
    expect_identical(run_reference(all_stages, inputs[i]), results[i].get());
}

TEST_P(Clustering, DigitsThatDoNotFitTheDeviceAreClusteredInSlices) {
  const Frame input = simulated("benchmark", 400, 6);
  ASSERT_GT(input.digits->host().size() * (sizeof(Cell) + sizeof(float)), 4 << 20);
  EXPECT_EQ(first_difference(Stage::kClustering, run_reference({Stage::kClustering}, input),
                             run({Stage::kClustering}, input, {.device_memory = 4})),
            "");
}

TEST_P(Chain, ProductsOutlastTheirBackEndAndPassToAnother) {
  const Frame input = simulated("gun", 20, 4);
  Frame frame = input;
  for (const Stage stage : all_stages) frame = run({stage}, frame);
  expect_identical(run_reference(all_stages, input), frame);
}

}  // namespace
}  // namespace driftlock::test
