// Realistic frames, and the ways in which a long one is cut up. ci/full-size runs one at full size.

#include "src/testing/program.hpp"

namespace driftlock::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::Not;

const std::string short_frame =
    "driftlock simulate --preset pp --set 'run.lastTimeBin=600;sim.rate=60' -o frame.h5;";

TEST_F(Program, ALeadFrameIsFrozenAndItsPrimariesAreFound) {
  succeed(
      "driftlock simulate --preset pbpb --orbits 2 -o frame.h5; driftlock reco frame.h5 -o out.h5");
  const auto products = report_of("driftlock info frame.h5")["products"];
  EXPECT_EQ(products["truth"]["hash"], "3eec340984115298");
  EXPECT_EQ(products["digits"]["hash"], "c33e2573c36fe6c4");
  const auto scores = report_of("driftlock qa out.h5");
  EXPECT_GT(scores["particles"]["findable"], 3000);
  EXPECT_GE(scores["tracks"]["efficiency"], 0.98);
  EXPECT_NEAR(scores["tracks"]["pulls"]["q_over_pt"]["mean"], 0, 0.1);
  EXPECT_NEAR(scores["tracks"]["pulls"]["q_over_pt"]["width"], 1.1, 0.2);
}

TEST_F(Program, WithoutDecaysALeadFrameIsThatOfFormatOne) {
  succeed(
      "driftlock simulate --preset pbpb --tracks 100 --set 'sim.distortion=1;sim.decays=false' "
      "-o frame.h5");
  const auto products = report_of("driftlock info frame.h5")["products"];
  EXPECT_EQ(products["truth"]["hash"], "926c068c73711201");
  EXPECT_EQ(products["digits"]["hash"], "cefefc491e9c7864");
}

TEST_F(Program, SlicesOfAnySizeGiveTheBytesOfTheWhole) {
  succeed(short_frame + R"(
      driftlock convert frame.h5 -o frame.raw
      for input in 'frame.h5 --set cluster.labels=true' frame.raw; do
        driftlock reco $input -o whole.h5
        for how in processing.sliceDigits=1 processing.sliceDigits=300000; do
          driftlock reco $input -o sliced.h5 --set $how
          cmp whole.h5 sliced.h5
        done
      done
      driftlock reco frame.raw -o whole.h5 --steps clustering
      driftlock reco frame.raw -o sliced.h5 --steps clustering --backend emu --set processing.deviceMemory=8
      cmp whole.h5 sliced.h5)");
  const Outcome outcome =
      shell("driftlock reco frame.h5 -o none.h5 --backend emu --set processing.deviceMemory=4");
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.output,
              AllOf(HasSubstr("clusters\n"), HasSubstr("exceed processing.deviceMemory, 4 MiB")));
}

TEST_F(Program, ABadDigitHasTheSameNumberInAnySlice) {
  folder_.write("late.csv", "sector,row,pad,time,adc\n0,0,1,1,5\n1,0,1,1,5\n2,0,2,5000,5\n");
  succeed("driftlock convert late.csv -o late.h5");
  EXPECT_THAT(shell("driftlock reco late.h5 -o out.h5 --steps clustering --set "
                    "'processing.sliceDigits=1;run.lastTimeBin=100'")
                  .output,
              HasSubstr("late.h5: digit 2 (sector 2, row 0, pad 2, time bin 5000)"));
}

TEST_F(Program, WedgesOverlapAndShowAFault) {
  const std::size_t digits = report_of(
      "driftlock simulate --preset pp --tracks 60 --set sim.noisyPads=0 -o frame.h5")["counts"]
                                                                                     ["digits"];
  succeed("driftlock convert frame.h5 -o frame.raw");
  const std::string options =
      " --unchecked --shrink 0 --set 'processing.sliceDigits=60000;processing.warpSize=64' "
      "--backend ";
  const auto runs = report_of("driftlock verify frame.raw" + options + "emu")["runs"];
  ASSERT_GT(runs.size(), 1);
  std::size_t unpacked = 0;
  for (const auto& run : runs) unpacked += run["chained"][0]["records"].get<std::size_t>();
  EXPECT_THAT(unpacked, AllOf(::testing::Gt(digits), ::testing::Le(2 * digits)));
  EXPECT_THAT(runs[0]["wedge"], ContainsRegex("sectors 0.* and 18"));
  EXPECT_EQ(findings_of("driftlock verify frame.h5" + options +
                        "\"$BUILD/lib/driftlock/examples/emu-wrong-tie.so\"")["verdict"],
            "differs");
}

