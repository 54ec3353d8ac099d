// Single substages, as modules and as programs, and the data between them.

#include "src/verify/tests/outside_program.hpp"

namespace driftlock::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::Not;

using Substage = OutsideProgram;
using SubstageInCuda = ProgramWithNvcc;

const std::string in_substages = "driftlock verify --backend $EXAMPLES/substages.so --shrink 0 ";

/// For each substage, a change of the settings that it must show.
constexpr auto kChanges = std::to_array<std::pair<const char*, const char*>>(
    {{"peak-finder", "cluster.peakCut=9"},
     {"cluster-builder", "cluster.splitMinimum=0"},
     {"link-finder", "link.window=0.2"},
     {"tracklet-constructor", "follow.maxWindow2=0.01"},
     {"tracklet-selector", "select.minHits=100"},
     {"track-extrapolator",
      "extend.edge=[0,0];extend.minRows=0;extend.rowRange=152;extend.minHits=1"},
     {"cluster-rejector", "compress.reject=2"},
     {"chain-builder", "run.bz=-4"},
     {"column-writer", "compress.order=1"}});

TEST_F(Substage, TheReferencesSubstagesGiveWhatItsWholeStagesGive) {
  // In the last frame, pads become noisy in one short fragment after another.
  for (const char* frame :
       {"--only imperfect", "--only networks", "--only lossless",
        "frame.h5 --set "
        "'cluster.noisyRun=4;cluster.fragmentLength=24;cluster.noisyFirstFragmentOnly=false'"})
    EXPECT_THAT(succeed(in_substages + frame), HasSubstr("is bit-identical")) << frame;
}

TEST_F(Substage, AWrongOneIsNamed) {
  for (const auto& [name, change] : kChanges) {
    const auto report = findings_of(std::string("SUBSTAGES=") + name + " OVERRIDES='" + change +
                                    "' " + in_substages + "frame.h5");
    std::vector<std::string> blamed;
    for (const auto& stage : report["runs"][0]["isolated"]) {
      if (stage.contains("substage")) blamed.push_back(stage["substage"]);
    }
    EXPECT_THAT(blamed, ElementsAre(name));
  }
}

TEST_F(Substage, OurKernelsNameItToo) {
  EXPECT_THAT(output_of(1,
                        "driftlock verify --only plain --backend $EXAMPLES/emu-wrong-tie.so "
                        "--stage clustering --unchecked --shrink 0"),
              HasSubstr("The first substage that differs is peak-finder."));
}

TEST_F(Substage, AToleranceJudgesTheStagesResult) {
  const std::string nearly = "SUBSTAGES=tracklet-constructor OVERRIDES=error.scale=[1.00001,1] " +
                             in_substages + "frame.h5";
  output_of(1, nearly);
  EXPECT_THAT(succeed(nearly + " --tolerance $SOURCE/tolerances/fast-math.json"),
              HasSubstr("within the tolerance"));
}

TEST_F(Substage, OneWithNothingToMakeIsNotPassed) {
  output_of(3, "SUBSTAGES=tracklet-constructor " + in_substages + "frame.h5 --set link.window=0");
  output_of(3, "SUBSTAGES=cluster-rejector " + in_substages + "frame.h5 --set compress.reject=0");
}

TEST_F(Substage, RecoTakesTheRestFromTheReference) {
  EXPECT_THAT(succeed(R"(driftlock reco frame.h5 -o a.h5
      SUBSTAGES=link-finder driftlock reco frame.h5 -o b.h5 --backend $EXAMPLES/substages.so; cmp a.h5 b.h5)"),
              HasSubstr("with the reference around link-finder"));
  succeed(R"(driftlock reco frame.h5 -o cut.h5 --set cluster.peakCut=9
      SUBSTAGES=peak-finder OVERRIDES=cluster.peakCut=9 driftlock reco frame.h5 -o b.h5 --backend $EXAMPLES/substages.so
      driftlock compare cut.h5 b.h5)");
  output_of(1, "driftlock compare a.h5 b.h5");
  output_of(3, "driftlock reco a.h5 -o c.h5 --stage link-finder --backend emu");
}

TEST_F(Substage, OurOwnCommandPassesAsEach) {
  for (const auto& [name, change] : kChanges) {
    const bool needs_losses = std::string_view(name) == "cluster-rejector";
    EXPECT_THAT(succeed(verify(
                    name, std::string("driftlock reco {input.h5} -o {output.h5} --stage ") + name,
                    needs_losses ? "--set compress.rejectQ=1" : "")),
                HasSubstr("is bit-identical"))
        << name;
  }
  EXPECT_THAT(output_of(1, verify("link-finder",
                                  "driftlock reco {input.h5} -o {output.h5} --stage link-finder "
                                  "--set link.window=0.2")),
              HasSubstr("The first substage that differs is link-finder."));
}

