// The commands that write pages. What a browser makes of them is tested in browser/.

#include "src/testing/program.hpp"

#include <cmath>

namespace driftlock::test {
namespace {

using nlohmann::json;

class Pages : public Program {
 protected:
  void SetUp() override {
    succeed("driftlock simulate --tracks 40 -o frame.h5; driftlock reco frame.h5 -o tracks.h5");
  }

  /// The data that a page draws.
  [[nodiscard]] json data_of(const std::string& name) const {
    const std::string page = read_file(folder_ / name);
    const std::size_t first = page.find('>', page.find("<script id=\"data\"")) + 1;
    return json::parse(page.substr(first, page.find("</script>", first) - first));
  }

  void expect_refusal(const std::string& command, const std::string& message) const {
    const std::vector<std::string> before = folder_.names();
    const Outcome outcome = shell(command);
    EXPECT_EQ(outcome.status, 2) << command;
    EXPECT_THAT(outcome.output, HasSubstr(message));
    EXPECT_EQ(folder_.names(), before) << command;
  }
};

constexpr const char* kScoreO2 =
    "c=$SOURCE/fixtures/o2/tracking; driftlock qa $c/merged_tracks.csv.zst --clusters "
    "$c/clusters.csv.zst --truth $c/truth.csv --truth-hits $c/truth_hits.csv.zst";

long sum_of(const json& numbers, const json& weights = {}) {
  double sum = 0;
  for (std::size_t i = 0; i < numbers.size(); ++i)
    sum += numbers[i].get<double>() * (weights.is_null() ? 1 : weights[i].get<double>());
  return std::lround(sum);
}

TEST_F(Pages, TheCurvesOfO2sTracksAddUpToItsScores) {
  const json plots = report_of(kScoreO2)["plots"]["tracks"];
  const auto passed = [&](const std::string& name) {
    return sum_of(plots[name]["entries"], plots[name]["value"]);
  };
  for (const std::string axis : {"eta", "phi"}) {
    EXPECT_EQ(sum_of(plots["efficiency/" + axis]["entries"]), 336);
    EXPECT_EQ(passed("efficiency/" + axis), 332);
    EXPECT_EQ(passed("clone_rate/" + axis), 6);
    EXPECT_EQ(passed("fake_rate/" + axis), 4);
  }
}

TEST_F(Pages, QaPlotsEveryPullAndEveryCrossing) {
  const json report = report_of("driftlock qa tracks.h5 --html qa.html");
  const json& pull = report["plots"]["tracks"]["pull/y"];
  EXPECT_EQ(sum_of(pull["counts"]) + sum_of({pull["underflow"], pull["overflow"]}),
            report["tracks"]["pulls"]["tracks"]);
  const json& found = report["plots"]["clusters"]["efficiency/row"];
  EXPECT_EQ(sum_of(found["entries"], found["value"]), report["clusters"]["crossings_with_cluster"]);
  const json& correct = report["plots"]["tracks"]["attachment/correct"];
  EXPECT_GT(sum_of(correct["entries"], correct["value"]),
            0.9 * report["clusters"]["clusters_with_particle"].get<double>());
  EXPECT_EQ(data_of("qa.html")["report"], report);
}

TEST_F(Pages, AnOverlayIsAFrameOrAnEarlierReport) {
  const json own = report_of("driftlock qa tracks.h5");
  const json o2 = report_of(kScoreO2);
  folder_.write("o2.json", o2.dump());
  EXPECT_EQ(report_of("driftlock qa tracks.h5 --overlay o2.json")["overlay"], o2);
  EXPECT_EQ(report_of(std::string(kScoreO2) + " --overlay tracks.h5")["overlay"], own);

  json broken = o2;
  broken["plots"]["tracks"]["efficiency/pt"]["low"].erase(0);
  folder_.write("broken.json", broken.dump());
  folder_.write("other.json", R"({"command": "reco"})");
  expect_refusal("driftlock qa tracks.h5 --html p --overlay broken.json", "efficiency/pt");
  expect_refusal("driftlock qa tracks.h5 --html p --overlay other.json",
                 "other.json is not a report");
  expect_refusal("driftlock qa tracks.h5 --json o2.json --overlay o2.json", "would be overwritten");
}

TEST_F(Pages, AMissedRequirementIsAFindingThatStillLeavesThePage) {
  const std::string qa = kScoreO2;
  succeed(qa + " --require 'tracks.found>=332; tracks.fakes <= 4'");
  const json report = findings_of(
      qa + " --require 'tracks.found>=333' --require 'tracks.clones<=6' --html qa.html");
  EXPECT_EQ(report["requirements"][0]["met"], false);
  EXPECT_EQ(report["requirements"][1]["met"], true);
  EXPECT_EQ(data_of("qa.html")["report"]["requirements"][0]["value"], 332);
  expect_refusal(qa + " --html p --require 'tracks.eficiency>=1'",
                 "did you mean tracks.efficiency");
  for (const std::string text : {"tracks.found", "tracks.found>1", "tracks.found>=nan", ">=1"})
    expect_refusal("driftlock qa tracks.h5 --html p --require '" + text + "'", "neither");
}

TEST_F(Pages, RatesHaveIntervals) {
  const json tracks = report_of("driftlock qa tracks.h5")["tracks"];
  ASSERT_EQ(tracks["efficiency"], 1);
  // With no failure among n, the posterior's distribution function is the (n + 1)th power.
  EXPECT_NEAR(std::pow(tracks["efficiency_low"].get<double>(), tracks["found"].get<int>() + 1),
              1 - 0.683, 1e-3);
  EXPECT_EQ(tracks["efficiency_high"], 1);
  EXPECT_GT(tracks["fake_rate_high"], tracks["fake_rate"]);
}

TEST_F(Pages, ARequirementOnTracksThatAreNotThereMisses) {
  succeed("driftlock simulate --tracks 0 -o none.h5; driftlock reco none.h5 -o out.h5");
  const json report = findings_of(
      "driftlock qa out.h5 --require 'tracks.q_over_pt_half_width<=1;tracks.pulls.y.width<=2;'");
  ASSERT_EQ(report["requirements"].size(), 2U);
  for (const json& each : report["requirements"]) EXPECT_EQ(each["met"], false);
}

TEST_F(Pages, DisplayMakesWhatTheInputLacks) {
  const json counts = report_of("driftlock reco frame.h5 -o tracks.h5")["counts"];
  const json layers = report_of("driftlock display frame.h5 -o made.html")["layers"];
  for (const char* name : {"digits", "clusters", "tracks"})
    EXPECT_EQ(layers[name]["shown"], counts[name]);
  EXPECT_EQ(layers["tracks"]["reconstructed"], true);

  const json stored =
      report_of("driftlock display tracks.h5 --digits frame.h5 -o stored.html")["layers"];
  EXPECT_EQ(stored["tracks"]["reconstructed"], false);
  const json made = data_of("made.html")["layers"];
  const json read = data_of("stored.html")["layers"];
  ASSERT_EQ(made.size(), 6U);
  for (const auto& [name, layer] : made.items())
    EXPECT_TRUE(layer.at("columns") == read[name]["columns"]) << name;
}

TEST_F(Pages, DisplaySaysWhatItLeavesOut) {
  EXPECT_THAT(
      succeed("driftlock display frame.h5 -o page.html --limit 1000 --layers digits --quiet"),
      HasSubstr("are over --limit"));
  const json layers = data_of("page.html")["layers"];
  EXPECT_LE(layers["digits"]["shown"], 1000);
  EXPECT_THAT(layers["digits"]["account"].get<std::string>(), HasSubstr("are over --limit"));
  EXPECT_EQ(layers["truth"]["account"], "not in --layers");

  const auto shown = [&](const std::string& options) {
    return report_of("driftlock display tracks.h5 --layers clusters -o page.html " +
                     options)["layers"]["clusters"]["shown"]
        .get<int>();
  };
  const int early = shown("--sectors 0-16,17 --time 0-300");
  EXPECT_GT(early, 0);
  EXPECT_EQ(early + shown("--sectors 0-17 --time 301-99999") + shown("--sectors 18-35"), shown(""));
}

TEST_F(Pages, DisplayRefusesWhatItCannotShow) {
  const std::string display = "driftlock display tracks.h5 -o page.html ";
  expect_refusal(display + "--sectors 3,36", "--sectors");
  expect_refusal(display + "--time 9-5", "--time");
  expect_refusal(display + "--limit 0", "--limit");
  expect_refusal(display + "--layers hits", "none of digits");
  expect_refusal(display + "--layers digits", "tracks.h5 holds no digits");
  expect_refusal(display + "--digits tracks.h5", "tracks.h5 holds no digits");
  expect_refusal("driftlock display tracks.h5 -o tracks.h5", "would be overwritten");
}

TEST_F(Pages, VerifyBringsBothSidesBackFromTheChild) {
  const json report = findings_of(
      "driftlock verify frame.h5 --backend $BUILD/lib/driftlock/examples/emu-fast-math.so "
      "--unchecked --shrink 0 --set processing.warpSize=32 --html verify.html");
  const json page = data_of("verify.html");
  EXPECT_EQ(page["report"], report);
  const json& tracklets = report["runs"][0]["isolated"][1]["tables"][1];
  const json& near = page["neighbourhoods"][0]["isolated"][1];
  const json& first = tracklets.at("first");
  const std::size_t record =
      first["record"].get<std::size_t>() - near["first_record"].get<std::size_t>();
  const std::size_t field =
      std::find(near["fields"].begin(), near["fields"].end(), first["field"]) -
      near["fields"].begin();
  EXPECT_EQ(near["a"]["records"].at(record).at(field), first["a"]);
  EXPECT_EQ(near["b"]["records"].at(record).at(field), first["b"]);
  EXPECT_FALSE(near["digits"].empty());
}

}  // namespace
}  // namespace driftlock::test