TEST_F(Program, DigitsSurviveEveryFormatAndPagesAreO2sBytes) {
  succeed(short_frame + R"(
      zs="$SOURCE/fixtures/o2/zs"
      driftlock convert "$zs/digits.csv.zst" -o zs.raw
      zstd -dcq "$zs/pages_v2.bin.zst" | cmp - zs.raw
      driftlock reco "$zs/pages_v4.bin.zst" -o zs.h5 --backend emu --steps clustering
      driftlock compare zs.h5 "$zs/clusters.csv.zst"
      driftlock convert frame.h5 -o a.raw
      driftlock convert a.raw -o b.csv
      driftlock convert b.csv -o c.h5
      driftlock convert c.h5 -o d.bin
      cmp a.raw d.bin
      driftlock compare frame.h5 d.bin
      driftlock convert frame.h5 -o copy.h5
      cmp frame.h5 copy.h5)");
  folder_.write("odd.csv", "sector,row,pad,time,adc\n0,0,1,1,5.1\n9,0,2,900,1023.9\n");
  EXPECT_THAT(
      succeed(
          "driftlock convert odd.csv -o odd.raw -q; driftlock export odd.raw --table digits -o -"),
      AllOf(HasSubstr("1 charges were rounded to a quarter count, and 1 capped"),
            HasSubstr("0,0,1,1,5\n9,0,2,900,1023.75\n")));
  EXPECT_THAT(shell("driftlock compare odd.csv odd.raw").output,
              HasSubstr("digits record 0 (sector 0"));
  EXPECT_THAT(shell("driftlock convert odd.csv -o odd.txt").output, HasSubstr("must end in .h5"));
}

TEST_F(Program, AFileIsMadeAgainFromItsOwnProvenanceAndStockToolsReadIt) {
  folder_.write("my.csv",
                "event,pdg,px,py,pz\n1,211,0.3,-0.4,0.25\n1,22,1,1,1\n2,-321,-1.5,0,-0.2\n");
  folder_.write("gains.csv", "sector,row,pad,gain\n0,0,5,0.5\n");
  for (const std::string how :
       {"--preset pp --orbits 2 --seed 7 --set 'sim.rate=50;sim.distortion=1'",
        "--preset pbpb --particles my.csv", "--tracks 5 --calibration gains.csv",
        "--particles my.csv --seed 12"}) {
    succeed("driftlock simulate -o a.h5 " + how +
            "; driftlock simulate --from a.h5 -o b.h5; cmp a.h5 b.h5");
  }
  EXPECT_EQ(report_of("driftlock reco a.h5 -o out.h5")["counts"]["tracks"], 2);
  EXPECT_THAT(
      succeed(
          "h5dump -a seed -a digits/adc/unit -d truth/pdg a.h5; h5dump -p -H -d digits/adc a.h5"),
      AllOf(HasSubstr("\"12\""), HasSubstr("ADC count"), HasSubstr("211, 22, -321"),
            HasSubstr("DEFLATE")));
  EXPECT_THAT(shell("driftlock simulate --from a.h5 --seed 2 -o c.h5").output,
              HasSubstr("no option may change it"));
  EXPECT_THAT(shell("driftlock simulate --from out.h5 -o c.h5").output,
              HasSubstr("it is no simulated frame"));
  EXPECT_THAT(shell("driftlock convert a.h5 --set run.bz=1 -o c.h5").output,
              HasSubstr("no option may change"));
  EXPECT_THAT(shell("driftlock simulate --preset gun --particles my.csv -o c.h5").output,
              HasSubstr("my.csv: its 2 events have no times"));
}

TEST_F(Program, AKillInMidWriteLeavesTheOldFileWhole) {
  folder_.write("frame.h5", "old");
  const auto kill_with = [&](const std::string& signal) {
    succeed(
        "driftlock simulate --preset pbpb -o frame.h5 & "
        "until [ -n \"$(find . -name '*.part' -size +30M)\" ]; do sleep 0.02; kill -0 $!; done; "
        "kill -" +
        signal + " $!; ! wait $!");
    EXPECT_EQ(read_file(folder_ / "frame.h5"), "old");
  };
  kill_with("TERM");
  EXPECT_THAT(folder_.names(), ElementsAre("frame.h5"));
  kill_with("KILL");
  EXPECT_THAT(folder_.names(), ElementsAre(ContainsRegex("^\\.driftlock-.*\\.part$"), "frame.h5"));
}

TEST_F(Program, ProgressIsShownOnATerminalAlone) {
  const std::string simulate = "driftlock simulate --tracks 5 -o frame.h5";
  EXPECT_THAT(succeed("script -qec '" + simulate + "' /dev/null < /dev/null"),
              AllOf(HasSubstr("#] 100 % making digits"), HasSubstr("\x1B[Kframe.h5: 5 particles")));
  EXPECT_THAT(succeed(simulate), Not(HasSubstr("%")));
}

}  // namespace
}  // namespace driftlock::test
