#include <driftlock/harness/frame_queue.hpp>
#include <driftlock/reco/context.hpp>

#include <driftlock/harness/modules.hpp>
#include <driftlock/harness/runner.hpp>
#include <driftlock/io/frame_file.hpp>
#include <driftlock/simulator/simulator.hpp>
#include "src/testing/support.hpp"

#include <algorithm>
#include <future>

namespace driftlock::test {
namespace {

using reco::Context;
using reco::Output;
using reco::Results;
using ::testing::Not;

const Frame& gun() {
  static const Frame frame = [] {
    Settings settings = simulator::preset("gun");
    settings.sim.tracks = 8;
    return simulator::simulate(settings);
  }();
  return frame;
}

Context context_with(const std::string& overrides) {
  reco::Configuration configuration(gun().conditions);
  configuration.apply(overrides);
  return Context(configuration);
}

Results results_with(const std::string& overrides) {
  return context_with(overrides).process({.digits = gun().digits, .truth = gun().truth});
}

template <class T>
std::vector<T> copy_of(ConstSpan<T> array) {
  return {array.begin(), array.end()};
}

auto stream_of(const Results& results) { return copy_of(results.outputs.compressed); }

class OnEveryBackend : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    try {
      std::ignore = harness::Module(GetParam()).create();
    } catch (const BackendUnavailable& error) {
      GTEST_SKIP() << error.what();
    }
  }
  static Context context(const std::string& more) {
    return context_with("backend.name=" + GetParam() + ";" + more);
  }
};
INSTANTIATE_TEST_SUITE_P(, OnEveryBackend, ::testing::Values("cpu", "emu", "ptx", "cuda", "hip"),
                         [](const auto& each) { return each.param; });

TEST_P(OnEveryBackend, EachCallbackFiresOnceBetweenClusteringAndTracking) {
  // Also where the frame does not fit the device, and is clustered in slices.
  for (const char* settings : {"", "processing.sliceDigits=500"}) {
    Context context = OnEveryBackend::context(settings);
    std::string order;
    const reco::Callbacks callbacks{[&](auto&, auto&) { order += 'U'; }, [&] { order += 'N'; },
                                    [&] { order += '.'; }};
    const Frame sliced = simulator::simulate_on_demand(gun().conditions.settings);
    EXPECT_EQ(stream_of(context.process({.digits = sliced.digits}, {}, callbacks)),
              stream_of(results_with("")));
    EXPECT_THAT(order,
                ::testing::MatchesRegex(*settings == '\0' ? R"(\.UN\.{4})" : R"(\.{3,}UN\.{4})"));
  }
  int calls = 0;
  context("workflow.steps=[tracking];workflow.inputs=[clusters];workflow.outputs=[]")
      .process({.clusters = results_with("").products.clusters}, {}, {.notify = [&] { ++calls; }});
  EXPECT_EQ(calls, 1);
}

TEST_P(OnEveryBackend, AShortRegionFailsWithTheSizeThatThenSuffices) {
  const std::string all =
      "cluster.labels=true;workflow.outputs=[clusters,sector-tracks,tracks,compressed]";
  Context context = OnEveryBackend::context(all + ";limits.externalOutputs=true");
  std::map<Output, HostArray<std::byte>> memory;
  reco::Destinations destinations;
  const auto give = [&](Output output, std::size_t bytes) {
    memory[output].assign(bytes, std::byte{7});
    destinations[output] = {memory[output]};
  };
  for (int i = 0; i <= static_cast<int>(Output::kCompressed); ++i) give(static_cast<Output>(i), 64);
  const auto fails = [&] {
    try {
      context.process({.digits = gun().digits}, destinations);
    } catch (const reco::OutputError& error) {
      for (const auto& [output, bytes] : memory)
        EXPECT_EQ(std::ranges::count(bytes, std::byte{7}), bytes.size());
      EXPECT_THAT(error.what(),
                  HasSubstr("needs " + std::to_string(error.required_bytes()) + " bytes"));
      return error;
    }
    throw std::logic_error("a short region was taken");
  };
  for (std::size_t i = 0; i < memory.size(); ++i) {
    const reco::OutputError error = fails();
    if (error.output() == Output::kCompressed) {
      give(error.output(), error.required_bytes() - 1);
      EXPECT_EQ(fails().required_bytes(), error.required_bytes());
    }
    give(error.output(), error.required_bytes());
  }

  const reco::Outputs out = context.process({.digits = gun().digits}, destinations).outputs;
  const Results own = results_with(all);
  EXPECT_EQ(out.compressed.data(), memory[Output::kCompressed].data());
  const auto contents = [](const reco::Outputs& o) {
    return std::tuple(copy_of(o.row_start), copy_of(o.clusters), copy_of(o.labels.value),
                      copy_of(o.sector_tracks), copy_of(o.tracks), copy_of(o.track_clusters.value),
                      copy_of(o.rejected_clusters.start), copy_of(o.attachment),
                      copy_of(o.compressed));
  };
  EXPECT_TRUE(contents(out) == contents(own.outputs));
}

