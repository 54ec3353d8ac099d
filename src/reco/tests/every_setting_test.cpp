// Every setting changes something, but for two reservations that O2 has and we only keep.

#include <driftlock/core/settings_text.hpp>
#include <driftlock/harness/modules.hpp>
#include <driftlock/harness/runner.hpp>
#include <driftlock/io/frame_file.hpp>
#include <driftlock/io/onnx/models.hpp>
#include <driftlock/reco/context.hpp>
#include <driftlock/simulator/simulator.hpp>
#include "src/base/text.hpp"
#include "src/harness/result_tables.hpp"
#include "src/testing/support.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/replace.hpp>

#include <set>

namespace driftlock::test {
namespace {

using Observe = std::function<std::string(const std::string& overrides)>;

struct Trial {
  std::string others, value;
};

/// The shipped networks take only their own kind of window.
constexpr const char* kOnlyWindows =
    "nn.classify=false;nn.classicalEstimate=true;processing.trace=true;processing.traceWindows="
    "true";

std::string twelve_rows() {
  std::string rows;
  for (int row = 0; row < 12; ++row) rows += fmt::format(" 0:{}:30:1:2", 90 + 2 * row);
  return rows.substr(1);
}

/// For a setting that has nothing to act on without others, or needs a value of its own. FOLDER
/// stands for a temporary folder.
const std::map<std::string, Trial> trials{
    {"backend.clustering", {"", "emu"}},
    {"backend.compression", {"", "emu"}},
    {"backend.decompression",
     {"workflow.steps=[decompression];workflow.inputs=[compressed];workflow.outputs=[clusters]",
      "emu"}},
    {"backend.fallback", {"backend.name=opencl"}},
    {"backend.merging", {"", "emu"}},
    {"backend.name", {"", "emu"}},
    {"backend.tracking", {"", "emu"}},
    {"calibration.distortion", {"", "FOLDER/distortion.csv"}},
    {"calibration.networks", {"nn.enabled=true", "FOLDER/networks"}},
    {"calibration.pads", {"", "FOLDER/pads.csv"}},
    {"cluster.fragmentLength", {"cluster.noisyOccupancy=20", "64"}},
    {"cluster.noisyCheck", {"cluster.noisyRun=2"}},
    {"cluster.noisyExemption", {"cluster.noisyRun=2", "10"}},
    {"cluster.noisyFirstFragmentOnly", {"cluster.noisyRun=2;cluster.fragmentLength=64"}},
    {"cluster.noisyOccupancy", {"", "1"}},
    {"cluster.noisyRun", {"", "2"}},
    {"cluster.o2Labels",
     {"cluster.labels=true;cluster.peakCut=0;cluster.valleyDepth=0;cluster.valleyFraction=0"}},
    {"cluster.o2NoisyPads", {"cluster.noisyRun=2"}},
    {"detector.driftLength", {"", "200"}},
    {"detector.rows", {"", twelve_rows()}},
    {"detector.sectorsPerSide", {"", "12"}},
    {"display.folder", {"", "FOLDER/out"}},
    {"display.layers", {"display.folder=FOLDER/out", "[digits]"}},
    {"display.limit", {"display.folder=FOLDER/out", "100"}},
    {"fit.zeroFieldPt", {"run.bz=0"}},
    {"limits.clusters", {"backend.merging=emu", "1"}},
    {"limits.externalOutputs", {"limits.externalOutputs=false"}},
    {"limits.itsTracks", {"backend.merging=emu"}},
    {"limits.rawBytes",
     {"limits.rawBytes=100000000;backend.name=emu;run.lastTimeBin=-1;workflow.steps=[clustering];"
      "workflow.outputs=[clusters]",
      "1"}},
    {"limits.trdTracklets", {"backend.merging=emu"}},
    {"nn.boundary", {kOnlyWindows}},
    {"nn.halfBins", {kOnlyWindows}},
    {"nn.halfPads", {kOnlyWindows}},
    {"nn.halfRows", {kOnlyWindows}},
    {"nn.indexData", {kOnlyWindows}},
    {"nn.logits", {"nn.threshold=0.9"}},
    {"nn.shareFirst", {kOnlyWindows}},
    {"nn.threshold", {"nn.threshold=0.5", "0.9"}},
    {"processing.blockSize", {"processing.countKernels=true", "64"}},
    {"processing.countKernels", {"processing.countKernels=false"}},
    {"processing.deviceMemory", {"nn.enabled=true", "1"}},
    {"processing.nnBatchSize", {"nn.enabled=true", "100"}},
    {"processing.nnFill", {"nn.enabled=true", "perElement"}},
    {"processing.simd", {"", "portable"}},
    {"processing.sliceDigits", {"", "1"}},
    {"processing.threads", {"processing.threads=1", "2"}},
    {"processing.traceWindows", {"nn.enabled=true;processing.trace=true"}},
    {"processing.trackletLaunch", {"", "singleSector"}},
    {"qa.histograms", {"qa.enabled=true"}},
    {"qa.percent", {"qa.enabled=true", "50"}},
    {"sim.collisions", {"sim.collisionSpan=100"}},
    {"sim.decays", {"sim.fullFlight=true;sim.neutrals=[0,5,0]"}},
    {"sim.innerMaterial", {"sim.fullFlight=true"}},
    {"sim.multiplicity", {"sim.tracks=0;sim.multiplicity=[2,4]", "[5,10]"}},
    {"sim.neutrals", {"sim.fullFlight=true;sim.decays=true", "[0,5,0]"}},
    {"sim.noisyPads", {"", "0.0001"}},
    {"sim.pedestal", {"sim.gain=[50,50,50,50]", "500"}},
    {"sim.secondaries", {"sim.fullFlight=true", "[1,1,1]"}},
    {"sim.species", {"", "[0,1]"}},
    {"workflow.dumpFolder", {"", "FOLDER/out"}},
    {"workflow.dumpSteps", {"workflow.dumpFolder=FOLDER/out", "[merging]"}},
    {"workflow.inputs",
     {"workflow.steps=[compression];workflow.inputs=[clusters];workflow.outputs=[compressed]",
      "[clusters,tracks]"}},
    {"workflow.outputs", {"", "[clusters]"}},
    {"workflow.steps", {"workflow.outputs=[clusters]", "[clustering]"}},
};

/// Only a GPU, a kernel of its own, a file or ONNX Runtime can show these. The tests of `verify`,
/// of the emulator, of `simulate --particles` and of the neural commands do.
const std::set<std::string> seen_elsewhere{"processing.device", "processing.residentBlocks",
                                           "sim.givenParticles", "nn.engine"};

std::vector<std::string> other_values(const SettingDescription& setting) {
  if (trials.contains(setting.key) && !trials.at(setting.key).value.empty())
    return {trials.at(setting.key).value};
  if (setting.range == "true or false") return {setting.value == "true" ? "false" : "true"};
  const bool is_list = setting.value.starts_with('[');
  const std::string numbers =
      is_list ? setting.value.substr(1, setting.value.size() - 2) : setting.value;
  std::vector<std::string> values;
  for (const auto& [factor, shift] :
       {std::pair(2.0, 0.0), {0.5, 0}, {1, 1}, {1, 0.1}, {0, 0}, {8, 20}, {0.1, 0}}) {
    std::vector<double> changed;
    for (const std::string_view each : split(numbers, ','))
      changed.push_back(parse_number<double>(each).value() * factor + shift);
    const std::string text = fmt::format("{}", fmt::join(changed, ","));
    values.push_back(is_list ? "[" + text + "]" : text);
  }
  return values;
}

/// The keys of the groups that change nothing of what is observed.
std::vector<std::string> idle_keys(const std::set<std::string>& groups,
                                   const std::vector<SettingDescription>& settings,
                                   const Observe& observe) {
  std::vector<std::string> idle;
  std::map<std::string, std::string> unchanged;
  for (const SettingDescription& setting : settings) {
    if (!groups.contains(setting.group) || seen_elsewhere.contains(setting.key)) continue;
    const std::string others = trials.contains(setting.key) ? trials.at(setting.key).others : "";
    if (!unchanged.contains(others)) unchanged[others] = observe(others);
    const auto is_seen = [&](const std::string& value) {
      try {
        return observe(fmt::format("{};{}={}", others, setting.key, value)) != unchanged[others];
      } catch (const InputError&) {
        return false;  // Out of range.
      }
    };
    if (std::ranges::none_of(other_values(setting), is_seen)) idle.push_back(setting.key);
  }
  EXPECT_EQ(observe(""), observe("")) << "any setting would seem to change it";
  return idle;
}

void expect_each_is_seen(const std::set<std::string>& groups, const Settings& base,
                         const Observe& observe) {
  EXPECT_THAT(idle_keys(groups, describe(base), observe), ::testing::IsEmpty());
}

Settings with(Settings settings, const std::string& overrides) {
  apply_overrides(settings, overrides);
  return settings;
}

std::string hash_after(const std::vector<Stage>& stages, Frame frame, Backend& backend) {
  harness::resolve_settings(frame);
  harness::Runner(backend).run(stages, frame);
  std::string hashes;
  for (const Stage stage : stages) {
    expose_trace(stage, frame);
    hashes += io::content_hash(harness::traced_tables(
        stage, harness::traced_substages(stage, frame), frame, harness::has_scores(stage, frame)));
  }
  return hashes;
}

/// The groups of settings, and the stages that they should show in.
void expect_stages_heed(const std::set<std::string>& groups, const std::vector<Stage>& stages,
                        const Frame& input) {
  const std::unique_ptr<Backend> backend = harness::Module("cpu").create();
  expect_each_is_seen(groups, input.conditions.settings, [&](const std::string& overrides) {
    Frame frame = input;
    frame.conditions.settings = with(frame.conditions.settings, overrides);
    return hash_after(stages, frame, *backend);
  });
}

/// Crowded, and with loopers and noisy pads.
Frame busy_frame(int tracks) {
  return simulator::simulate(
      with(simulator::preset("pp"),
           fmt::format("sim.rate=0;sim.multiplicity=[0,0];sim.tracks={};sim.collisions=2;sim."
                       "collisionSpan=100;sim.phi=[0,30];"
                       "sim.eta=[-0.8,0.8];sim.noisyPads=0.00002;run.lastTimeBin=700",
                       tracks)));
}

TEST(EverySetting, OfTheSimulatorChangesAFrame) {
  const Settings base =
      with(simulator::preset("gun"), "sim.tracks=2;sim.byElectron=false;run.lastTimeBin=600");
  expect_each_is_seen({"sim", "detector"}, base, [&](const std::string& overrides) {
    return io::content_hash(
        {io::table_of(simulator::simulate(with(base, overrides)).digits->host())});
  });
}

TEST(EverySetting, OfClusteringChangesItsResult) {
  expect_stages_heed({"cluster"}, {Stage::kClustering}, busy_frame(20));
  // With a later first orbit, the pages' digits would lie before the first bin.
  Frame raw = io::read_frame(fixture_path("o2/zs/pages_v2.bin.zst"));
  raw.conditions.settings.raw.first_orbit = raw.pages->host().first_orbit() + 1;
  EXPECT_THAT(
      refusal([&] { hash_after({Stage::kUnpacking}, raw, *harness::Module("cpu").create()); }),
      HasSubstr("orbit"));
  Frame neural = busy_frame(4);
  neural.conditions.settings.nn.enabled = true;
  // Only a classifier with one score has a threshold. This one gives every peak a 1.
  nn::Model classifier = *io::shipped_models()[nn::kClassifier];
  classifier.outputs = 1;
  classifier.network = {
      .layers = {{classifier.inputs, 1, HostArray<float>(classifier.inputs, 0), {1}}}};
  nn::Models with_one_score = io::shipped_models();
  with_one_score[nn::kClassifier] = std::make_shared<const nn::Model>(classifier);
  with_one_score[nn::kPairRegressor] = nullptr;
  const std::unique_ptr<Backend> backend = harness::Module("cpu").create();
  expect_each_is_seen({"nn"}, neural.conditions.settings, [&](const std::string& overrides) {
    Frame frame = neural;
    frame.conditions.settings = with(frame.conditions.settings, overrides);
    if (overrides.starts_with("nn.threshold")) frame.conditions.models = with_one_score;
    return hash_after({Stage::kClustering}, frame, *backend);
  });
}

TEST(EverySetting, OfTheLaterStagesChangesTheirResults) {
  Frame frame = busy_frame(60);
  harness::Runner(*harness::Module("cpu").create()).run({Stage::kClustering}, frame);
  std::set<std::string> groups;
  for (const SettingDescription& setting : describe({})) groups.insert(setting.group);
  for (const char* group : {"sim", "cluster", "raw", "nn", "processing", "detector"})
    groups.erase(group);
  expect_stages_heed(
      groups, {Stage::kTracking, Stage::kMerging, Stage::kCompression, Stage::kDecompression},
      frame);
}

TEST(EverySetting, OfProcessingChangesHowTheWorkIsDone) {
  const Frame input = simulator::simulate_on_demand(
      with(simulator::preset("gun"), "sim.tracks=6;processing.timeKernels=true"));
  expect_each_is_seen({"processing"}, input.conditions.settings, [&](const std::string& overrides) {
    Frame frame = input;
    frame.conditions.settings = with(frame.conditions.settings, overrides);
    const ProcessingSettings& processing = frame.conditions.settings.processing;
    const auto backend =
        harness::Module(overrides.find("countKernels") != std::string::npos ? "emu.checked" : "emu")
            .create(processing);
    std::string seen = harness::Module("cpu").create(processing)->device() + backend->device();
    try {
      seen += hash_after({Stage::kClustering, Stage::kTracking}, frame, *backend);
    } catch (const OutOfDeviceMemory& error) {
      return std::string(error.what());
    }
    const DeviceCounts counts = backend->counts();
    for (const KernelTime& kernel : counts.times)
      seen += fmt::format(" {} {}", kernel.name, kernel.launches);
    for (const KernelCounts& kernel : counts.kernels) seen += fmt::format(" {}", kernel.barriers);
    return fmt::format("{} {}", seen, counts.peak_bytes);
  });
}

/// The files of the group `calibration`.
void write_calibration(const TemporaryFolder& folder) {
  std::string pads = "sector,row,pad,gain\n";
  for (std::uint32_t sector = 0; sector < kSectors; ++sector) {
    for (std::uint32_t pad = 0; pad < row_geometry()[10].pads; ++pad)
      pads += fmt::format("{},10,{},1.5\n", sector, pad);
  }
  folder.write("pads.csv", pads);
  std::string map = "sector,x_node,y_node,drift_node,dx,dy,dz\n";
  for (std::uint32_t i = 0; i < distortion_nodes(); ++i) {
    const MapNode node = MapNode::at(i);
    map += fmt::format("{},{},{},{},0,0.1,0\n", node.sector, node.x, node.y, node.drift);
  }
  folder.write("distortion.csv", map);
  std::filesystem::copy(fixture_path("networks/fp16"), folder / "networks");
}

/// All that a caller sees of one frame, but for the times.
std::string account_of_results(const reco::Results& results) {
  std::string seen;
  for (const harness::StageTiming& timing : results.timings)
    seen += fmt::format("{} on {}, ", name_of(timing.stage), timing.backend);
  if (results.qa_is_new)
    seen += fmt::format("QA with {} histograms, ", results.qa->cluster_plots.histograms.size());
  for (const StageRow& row : stage_table()) {
    if (filled_slots(results.products).has(row.gives))
      seen += io::content_hash(harness::result_tables(row.stage, results.products, false));
  }
  return seen;
}

TEST(EverySetting, OfAContextChangesWhatItDoesButForTheTwoReservations) {
  const Frame input = simulator::simulate(with(simulator::preset("gun"), "sim.tracks=3"));
  const reco::Configuration base(input.conditions);
  const Frame made = reco::Context(base).process({.digits = input.digits}).products;
  const TemporaryFolder folder;
  write_calibration(folder);
  HostArray<std::byte> memory(1 << 16);

  const auto observe = [&](const std::string& overrides) {
    reco::Configuration configuration = base;
    configuration.apply(boost::replace_all_copy(overrides, "FOLDER", (folder / ".").string()));
    reco::Inputs inputs{.truth = input.truth};
    if (configuration.workflow.steps.has(reco::Step::kDecompression)) {
      inputs.compressed = made.encoded;
    } else if (!configuration.workflow.steps.has(reco::Step::kClustering)) {
      inputs.clusters = made.clusters;
    } else if (overrides.starts_with("limits.rawBytes")) {
      inputs.pages = io::read_frame(fixture_path("o2/zs/pages_v2.bin.zst")).pages;
    } else {
      inputs.digits = input.digits;
    }
    reco::Destinations destinations;
    if (overrides.starts_with("limits.externalOutputs"))
      destinations[reco::Output::kTracks] = {memory};

    // A bad configuration throws, and so counts as no change. A refused frame is one.
    std::optional<reco::Context> context;
    try {
      context.emplace(configuration);
    } catch (const BackendUnavailable&) {
      return std::string("no back end");
    }
    std::filesystem::remove_all(folder / "out");
    std::string seen;
    try {
      // qa.percent shows only in a second frame.
      for (int frame = 0; frame < (configuration.qa.enabled ? 2 : 1); ++frame)
        seen += account_of_results(context->process(inputs, destinations));
    } catch (const InputError&) {
      return std::string("the frame is refused");
    }
    for (const char* name : {"out/frame-0.txt", "out/frame-0.html"}) {
      if (std::filesystem::exists(folder / name)) seen += read_file(folder / name);
    }
    return seen;
  };
  std::set<std::string> groups;
  for (const SettingDescription& setting : base.describe()) groups.insert(setting.group);
  for (const SettingDescription& setting : describe({})) groups.erase(setting.group);
  EXPECT_THAT(idle_keys(groups, base.describe(), observe),
              ElementsAre("limits.trdTracklets", "limits.itsTracks"));
}

}  // namespace
}  // namespace driftlock::test
