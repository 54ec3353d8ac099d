// Any algorithm, held to what its stage is for.

#include "src/verify/tests/outside_program.hpp"

namespace driftlock::test {
namespace {

using ::testing::ContainsRegex;

class Contracts : public OutsideProgram {
 protected:
  /// What the report says of a stage whose table passes through `filter`.
  std::string judged(int status, const std::string& stage, const std::string& filter,
                     const std::string& more = {}) const {
    const char* const table = stage == "clustering" ? "clusters"
                              : stage == "tracking" ? "sector-tracks"
                                                    : "tracks";
    return output_of(
        status, verify(stage, filtered(stage, table, filter), "--contract --shrink 0 " + more));
  }

  /// zstd on the clusters' table, with a filter before it.
  static std::string zstd(const std::string& filter,
                          const std::string& more = "--budget 200 --shrink 0") {
    return verify("compression", filter + " <{input.csv} | zstd >{output.zst}",
                  "--contract --decoder 'zstd -d {input.zst} -o {output.csv}' " + more);
  }
};

TEST_F(Contracts, AClusterFinderMayDifferButNotBeWorse) {
  EXPECT_THAT(judged(0, "clustering", awk("{ $8 += 1; $4 += NR % 2 } 1")),
              HasSubstr("keeps its contract"));
  for (const auto& [action, figure] :
       {std::pair("NR % 20", "efficiency"),
        {"1; NR % 10 == 0", "clones"},
        {"1; NR % 10 == 0 && $4 > 200 { $4 -= 160; print }", "fakes"},
        {"{ $4 += 16 } 1", "pad resolution"},
        {"{ $3 += 32 } 1", "time resolution"},
        {"NR % 4 == 0 { $8 = 0 } 1", "charge, qtot"},
        {"0", "efficiency"}}) {
    EXPECT_THAT(judged(1, "clustering", awk(action)),
                ContainsRegex(std::string("clusters, ") + figure + ": .* the limit is"));
  }
  judged(0, "clustering", awk("NR % 20"), "--margin efficiency=6%");
  EXPECT_THAT(judged(1, "clustering", awk("NR == 5 { $3 += 64000 } 1")),
              HasSubstr("lies where there is no digit"));
}

TEST_F(Contracts, ATrackerMayDifferButNotBeWorse) {
  const std::string first_cluster_off =
      awk("{ $22 = substr($22, index($22, \" \") + 1); $21 -= 1 } 1");
  judged(0, "tracking", first_cluster_off);
  output_of(1, verify("tracking", filtered("tracking", "sector-tracks", first_cluster_off)));
  for (const auto& [action, figure] :
       {std::pair("NR > 5", "efficiency"),
        {"1; 1", "clones"},
        {"{ $9 *= 1.05 } 1", "q/pT resolution"},
        {"NR == 1 { $9 = -$9 } 1", "q/pT outliers"},
        {"$21 > 80 { sub(/( [0-9]+)( [0-9]+)( [0-9]+)( [0-9]+)( [0-9]+)( [0-9]+)( [0-9]+)( "
         "[0-9]+)( [0-9]+)( [0-9]+)$/, \"\"); $21 -= 10 } 1",
         "coverage"}}) {
    EXPECT_THAT(judged(1, "tracking", awk(action)),
                HasSubstr(std::string("sector_tracks, ") + figure + ": "));
  }
  EXPECT_THAT(judged(1, "tracking", awk("NR == 2 { $5 = \"nan\" } 1")),
              HasSubstr("not finite, in y"));
  EXPECT_THAT(judged(1, "tracking", awk("NR == 1 { $1 += 1 } 1")), HasSubstr("leaves its sector"));
}

TEST_F(Contracts, ATrackerNeedsToGiveOnlyItsTracksClusters) {
  const std::string program =
      filtered("tracking,merging", "tracks", "cat") + " && cut -d, -f33 {output.csv} >only && ";
  EXPECT_THAT(succeed(verify("tracking,merging", program + "cp only {output.csv}", "--contract")),
              HasSubstr("q_over_pt is not written"));
  EXPECT_THAT(output_of(1, verify("tracking,merging",
                                  program + "{ cat only; seq -s ' ' 0 50 1500; } >{output.csv}",
                                  "--contract")),
              HasSubstr("tracks, fakes: "));
}

TEST_F(Contracts, WithoutTruthAFinderIsNotChecked) {
  succeed("driftlock convert frame.h5 -o d.csv; rm frame.h5; driftlock convert d.csv -o frame.h5");
  EXPECT_THAT(judged(3, "clustering", "cat"), HasSubstr("has no truth"));
}

TEST_F(Contracts, TheMarginsHoldForAllStandardFramesTogether) {
  // Each small frame could be this much worse by chance, but not all of them.
  EXPECT_THAT(
      output_of(1,
                "driftlock verify --contract --stage clustering --set nn.enabled=false --margin "
                "efficiency=0.1% "
                "--program './stage clustering clusters \"sed 0~700d\" {input.h5} {output.csv}'"),
      HasSubstr("in all frames together, stage clustering is worse"));
}

TEST_F(Contracts, ZstdPassesWithinItsBudget) {
  EXPECT_THAT(succeed(zstd("cat")), ContainsRegex("bits a cluster +[0-9.]+ +[0-9.]+ +200 "));
  EXPECT_THAT(output_of(1, zstd("cat", "--budget 40")), HasSubstr("the budget is 40"));
  EXPECT_THAT(output_of(1, zstd("cat", "")), HasSubstr("compression, bits a cluster: "));
}

TEST_F(Contracts, ACompressorThatLosesChangesOrInventsAClusterFailsNamingIt) {
  EXPECT_THAT(output_of(1, zstd("sed 101d")),
              ContainsRegex("cluster 99 \\(sector .*\\) does not come back; 1 in all"));
  EXPECT_THAT(output_of(1, zstd("sed 101p")), HasSubstr("a cluster that did not go in comes back"));
  EXPECT_THAT(output_of(1, zstd("awk -F, -v OFS=, 'NR == 101 { $8 *= 2 } 1'")),
              ContainsRegex("cluster 99 .* comes back with qtot"));
  // The default settings let charges be rounded, and lossless ones do not.
  const std::string rounding = "awk -F, -v OFS=, 'NR > 1 && $8 > 31 { $8 -= $8 % 2 } 1'";
  succeed(zstd(rounding));
  output_of(1, zstd(rounding, "--budget 200 --shrink 0 --set compress.modes=6"));
  const auto report = findings_of(zstd("sed 3d", "--budget 200"));
  EXPECT_LE(report["shrunk"]["to"], 30);
  EXPECT_THAT(output_of(1, report["shrunk"]["replay"]), HasSubstr("does not come back"));
}

TEST_F(Contracts, AReferenceThatIsAsBrokenExcusesNothing) {
  EXPECT_THAT(
      output_of(
          1, zstd("head -2", "--shrink 0 --reference 'head -2 {input.csv} | zstd >{output.zst}'")),
      HasSubstr("does not come back"));
  const std::string no_tracks = ": {input.h5}; echo clusters >{output.csv}";
  const std::string reference = "--reference '" + no_tracks + "'";
  EXPECT_THAT(output_of(3, verify("tracking", no_tracks, reference)),
              HasSubstr("--reference is empty"));
  EXPECT_THAT(judged(3, "tracking", "head -1", reference),
              HasSubstr("an efficiency could be measured on"));
}

TEST_F(Contracts, AModuleIsHeldToTheSameResultOnEverySchedule) {
  const std::string command =
      "driftlock verify frame.h5 --backend $EXAMPLES/foreign.so --stage tracking --shrink 0";
  output_of(1, command);
  succeed(command + " --contract");
  EXPECT_THAT(output_of(1, "DRIFTLOCK_TEST_MISBEHAVIOUR=schedule " + command + " --contract"),
              AllOf(HasSubstr("depends on the schedule"), HasSubstr("field chi2"),
                    HasSubstr("schedule 2")));
}

TEST_F(Contracts, AModulesCodecHasNothingButItsBytes) {
  const std::string command =
      "driftlock verify frame.h5 --backend $EXAMPLES/foreign.so --contract --shrink 0 --budget ";
  succeed(command + "140");
  output_of(1, command + "120");
  EXPECT_THAT(output_of(1, "DRIFTLOCK_TEST_MISBEHAVIOUR=remember " + command + "140"),
              HasSubstr("does not come back"));
}

}  // namespace
}  // namespace driftlock::test
