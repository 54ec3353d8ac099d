// What a program gets from the library if it asks for nothing in particular.

#include <driftlock/reco/context.hpp>

#include <driftlock/io/frame_file.hpp>
#include <driftlock/simulator/simulator.hpp>
#include "src/testing/support.hpp"

namespace driftlock::test {
namespace {

using reco::Configuration;
using reco::Context;

const Frame& frame_in_weak_field() {
  static const Frame frame = [] {
    Settings settings = simulator::preset("gun");
    apply_overrides(settings, "sim.tracks=8;run.bz=2");
    return simulator::simulate(settings);
  }();
  return frame;
}

Frame products_with(Configuration configuration, const std::string& overrides,
                    const reco::Inputs& inputs = {.digits = frame_in_weak_field().digits}) {
  configuration.apply(overrides);
  return Context(configuration).process(inputs).products;
}

TEST(Defaults, AConfigurationFromNoFrameHasNoConditionsUntilTheyAreSet) {
  const Conditions& conditions = frame_in_weak_field().conditions;
  const MergedTracks wanted = products_with(Configuration(conditions), "").tracks->host();
  EXPECT_THAT(refusal([] { products_with({}, ""); }), HasSubstr("tracking needs the field"));
  EXPECT_EQ(products_with({}, "run.bz=2;run.lastTimeBin=0;run.driftPerBin=0.514984;run.material=0")
                .tracks->host()
                .records.size(),
            wanted.records.size());
  Configuration by_members;
  by_members.run = conditions.settings.run;
  EXPECT_EQ(products_with(by_members, "").tracks->host().records[0].state.q_over_pt,
            wanted.records[0].state.q_over_pt);
}

TEST(Defaults, ClusteringDoesNotMakeTheReadOutModeKnown) {
  const Frame clustered =
      products_with({}, "workflow.steps=[clustering];workflow.outputs=[clusters]");
  EXPECT_THAT(refusal([&] {
                products_with(Configuration(clustered.conditions),
                              "run.bz=2;run.driftPerBin=0.5;workflow.steps=[tracking];"
                              "workflow.inputs=[clusters];workflow.outputs=[sector-tracks]",
                              {.clusters = clustered.clusters});
              }),
              HasSubstr("needs the read-out mode"));
}

TEST(Defaults, AStreamWithoutItsClustersIsLosslessAndKnowsItsField) {
  const Configuration own(frame_in_weak_field().conditions);
  const Frame all = products_with(own, "");
  const auto restored = [&](const Frame& stream) {
    return products_with({},
                         "workflow.steps=[decompression];workflow.inputs=[compressed];"
                         "workflow.outputs=[clusters]",
                         {.compressed = stream.encoded});
  };
  EXPECT_NE(restored(all).clusters->host(), all.clusters->host());
  const Frame whole = restored(products_with(own, "workflow.outputs=[compressed]"));
  EXPECT_EQ(whole.clusters->host(), all.clusters->host());
  EXPECT_EQ(whole.conditions.settings.run.bz, 2);
  const Frame chosen = products_with(own, "workflow.outputs=[compressed];compress.modes=7");
  EXPECT_EQ(restored(chosen).clusters->host(), restored(all).clusters->host());
}

TEST(Defaults, ASettingThatAnotherSwitchesOffIsRefused) {
  EXPECT_THAT(refusal([] { products_with({}, "nn.halfRows=2"); }), HasSubstr("nn.enabled is off"));
}

TEST(Defaults, DumpsAndDisplaysTakeTheNextFreeNumber) {
  const TemporaryFolder folder;
  Configuration configuration(frame_in_weak_field().conditions);
  configuration.workflow.dump_folder = configuration.display.folder = folder / ".";
  for (int run = 0; run < 2; ++run) products_with(configuration, "");
  EXPECT_THAT(folder.names(),
              ElementsAre("frame-0.html", "frame-0.txt", "frame-1.html", "frame-1.txt"));
}

TEST(Defaults, TheShippedNetworksNeverStandInForOnesThatAFileOnlyNames) {
  const TemporaryFolder folder;
  Configuration configuration(frame_in_weak_field().conditions);
  configuration.calibration.networks = source_path("fixtures/networks/fp16");
  io::OutputFile file(folder / "clusters.h5");
  io::write_frame(products_with(configuration, "nn.enabled=true"), file);
  file.commit();
  const Configuration stored(io::read_frame(file.path()).conditions);
  EXPECT_THAT(refusal([&] { products_with(stored, ""); }),
              HasSubstr("networks that it does not hold"));
}

}  // namespace
}  // namespace driftlock::test