TEST(Context, AnAllocatorGoesBeforeARegionAndMustGiveAlignedMemoryOfItsOwn) {
  Context context = context_with("limits.externalOutputs=true");
  HostArray<std::byte> memory(1 << 20);
  std::vector<std::size_t> asked;
  const auto with = [&](std::byte* given, reco::Destinations others = {}) {
    others[Output::kTracks] = {{memory.data(), 1}, [&, given](std::size_t bytes) {
                                 asked.push_back(bytes);
                                 return given;
                               }};
    return context.process({.digits = gun().digits}, others).outputs.tracks;
  };
  const ConstSpan<MergedTrack> tracks = with(memory.data());
  EXPECT_EQ(static_cast<const void*>(tracks.data()), memory.data());
  EXPECT_THAT(asked, ElementsAre(round_up(tracks.size() * sizeof(MergedTrack), 64)));
  EXPECT_THAT(refusal([&] { with(nullptr); }), HasSubstr("gave no memory"));
  EXPECT_THAT(refusal([&] { with(memory.data() + 8); }), HasSubstr("not aligned"));
  EXPECT_THAT(refusal([&] {
                with(memory.data() + 64, {{Output::kClusters, {memory}}});
              }),
              HasSubstr("overlaps"));
  EXPECT_THAT(refusal([&] {
                with(memory.data(), {{Output::kSectorTracks, {}}});
              }),
              HasSubstr("sector-tracks in workflow.outputs"));
  context = context_with("");
  EXPECT_THAT(refusal([&] { with(memory.data()); }), HasSubstr("limits.externalOutputs"));
}

TEST(Context, EachStepRunsOnItsOwnBackEnd) {
  for (const std::string step : {"clustering", "tracking", "merging", "compression"}) {
    const Results results = results_with("backend." + step + "=emu;processing.timeKernels=true");
    EXPECT_EQ(stream_of(results), stream_of(results_with("")));
    for (const harness::StageTiming& timing : results.timings) {
      const bool is_emulated = name_of(timing.stage) == step ||
                               (step == "compression" && timing.stage == Stage::kEncoding);
      EXPECT_EQ(timing.backend, is_emulated ? "emu" : "cpu");
      EXPECT_EQ(timing.kernels.empty(), !is_emulated);
      if (name_of(timing.stage) == step) {
        EXPECT_GT(timing.uploaded_bytes, 0);
      }
    }
  }
}

TEST(Context, KernelsAreNamedAndCountedForEachFrame) {
  Context context = context_with("backend.name=emu;processing.timeKernels=true");
  context.process({.digits = gun().digits});
  const std::vector<KernelTime> kernels =
      context.process({.digits = gun().digits}).timings[0].kernels;
  const auto marking = std::ranges::find(kernels, "mark_candidates", &KernelTime::name);
  ASSERT_NE(marking, kernels.end());
  EXPECT_EQ(marking->launches, 1);
  EXPECT_GT(marking->seconds, 0);
  EXPECT_TRUE(results_with("backend.name=emu").timings[0].kernels.empty());
}

TEST(Context, AStreamIsDecodedAndReconstructedAgain) {
  const std::string lossless = "compress.modes=6;compress.reject=0;";
  const Results first = results_with(lossless);
  const Results again = context_with(lossless +
                                     "workflow.inputs=[compressed];backend.decompression=emu;"
                                     "workflow.steps=[decompression,tracking,merging,compression]")
                            .process({.compressed = first.products.encoded});
  EXPECT_EQ(again.timings[1].backend, "emu");
  EXPECT_EQ(copy_of(again.outputs.tracks), copy_of(first.outputs.tracks));
  EXPECT_EQ(stream_of(again), stream_of(first));
}

TEST(Context, InputsMustBeThoseOfTheWorkflowAndSound) {
  const Frame made = results_with("").products;
  EXPECT_THAT(refusal([] { context_with("").process({}); }),
              HasSubstr("has digits, but the frame does not"));
  EXPECT_THAT(refusal([&] {
                context_with("").process({.digits = gun().digits, .clusters = made.clusters});
              }),
              HasSubstr("the frame has clusters"));
  Context compressing = context_with(
      "workflow.steps=[compression];workflow.inputs=[clusters,tracks];workflow.outputs=["
      "compressed]");
  EXPECT_THAT(
      refusal([&] { compressing.process({.clusters = Clusters{}, .tracks = made.tracks}); }),
      HasSubstr("a claim for each"));
  const Results results = compressing.process({.clusters = made.clusters, .tracks = made.tracks});
  EXPECT_EQ(stream_of(results), stream_of(results_with("compress.modes=6;compress.reject=0")));
  EXPECT_TRUE(results.outputs.clusters.empty());
}