TEST_F(Substage, AProgramsTableIsComparedOrRefusedWithItsFault) {
  succeed("sed -i s/--steps/--stage/ stage");
  const auto changed = [&](const char* substage, const char* table, const std::string& action) {
    return verify(substage, filtered(substage, table, awk(action)));
  };
  succeed(changed("link-finder", "links", "{gsub(/4294967295/, -1); print}"));
  // The tracks stay the same, so only the tracklets can show it.
  EXPECT_THAT(output_of(1, changed("tracklet-constructor", "tracklets",
                                   "$2 > 0 {$20 = sprintf(\"%d\", $20 + 1)} {print}")),
              ContainsRegex("tracklets record [0-9]+ .*field weight"));
  for (const auto& [substage, table, action, fault] :
       {std::tuple("peak-finder", "peak-cells", "{print; print}", "is listed twice"),
        {"link-finder", "links", "{$2 = -1; print}", "which does not link back"},
        {"link-finder", "links", "NR > 1", "there are links for"},
        {"tracklet-constructor", "tracklets", "$2 > 0 {$21 = 4000000 \" \" $21; $2++} {print}",
         "it names cluster 4000000"},
        {"tracklet-constructor", "tracklets", "$2 > 0 {$22 = 200} {print}", "its dead row 200"},
        {"tracklet-selector", "local-tracks", "{$3 = 77; print}", "its id is 77"},
        {"cluster-rejector", "dropped", "NR > 1", "flags of dropped clusters for"},
        {"chain-builder", "chains", "{print; print}", "is in a chain already"},
        {"chain-builder", "chains", "{$4 = 1; print}", "1 pad residuals"}})
    EXPECT_THAT(output_of(1, changed(substage, table, action)), HasSubstr(fault));
}

TEST_F(Substage, TheDataBetweenIsStoredExportedComparedAndTakenUpAgain) {
  const std::string info =
      succeed(R"(driftlock reco frame.h5 -o plain.h5; driftlock reco frame.h5 -o all.h5 --trace
      cp all.h5 gpu.h5; driftlock reco frame.h5 -o gpu.h5 --trace --backend emu; cmp all.h5 gpu.h5; driftlock info all.h5)");
  for (const std::string table :
       {"peak_cells", "links", "tracklets", "local_tracks", "dropped", "chains"}) {
    EXPECT_THAT(info, ContainsRegex('\n' + table + " +[1-9]"));
    succeed("driftlock export all.h5 --table " + table + " -o t.csv");
    succeed(std::string("driftlock compare t.csv all.h5") +
            (table == "local_tracks" ? " --table local-tracks" : ""));
  }
  EXPECT_THAT(info, Not(HasSubstr("no part of the format")));
  EXPECT_THAT(succeed("driftlock info plain.h5"), Not(HasSubstr("links")));
  succeed(R"(driftlock reco frame.h5 -o 1.h5 --stage clustering,link-finder,tracklet-constructor
      driftlock reco 1.h5 -o 2.h5 --stage tracklet-selector,track-extrapolator
      driftlock compare 2.h5 all.h5 --only link-finder,tracklet-constructor,tracklet-selector,tracking
      driftlock reco 1.h5 -o 3.h5 --stage tracklet-selector --set select.minHits=100)");
  EXPECT_THAT(output_of(1, "driftlock compare 2.h5 3.h5"),
              HasSubstr("stage tracklet-selector, local_tracks"));
  EXPECT_THAT(
      output_of(2, "driftlock reco 1.h5 -o 4.h5 --stage tracklet-selector --set follow.maxGap=1"),
      HasSubstr("holds results made with follow.maxGap=4"));
  EXPECT_THAT(output_of(2, "driftlock reco plain.h5 -o 4.h5 --stage tracklet-constructor"),
              HasSubstr("needs links"));
}

TEST_F(SubstageInCuda, TheExamplePassesAndEachPlantedFaultIsPutWhereItIs) {
  const std::string verify =
      "driftlock verify --only imperfect --backend $EXAMPLES/ptx-constructor.so --stage "
      "tracklet-constructor --shrink 0";
  EXPECT_THAT(succeed(verify), ContainsRegex("tracklet-constructor +identical"));
  EXPECT_THAT(output_of(1, "SLIP=gate " + verify),
              HasSubstr("The first substage that differs is tracklet-constructor."));
  std::string line = succeed(
      "grep -n 'rows.row. = in.rows' $SOURCE/examples/own_step/my_constructor.cu | cut -d: -f1");
  line.pop_back();
  EXPECT_THAT(output_of(1, "SLIP=race " + verify),
              AllOf(HasSubstr(": race"), HasSubstr("my_constructor.cu:" + line)));
}

}  // namespace
}  // namespace driftlock::test
