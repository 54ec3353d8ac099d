// The figures of `driftlock qa` that need labels, a stream or fitted tracks.

#include <driftlock/io/frame_file.hpp>
#include "src/testing/program.hpp"

namespace driftlock::test {
namespace {

using ::testing::HasSubstr;

class QaFigures : public Program {
 protected:
  void SetUp() override {
    succeed(
        R"(driftlock simulate --tracks 60 -o frame.h5 --set 'sim.ptMin=0.04;sim.ptMean=0.2;sim.fullFlight=true'
               driftlock reco frame.h5 -o plain.h5
               driftlock reco frame.h5 -o labelled.h5 --set cluster.labels=true)");
  }

  /// Writes changed.h5, which is plain.h5 after `change`.
  template <class Change>
  void write_changed(Change change) const {
    Frame frame = io::read_frame(folder_ / "plain.h5");
    change(frame);
    io::OutputFile file(folder_ / "changed.h5");
    io::write_frame(frame, file);
    file.commit();
  }
};

TEST_F(QaFigures, LabelsAddFiguresAndChangeNoneUnlessAskedTo) {
  const auto plain = report_of("driftlock qa plain.h5");
  auto labelled = report_of("driftlock qa labelled.h5");
  const auto forced = report_of("driftlock qa labelled.h5 --match labels");
  EXPECT_EQ(labelled["matching"], "position");
  EXPECT_EQ(forced["matching"], "labels");
  for (const char* group : {"tracks", "sector_tracks"}) {
    const auto by_labels = labelled[group].at("by_labels");
    EXPECT_LT(by_labels["fakes"], plain[group]["fakes"]);
    for (const auto& figure : by_labels.items())
      EXPECT_EQ(forced[group][figure.key()], figure.value());
    labelled[group].erase("by_labels");
  }
  labelled["input"] = "plain.h5";
  EXPECT_EQ(labelled, plain);
}

TEST_F(QaFigures, LabelsThatAreMissingOrForeignAreRefused) {
  EXPECT_THAT(output_of(2, "driftlock qa plain.h5 --match labels"),
              ::testing::ContainsRegex("plain.h5.*cluster.labels=true"));
  EXPECT_THAT(output_of(2, "driftlock qa plain.h5 --match best"),
              HasSubstr("neither position nor labels"));
  succeed("driftlock simulate --tracks 2 -o few.h5");
  EXPECT_THAT(output_of(2, "driftlock qa labelled.h5 --truth few.h5 --match labels"),
              HasSubstr("the truth has only 2 particles"));
  EXPECT_FALSE(
      report_of("driftlock qa labelled.h5 --truth few.h5")["tracks"].contains("by_labels"));
}

TEST_F(QaFigures, AnOverlayMustBeMatchedAlike) {
  auto old = report_of("driftlock qa plain.h5");
  for (const char* key : {"matching", "loopers", "secondaries", "dedx", "compression"})
    old.erase(key);
  folder_.write("old.json", old.dump());
  EXPECT_EQ(report_of("driftlock qa labelled.h5 --overlay old.json")["overlay"]["matching"],
            "position");
  const std::string by_labels = "driftlock qa labelled.h5 --match labels --overlay ";
  EXPECT_THAT(output_of(2, by_labels + "old.json"),
              HasSubstr("old.json: its tracks were not matched by labels"));
  EXPECT_THAT(output_of(2, by_labels + "plain.h5"), HasSubstr("no truth labels"));

  old["plots"]["tracks"]["dedx/bands"]["y_bin"].erase(0);
  folder_.write("broken.json", old.dump());
  EXPECT_THAT(output_of(2, "driftlock qa plain.h5 --overlay broken.json"), HasSubstr("dedx/bands"));
}

TEST_F(QaFigures, DroppedClustersAreThoseThatTheStreamLacks) {
  const auto counts = report_of("driftlock reco frame.h5 -o plain.h5")["counts"];
  const auto dropped = report_of("driftlock qa plain.h5")["compression"];
  EXPECT_EQ(dropped["dropped"],
            counts.at("clusters").get<int>() - counts.at("compressed_clusters").get<int>());
  EXPECT_GT(dropped["removable_drop_rate"], 5 * dropped["wanted_drop_rate"].get<double>());
  succeed(R"(driftlock reco frame.h5 -o whole.h5 --set compress.reject=0
             driftlock qa whole.h5 --require 'compression.dropped<=0;loopers.particles>=1'
             driftlock reco frame.h5 -o none.h5 --products truth,clusters,tracks
             driftlock decompress plain.h5 -o decoded.h5)");
  EXPECT_FALSE(report_of("driftlock qa none.h5").contains("compression"));
  EXPECT_FALSE(report_of("driftlock qa decoded.h5 --truth frame.h5").contains("compression"));
}

TEST_F(QaFigures, AStreamOfOtherClustersGetsARemarkAndNoFigures) {
  write_changed([](Frame& frame) {
    Clusters clusters = frame.clusters->host();
    for (Cluster& cluster : clusters.records) cluster.qmax += 500;
    frame.clusters = std::move(clusters);
  });
  const auto report = report_of("driftlock qa changed.h5");
  EXPECT_FALSE(report.contains("compression"));
  EXPECT_THAT(report.at("remarks").dump(), HasSubstr("has no original"));
}

TEST_F(QaFigures, ARemarkOnThePageDoesNotTellWhereTheInputLay) {
  auto old = report_of("driftlock qa plain.h5");
  old["input"] = "private/old.h5";
  old["remarks"] = {"private/old.h5: the stream is corrupt"};
  folder_.write("old.json", old.dump());
  succeed(R"(driftlock qa plain.h5 --overlay old.json --html qa.html
             grep -q '"old.h5: the stream is corrupt' qa.html)");
  EXPECT_EQ(shell("grep -c private/old qa.html").output, "0\n");
}

TEST_F(QaFigures, AWildPullIsCountedAndRemarkedOn) {
  succeed("driftlock simulate --tracks 60 -o stiff.h5; driftlock reco stiff.h5 -o plain.h5");
  const auto before = report_of("driftlock qa plain.h5");
  EXPECT_FALSE(before.contains("remarks"));
  write_changed([](Frame& frame) {
    MergedTracks tracks = frame.tracks->host();
    for (std::size_t i = 0; i < 4; ++i) tracks.records[i].state.y += 50;
    frame.tracks = std::move(tracks);
  });
  EXPECT_THAT(succeed("driftlock qa changed.h5"), HasSubstr("the width for the pulls of y: some"));
  const auto pulls = report_of("driftlock qa changed.h5")["tracks"]["pulls"];
  EXPECT_GT(pulls["y"]["beyond_5"], before["tracks"]["pulls"]["y"]["beyond_5"]);
  EXPECT_EQ(pulls["z"], before["tracks"]["pulls"]["z"]);
}

}  // namespace
}  // namespace driftlock::test
