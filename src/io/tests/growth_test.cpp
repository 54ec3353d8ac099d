// The results for inputs that are large, crowded or endless. ci/growth measures what they cost.

#include "src/testing/program.hpp"

#include <fmt/core.h>

#include <sstream>

namespace driftlock::test {
namespace {

using nlohmann::json;

class Growth : public Program {
 protected:
  [[nodiscard]] json layers_of(const std::string& arguments) const {
    succeed("driftlock display -o page.html " + arguments);
    const std::string page = read_file(folder_ / "page.html");
    const std::size_t first = page.find('>', page.find("<script id=\"data\"")) + 1;
    return json::parse(page.substr(first, page.find("</script>", first) - first))["layers"];
  }

  /// Clusters of one row, the last of which lies so far from the others, in packed units.
  void write_pile(int count, int later, int aside) const {
    std::string text =
        "sector,row,time_packed,pad_packed,sigma_time_packed,sigma_pad_packed,qmax,qtot,flags\n";
    for (int i = 0; i + 1 < count; ++i) text += fmt::format("2,70,6400,2000,20,20,30,{},0\n", i);
    folder_.write("pile.csv",
                  text + fmt::format("2,70,{},{},20,20,30,100,0\n", 6400 + later, 2000 + aside));
  }
};

const std::string track =
    "driftlock reco -o out.h5 --set 'run.bz=-5;run.driftPerBin=0.516;run.lastTimeBin=500' ";

TEST_F(Growth, EveryBackEndRefusesAPileInTheSameWords) {
  const std::string pile = track + R"("$CASES"/growth/pile4000.csv.zst -q --backend )";
  const std::string message = output_of(2, pile + "cpu");
  EXPECT_THAT(message, HasSubstr("cluster 0 (sector 0, row 70, pad 31, time bin 100) begins a "
                                 "pile: tracking takes at most 256"));
  EXPECT_EQ(output_of(2, pile + "emu"), message);
}

TEST_F(Growth, TheLimitOfAPileIsExact) {
  for (const auto& [count, later, aside, status] : {std::tuple(256, 1, 0, 0),
                                                    {257, 1023, 512, 2},
                                                    {257, 1, -512, 2},
                                                    {257, 1024, 0, 0},
                                                    {257, 1, 513, 0},
                                                    {257, 1, -513, 0}}) {
    write_pile(count, later, aside);
    for (const char* backend : {"cpu", "emu"})
      output_of(status,
                "rm -f out.h5; " + track + "pile.csv --steps tracking --backend " + backend);
  }
}

TEST_F(Growth, TracksThatOnlyTheirClustersTellApartArePaired) {
  std::string a = "q_over_pt,clusters\n", b = a;
  for (int i = 0; i < 5000; ++i) {
    a += fmt::format("1,{} {} {}\n", 3 * i, 3 * i + 1, 3 * i + 2);
    if (i % 100 == 0) b += fmt::format("1,{} {}\n", 3 * i, 3 * i + 2);
    if (i % 100 > 1) b += fmt::format("1,{} {} {}\n", 3 * i, 3 * i + 1, 3 * i + 2);
  }
  folder_.write("a.csv", a);
  folder_.write("b.csv", b);
  folder_.write("one.json",
                R"({"version": 1, "tracks": {"fields": {"clusters": {"absolute": 1}}}})");
  EXPECT_THAT(output_of(1, "driftlock compare a.csv b.csv"), HasSubstr("100 of 5,000"));
  EXPECT_THAT(output_of(1, "driftlock compare a.csv b.csv --tolerance one.json"),
              HasSubstr(" 50 of 5,000"));
}

TEST_F(Growth, AResultOfManyBenchmarksOnOneLineIsComparedAndKept) {
  json benchmarks = json::array();
  for (int i = 0; i < 3 * 6000; ++i) {
    benchmarks.push_back(
        {{"name", fmt::format("b{}", i / 3)}, {"real_time", 100}, {"time_unit", "ms"}});
  }
  folder_.write("a.json", json{{"benchmarks", benchmarks}}.dump());
  for (int i = 0; i < 3; ++i) benchmarks[3 * 4321 + i]["real_time"] = 200;
  folder_.write("b.json", json{{"benchmarks", benchmarks}}.dump());
  EXPECT_THAT(output_of(1, "driftlock bench compare a.json b.json"),
              AllOf(HasSubstr("b4321 is slower"), HasSubstr("1 slower, 0 faster, 5999 same")));
  EXPECT_THAT(succeed("driftlock bench history past --add a.json --commit c --hardware h"),
              HasSubstr("series: 6000"));
}

TEST_F(Growth, EveryReaderOfJsonHasTheSameLimitOfDepth) {
  succeed(R"(cp "$CASES"/growth/deep_record.json.zst deep.json; cp "$CASES"/growth/spin.cu .)");
  succeed("driftlock simulate --tracks 1 -o f.h5; mkdir -p past/m; cp deep.json past/m");
  for (const char* command :
       {"settings --config deep.json", "compare f.h5 f.h5 --tolerance deep.json",
        "qa f.h5 --overlay deep.json", "bench compare deep.json deep.json", "bench history past",
        "check spin.cu --compile-commands deep.json"}) {
    EXPECT_THAT(output_of(2, std::string("driftlock ") + command),
                HasSubstr("deep.json: it is nested too deeply; the limit is 64"));
  }
}

TEST_F(Growth, OneSectorIsShownAsTheWholeFrameHasIt) {
  succeed(
      "driftlock simulate --preset pp --orbits 2 --tracks 150 -o frame.h5;"
      "driftlock reco frame.h5 -o tracks.h5; driftlock reco frame.h5 -o sectors.h5 --steps "
      "clustering,tracking");
  const json whole = layers_of("tracks.h5 --digits frame.h5");
  const json stored = layers_of("tracks.h5 --digits frame.h5 --sectors 0");
  const json made = layers_of("frame.h5 --sectors 0");
  for (const auto& [name, layer] : stored.items()) {
    EXPECT_GT(layer["shown"], 0) << name;
    EXPECT_LT(layer["shown"], whole[name]["shown"]) << name;
    EXPECT_EQ(made[name]["shown"], layer["shown"]) << name;
    if (name != "tracklets") {
      EXPECT_EQ(layer["total"], whole[name]["total"]) << name;
    }
    for (const char* column : {"row", "pad", "time"}) {
      if (name == "tracks") continue;  // One that is made ends with the sectors around.
      EXPECT_TRUE(made[name]["columns"][column] == layer["columns"][column]) << name;
    }
  }
  EXPECT_EQ(layers_of("sectors.h5 --sectors 0")["tracks"]["columns"], made["tracks"]["columns"]);

  // Each of two tracks keeps its index in the file, 0 or 1, when it is read without the other.
  succeed("driftlock simulate --tracks 2 -o two.h5; driftlock reco two.h5 -o two_tracks.h5");
  std::istringstream sectors(succeed(
      "driftlock export two_tracks.h5 --table sector-tracks -o - | awk -F, '$2 == 0 {print $1}'"));
  std::set<std::string> ids;
  for (std::string sector; sectors >> sector;) {
    const json layers = layers_of("two_tracks.h5 --layers tracks --sectors " + sector);
    ids.insert(layers["tracks"]["columns"]["id"].get<std::string>());
  }
  EXPECT_THAT(ids, ElementsAre("AAAAAA==", "AQAAAA=="));
}

TEST_F(Growth, AProgramThatPrintsForEverGivesAShortReport) {
  const std::string output =
      output_of(1, R"(driftlock check "$CASES"/growth/chatty.cu --engine emu --json report.json)");
  EXPECT_THAT(output, AllOf(HasSubstr("printed more than 256 MB"), HasSubstr("are not shown")));
  EXPECT_LT(output.size(), 70000U);
  const std::string report = read_file(folder_ / "report.json");
  EXPECT_LT(report.size(), 70000U);
  EXPECT_EQ(json::parse(report)["runs"].size(), 1U);
}

TEST_F(Growth, ACheckThatIsEndedLeavesNoFolder) {
  EXPECT_EQ(succeed(R"(mkdir tmp
      TMPDIR="$PWD/tmp" driftlock check "$CASES"/growth/spin.cu --json tmp/report.json & run=$!
      timeout 100 sh -c 'until test -e started; do sleep 0.02; done'
      ls tmp | cut -c-15 | uniq; kill $run; wait $run 2>/dev/null || echo $?; ls -A tmp)"),
            "driftlock-check\n143\n");
}

}  // namespace
}  // namespace driftlock::test
