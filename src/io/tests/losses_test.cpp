// Nothing is lost or given away unless the user has asked for it.

#include "src/testing/program.hpp"

#include "src/base/text.hpp"

#include <fmt/core.h>

namespace driftlock::test {
namespace {

TEST_F(Program, TheOnlyCopyIsLosslessUnlessALossIsChosen) {
  succeed(R"(driftlock simulate --preset pp --orbits 2 --tracks 300 -o pp.h5
             driftlock reco pp.h5 -o all.h5 --set cluster.peakCut=5)");
  const auto restored = [&](const std::string& overrides) {
    succeed("driftlock reco pp.h5 -o z.h5 --compressed-only --set 'cluster.peakCut=5;" + overrides +
            "'; driftlock decompress z.h5 -o back.h5");
    return report_of("driftlock info back.h5");
  };
  const auto original = report_of("driftlock info all.h5");
  const auto clusters = original["products"]["clusters"];
  EXPECT_LT(original["products"]["encoded"]["records"], clusters["records"]);
  EXPECT_EQ(original["losses"].size(), 3);

  const auto whole = restored("");
  EXPECT_EQ(whole["products"]["clusters"], clusters);
  EXPECT_EQ(whole["settings"]["cluster.peakCut"], "5");
  EXPECT_TRUE(whole["losses"].empty());

  const auto cut = restored("compress.chargeBits=6");
  EXPECT_EQ(cut["products"]["clusters"]["records"], clusters["records"]);
  EXPECT_EQ(
      cut["losses"].dump(),
      R"([{"product":"clusters","text":"compression cut the charges to 6 significant bits"}])");

  const auto thinned = restored("compress.reject=1");
  const std::size_t all = clusters["records"], kept = thinned["products"]["clusters"]["records"];
  ASSERT_EQ(thinned["losses"].size(), 1);
  EXPECT_EQ(thinned["losses"][0]["text"], fmt::format("compress.reject=1 dropped {} of {} clusters",
                                                      grouped(all - kept), grouped(all)));
}

TEST_F(Program, AStreamOfTheFirstReleaseTellsItsLossesAndNoSettingsThatItLacks) {
  succeed(R"(zstd -dq "$SOURCE/fixtures/formats/compressed-only-v1.h5.zst" -o old.h5
             driftlock decompress old.h5 -o back.h5)");
  const auto info = report_of("driftlock info back.h5");
  EXPECT_EQ(info["products"]["clusters"]["records"], 469);
  EXPECT_THAT(info["losses"].dump(), HasSubstr("cut the charges to 4 significant bits"));
  EXPECT_THAT(succeed("h5dump -a settings back.h5"),
              AllOf(HasSubstr("run.bz=2;"), Not(HasSubstr("cluster."))));
}

TEST_F(Program, RoundingByRawPagesStaysOnRecord) {
  folder_.write("odd.csv", "sector,row,pad,time,adc\n0,0,1,1,5.1\n9,0,2,900,7\n");
  succeed(
      "driftlock convert odd.csv -o odd.raw; driftlock reco odd.raw -o c.h5 --steps clustering");
  EXPECT_EQ(report_of("driftlock info c.h5")["losses"][0]["text"],
            "raw pages rounded to a quarter count the charges of 1 digits");
}

TEST_F(Program, MaskedPadsAreCountedAndStored) {
  succeed(
      R"(zstd -dq "$CASES/conditions/burst.csv.zst" -o burst.csv; driftlock convert burst.csv -o burst.h5)");
  for (const char* how : {"burst.csv", "burst.h5", "burst.h5 --backend emu"}) {
    const auto report = report_of(fmt::format("driftlock reco {} -o c.h5 --steps clustering", how));
    EXPECT_EQ(report["counts"]["masked_pads"], 1);
    EXPECT_EQ(succeed("driftlock export c.h5 --table masked-pads -o -"),
              "sector,row,pad,first_time\n0,10,30,0\n");
  }
  EXPECT_EQ(report_of("driftlock info c.h5")["masked_pads"], 1);
  EXPECT_EQ(report_of("driftlock reco burst.h5 -o c.h5 --steps clustering --set "
                      "cluster.noisyCheck=false")["counts"]["masked_pads"],
            0);
}

TEST_F(Program, OutputsHoldTheHashesOfNetworksAndTheNetworksOnRequest) {
  succeed(R"(driftlock simulate --tracks 3 -o f.h5; cp -r "$SOURCE/fixtures/networks/fp16" mine
             driftlock reco f.h5 -o hashes.h5 --networks mine
             driftlock reco f.h5 -o whole.h5 --networks mine --embed-networks
             driftlock reco whole.h5 -o later.h5 --steps merging
             driftlock export whole.h5 --table clusters -o c.csv
             driftlock reco f.h5 -o again.h5 --networks whole.h5; cmp hashes.h5 again.h5)");
  const std::string model = read_file(folder_ / "mine/single.onnx");
  const auto whole = report_of("driftlock info whole.h5")["networks"];
  EXPECT_EQ(whole["single"]["embedded_bytes"], model.size());
  EXPECT_THAT(read_file(folder_ / "whole.h5"), HasSubstr(model.substr(1000, 64)));
  for (const std::string name : {"hashes.h5", "later.h5", "c.csv.conditions.h5"}) {
    EXPECT_EQ(read_file(folder_ / name).find(model.substr(1000, 64)), std::string::npos) << name;
    const auto networks = report_of("driftlock info " + name)["networks"];
    EXPECT_EQ(networks["single"]["hash"], whole["single"]["hash"]);
    EXPECT_EQ(networks["single"]["embedded_bytes"], 0);
  }
}

TEST_F(Program, TheNetworksInAFileOfTheFirstReleaseStillOpen) {
  succeed(R"(zstd -dq "$SOURCE/fixtures/formats/networks-v1.h5.zst" -o old.h5
             driftlock simulate --tracks 3 --set run.bz=2 -o f.h5
             driftlock reco f.h5 -o new.h5 --networks old.h5 --set nn.classify=false --steps clustering
             driftlock compare old.h5 new.h5)");
  const auto info = report_of("driftlock info old.h5");
  EXPECT_EQ(info["products"]["clusters"]["hash"], "7e6e4ca06f848936");
  EXPECT_EQ(info["networks"]["single"]["embedded_bytes"],
            std::filesystem::file_size(source_path("fixtures/networks/fp16/single.onnx")));
}

TEST_F(Program, InfoListsWhatOtherProgramsHaveAdded) {
  succeed(
      R"(driftlock simulate --tracks 1 -o f.h5; cp f.h5 g.h5; h5copy -i g.h5 -o f.h5 -s truth -d notes; h5copy -i g.h5 -o f.h5 -s truth/pt -d digits/mine)");
  EXPECT_EQ(report_of("driftlock info f.h5")["other_parts"].dump(), R"(["digits/mine","notes"])");
  succeed(
      "driftlock reco g.h5 -o r.h5 --set 'nn.enabled=true;nn.keepScores=true;cluster.labels=true'");
  EXPECT_TRUE(report_of("driftlock info r.h5")["other_parts"].empty());
  succeed("h5copy -i g.h5 -o f.h5 -s truth -d Calibration");
  EXPECT_THAT(output_of(2, "driftlock reco f.h5 -o x.h5"), HasSubstr("would go unread"));
}

TEST_F(Program, APageDoesNotTellWhereItsInputLay) {
  succeed(
      R"(mkdir private; driftlock simulate --tracks 2 -o f.h5; driftlock reco f.h5 -o private/r.h5
             driftlock display private/r.h5 -o d.html; driftlock qa private/r.h5 --overlay private/r.h5 --html q.html)");
  EXPECT_THAT(shell("grep -l r.h5 d.html q.html; grep -l 'private.*r.h5' d.html q.html").output,
              "d.html\nq.html\n");
}

TEST_F(Program, NoOutputReplacesAProtectedFileOrDigits) {
  succeed(R"(driftlock simulate --tracks 2 -o f.h5; cp f.h5 other.h5; cp f.h5 unnamed
             cp f.h5 locked.h5; chmod a-w locked.h5; driftlock convert f.h5 -o d.raw)");
  EXPECT_THAT(output_of(2, "driftlock simulate --tracks 3 -o locked.h5"), HasSubstr("protected"));
  for (const std::string command :
       {"reco f.h5 -o other.h5", "export f.h5 --table nn-windows -o other.h5",
        "export f.h5 --table truth -o unnamed", "info f.h5 --json unnamed",
        "display f.h5 -o unnamed"})
    EXPECT_THAT(output_of(2, "driftlock " + command), HasSubstr("holds digits"));
  EXPECT_THAT(output_of(2, "driftlock reco d.raw -o d.raw.conditions.h5"),
              HasSubstr("is an input"));
  succeed(
      "cmp f.h5 other.h5; cmp f.h5 locked.h5; cmp f.h5 unnamed; driftlock simulate --tracks 3 -o "
      "other.h5");
}

TEST_F(Program, AFilesFormatFollowsItsName) {
  succeed("driftlock simulate --tracks 2 -o f.h5");
  for (const std::string command :
       {"export f.h5 --table truth -o t.parquet", "export f.h5 --table truth -o t.root",
        "export f.h5 --table truth -o t.raw", "export f.h5 --table truth -o t.npz",
        "export f.h5 --table nn-windows -o t.npz", "simulate -o x.raw", "reco f.h5 -o x.csv",
        "reco f.h5 -o x.h5.zst", "display f.h5 -o x.png", "info f.h5 --json x.xml",
        "compare f.h5 f.h5 --junit x.json", "settings --save x.yaml", "bench run -o x.csv"})
    EXPECT_THAT(output_of(2, "driftlock " + command), HasSubstr("its name should end in"));
  EXPECT_THAT(folder_.names(), ElementsAre("f.h5"));
  succeed("driftlock simulate --tracks 2 -o tmp.Xq3VnA9kLw; driftlock reco f.h5 -o OUT.HDF5");
}

TEST_F(Program, AClosedStandardOutputSpoilsNoFile) {
  succeed(R"(driftlock simulate --tracks 2 -o f.h5; driftlock convert f.h5 -o d.csv
             driftlock convert d.csv -o x.csv >&-; cmp d.csv x.csv)");
  EXPECT_THAT(output_of(2, "driftlock export d.csv --table digits -o - >&-"),
              HasSubstr("cannot write to standard output"));
}

}  // namespace
}  // namespace driftlock::test