TEST(Context, ABackEndThatCannotRunIsAnErrorUnlessItMayFallBack) {
  EXPECT_THROW(context_with("backend.tracking=opencl"), BackendUnavailable);
  EXPECT_THAT(context_with("backend.name=opencl;backend.fallback=true").fallbacks(),
              ElementsAre(HasSubstr("opencl cannot run")));
  const std::string partial = build_path("lib/driftlock/examples/unstable.so");
  EXPECT_THROW(context_with("backend.name=" + partial), BackendUnavailable);
  EXPECT_FALSE(results_with("workflow.outputs=[sector-tracks];backend.tracking=" + partial)
                   .outputs.sector_tracks.empty());
}

TEST(FrameQueue, TheWayBackHeedsTheTimeShiftAndLeavesTheStreamItsLosses) {
  Frame input{.conditions = gun().conditions, .digits = gun().digits};
  input.conditions.settings.decode.time_shift = 3;
  harness::FrameQueue queue([] { return harness::Module("cpu").create(); },
                            stages_from(Stage::kClustering));
  const Frame shifted = queue.submit(input).get();
  input.conditions.settings.decode.time_shift = 0;
  const Frame plain = queue.submit(input).get();
  EXPECT_EQ(shifted.decompressed->host().records.at(0).time_bin(),
            plain.decompressed->host().records.at(0).time_bin() + 3);
  const std::vector<Loss>& losses = shifted.conditions.provenance.losses;
  ASSERT_FALSE(losses.empty());
  for (const Loss& loss : losses) EXPECT_EQ(loss.product, "compressed") << loss.text;
}

TEST(Context, AHazardFailsItsFrameAndNoLaterOne) {
  Context context =
      context_with("backend.clustering=" +
                   build_path("lib/driftlock/examples/emu-no-barrier.checked.so").string());
  EXPECT_THROW(context.process({.digits = gun().digits}), DeviceFault);
  EXPECT_EQ(context.process({.digits = Digits{}}).frame, 0);
}

TEST(Context, ALostDeviceIsSaidToBeLostForEveryLaterFrameAndContext) {
  const std::filesystem::path module = build_path("lib/driftlock/examples/ptx-null-pointer.so");
  if (!std::filesystem::exists(module)) GTEST_SKIP() << "nvcc was not found";
  const std::string overrides =
      "workflow.outputs=[clusters,sector-tracks,tracks,compressed];backend.name=" + module.string();
  Context context = context_with(overrides);
  EXPECT_THAT([&] { context.process({.digits = gun().digits}); },
              ::testing::ThrowsMessage<DeviceLost>(
                  AllOf(HasSubstr("null pointer"), HasSubstr("write_sectors.cu"))));
  EXPECT_THROW(context.process({.digits = Digits{}}), DeviceLost);
  EXPECT_THROW(context_with(overrides + ";backend.fallback=true"), DeviceLost);
  EXPECT_GT(results_with("").outputs.clusters.size(), 0);
}

TEST(Context, TheLimitsBindEveryBackEndButTheReference) {
  const std::size_t clusters = results_with("").outputs.clusters.size();
  const std::string tight = "limits.clusters=" + std::to_string(clusters - 1);
  EXPECT_EQ(results_with(tight).outputs.clusters.size(), clusters);
  EXPECT_THROW(results_with(tight + ";backend.merging=emu"), CapacityError);
  EXPECT_NO_THROW(results_with("backend.merging=emu;limits.clusters=" + std::to_string(clusters)));
  const reco::Inputs raw{.pages = io::read_frame(fixture_path("o2/zs/pages_v2.bin.zst")).pages};
  const std::string few = "run.lastTimeBin=-1;limits.rawBytes=8191";
  EXPECT_GT(context_with(few).process(raw).outputs.clusters.size(), 0);
  EXPECT_THAT(refusal([&] { context_with(few + ";backend.name=emu").process(raw); }),
              HasSubstr("limits.rawBytes is 8191"));
}

