// A context's QA, held to that of the command.

#include <driftlock/harness/qa/score_files.hpp>
#include <driftlock/io/frame_file.hpp>
#include <driftlock/reco/context.hpp>
#include "src/harness/qa/score_report.hpp"
#include "src/testing/program.hpp"

namespace driftlock::test {
namespace {

class ContextQa : public Program {
 protected:
  void SetUp() override { succeed("driftlock simulate --tracks 20 -o frame.h5"); }

  [[nodiscard]] reco::Qa qa_with(const std::string& overrides) const {
    const Frame frame = io::read_frame(folder_ / "frame.h5");
    reco::Configuration configuration(frame.conditions);
    configuration.apply("qa.enabled=true;" + overrides);
    return *reco::Context(configuration).process({.digits = frame.digits, .truth = frame.truth}).qa;
  }
};

TEST_F(ContextQa, TheLibraryAndTheCommandGiveTheSameFiguresAndPlots) {
  succeed("driftlock reco frame.h5 -o tracks.h5");
  const nlohmann::json of_command = report_of("driftlock qa tracks.h5");
  const reco::Qa qa = qa_with("qa.histograms=true");
  ASSERT_TRUE(qa.pulls);
  EXPECT_EQ(of_command.at("tracks").at("pulls").at("y").at("width"), qa.pulls->parameters[0].width);
  EXPECT_FALSE(qa.cluster_plots.curve("efficiency/occupancy").points.empty());
  EXPECT_FALSE(qa.track_plots.curve("efficiency/occupancy").points.empty());

  report::Report written("qa", {});
  written.json()["input"] = "tracks.h5";
  harness::report_figures(qa, /*has_fits=*/true, written);
  written.json()["plots"] = harness::plots_json_of(qa);
  const auto of_library = nlohmann::json::parse(written.finish().json);
  EXPECT_EQ(nlohmann::json::diff(of_command, of_library), nlohmann::json::array());

  const report::Result of_call = harness::score_files({.input = folder_ / "tracks.h5"});
  const auto without_plots = nlohmann::json::parse(of_call.json);
  EXPECT_EQ(without_plots.at("tracks"), of_command.at("tracks"));
  EXPECT_FALSE(without_plots.contains("plots"));
}

TEST_F(ContextQa, SectorTracksStandInWhenNothingIsMerged) {
  const reco::Qa qa = qa_with("workflow.steps=[clustering,tracking];workflow.outputs=[clusters]");
  ASSERT_TRUE(qa.sector_tracks && qa.tracks);
  EXPECT_GT(qa.sector_tracks->found, 0U);
  EXPECT_EQ(qa.tracks->found, qa.sector_tracks->found);
  EXPECT_FALSE(qa.pulls);
  EXPECT_TRUE(qa.sector_track_plots.curves.empty());
}

}  // namespace
}  // namespace driftlock::test