TEST(Context, AnUpdateHoldsFromTheNextFrameOrFromTheCallback) {
  Context context = context_with("");
  const Results plain = context.process({.digits = gun().digits});
  const HostArray<std::uint16_t> halved(kPads, kUnitGainCode / 2);
  const Results during = context.process({.digits = gun().digits}, {}, {[&](auto&, auto&) {
                                           context.update({.gain_code = halved, .time_origin = 3});
                                         }});
  EXPECT_EQ(copy_of(during.outputs.clusters), copy_of(plain.outputs.clusters));
  EXPECT_EQ(copy_of(during.outputs.tracks),
            copy_of(results_with("run.timeOrigin=3").outputs.tracks));
  EXPECT_NE(copy_of(during.outputs.tracks), copy_of(plain.outputs.tracks));

  EXPECT_THAT(refusal([&] {
                context.update({.gain_code = HostArray<std::uint16_t>(), .drift_per_bin = 0});
              }),
              HasSubstr("run.driftPerBin"));
  reco::Configuration both(gun().conditions);
  both.run.time_origin = 3;
  both.maps.gain_code = halved;
  const Results next = context.process({.digits = gun().digits});
  EXPECT_EQ(stream_of(next), stream_of(Context(both).process({.digits = gun().digits})));
  EXPECT_NE(copy_of(next.outputs.clusters), copy_of(plain.outputs.clusters));
}

TEST(Context, CalibrationFilesAreRead) {
  const TemporaryFolder folder;
  const auto pads = folder.write("pads.csv", "sector,row,pad,gain,dead\n0,0,1,2,1\n");
  EXPECT_EQ(
      results_with("calibration.pads=" + pads.string()).products.conditions.calibration.dead.at(1),
      1);
  EXPECT_THAT(refusal([&] { context_with("calibration.distortion=" + pads.string()); }),
              HasSubstr("x_node"));
  const std::string networks = "calibration.networks=" + fixture_path("networks").string();
  EXPECT_THAT(refusal([&] { context_with(networks); }), HasSubstr("needs nn.enabled"));
  EXPECT_THAT(results_with(networks + ";nn.enabled=true").products.conditions.models[0]->name,
              HasSubstr("fixtures/networks"));
}

TEST(Context, QaIsNewInTheFramesThatAreScored) {
  Context context = context_with("qa.enabled=true;qa.percent=34;qa.histograms=true");
  EXPECT_THAT(refusal([&] { context.process({.digits = gun().digits}); }), HasSubstr("truth"));
  for (std::uint64_t frame = 0; frame < 5; ++frame) {
    const Results results = context.process({.digits = gun().digits}, {},
                                            {[](auto& truth, auto&) { truth = gun().truth; }});
    EXPECT_EQ(results.qa_is_new, frame % 3 == 0);
    EXPECT_EQ(results.qa->frame, frame / 3 * 3);
    EXPECT_EQ(results.qa->tracks->found, 8);
    EXPECT_FALSE(results.qa->track_plots.curves.empty());
    EXPECT_FALSE(results.qa->cluster_plots.histograms.empty());
  }
  EXPECT_TRUE(results_with("qa.enabled=true").qa->cluster_plots.histograms.empty());
  EXPECT_EQ(results_with("").qa, nullptr);
}

TEST(Context, DumpsAreEqualOnTwoBackEndsAndHoldTheStepsAskedFor) {
  const TemporaryFolder folder;
  const auto dump = [&](const std::string& settings) {
    std::filesystem::remove_all(folder / "dumps");
    results_with("processing.trace=true;workflow.dumpFolder=" + (folder / "dumps").string() + ";" +
                 settings);
    return read_file(folder / "dumps/frame-0.txt");
  };
  const std::string whole = dump("");
  EXPECT_THAT(whole, AllOf(HasSubstr("# clustering: clusters, "), HasSubstr("# tracking: links, "),
                           HasSubstr("# merging: tracks, 8 records\nsector,")));
  EXPECT_TRUE(dump("backend.name=emu") == whole);
  EXPECT_FALSE(dump("fit.referenceX=83.00001") == whole);
  EXPECT_THAT(dump("workflow.dumpSteps=[merging]"),
              AllOf(HasSubstr("# merging"), Not(HasSubstr("# tracking"))));
}

TEST(Context, TheDisplayShowsTheLayersAskedForUpToItsLimit) {
  const TemporaryFolder folder;
  results_with("display.layers=[digits,truth];display.limit=2000;display.folder=" +
               (folder / ".").string());
  EXPECT_THAT(
      read_file(folder / "frame-0.html"),
      AllOf(HasSubstr("are over display.limit"),
            HasSubstr(R"("tracks":{"account":"not in display.layers")"), HasSubstr("8 of 8")));
}

TEST(Context, ContextsSideBySideGiveWhatEachGivesAlone) {
  const std::array<std::string, 4> settings{
      "run.bz=-4", "backend.name=emu", "backend.name=emu;processing.warpSize=64;cluster.peakCut=9",
      "cluster.peakCut=20"};
  std::vector<std::future<Results>> running;
  running.reserve(settings.size());
  for (const std::string& each : settings)
    running.push_back(std::async(std::launch::async, results_with, each));
  for (std::size_t i = 0; i < settings.size(); ++i)
    EXPECT_EQ(stream_of(running[i].get()),
              stream_of(results_with(settings[i] + ";backend.name=cpu")));
}

}  // namespace
}  // namespace driftlock::test
