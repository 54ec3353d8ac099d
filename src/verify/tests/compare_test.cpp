// `compare` on other programs' tables.

#include "src/testing/program.hpp"

namespace driftlock::test {
namespace {

class Compare : public Program {
 protected:
  /// Leaves ours.h5, and its tables as another program would write them: each backwards.
  void SetUp() override {
    succeed(R"sh(
      driftlock simulate --tracks 12 -o frame.h5
      driftlock reco frame.h5 -o ours.h5
      driftlock export ours.h5 --table clusters -o - | { read -r head; echo "$head"; tac; } >clusters.csv
      last=$(($(wc -l <clusters.csv) - 2))
      for table in tracks sector-tracks; do
        driftlock export ours.h5 --table $table -o - | { read -r head; echo "$head"; tac; } |
          awk -F, -v OFS=, -v last=$last 'NR == 1 { for (c = 1; c <= NF; ++c) list[c] = $c ~ /^(rejected_)?clusters$/ }
            NR > 1 { for (c = 1; c <= NF; ++c) if (list[c]) { n = split($c, id, " "); $c = ""; while (n) $c = $c " " last - id[n--] } } 1' >$table.csv
      done)sh");
  }

  static nlohmann::json stage(const nlohmann::json& report, const std::string& name) {
    for (const nlohmann::json& each : report["stages"]) {
      if (each["stage"] == name) return each;
    }
    return {};
  }
};

TEST_F(Compare, TablesInAnotherOrderAreIdentical) {
  for (const auto& [table, name] :
       {std::pair("tracks", "merging"), {"sector-tracks", "tracking"}}) {
    const auto report = report_of(
        std::string("driftlock compare ours.h5 --clusters-b clusters.csv ") + table + ".csv");
    EXPECT_EQ(stage(report, "clustering")["verdict"], "identical");
    EXPECT_EQ(stage(report, name)["verdict"], "identical");
    EXPECT_GE(stage(report, name)["records"], 12);
  }
  // Without their table, its indices are taken for canonical ones, which these are not.
  EXPECT_EQ(findings_of("driftlock compare ours.h5 tracks.csv")["verdict"], "differs");
  succeed(
      "driftlock export ours.h5 --table tracks -o plain.csv; driftlock compare plain.csv "
      "tracks.csv --clusters-b clusters.csv");
}

TEST_F(Compare, TheKindOfTracksCanBeToldAndSkippedColumnsAreNeverQuiet) {
  succeed("cut -d, -f 1,5-10 tracks.csv | sed 1s/dz_ds/tgl/ >few.csv");
  EXPECT_THAT(shell("driftlock compare ours.h5 few.csv").output, HasSubstr("--table tracks"));
  EXPECT_THAT(succeed("driftlock compare ours.h5 few.csv --table tracks --quiet"),
              HasSubstr("unknown in B: tgl"));
}

TEST_F(Compare, AMissingRecordIsOneDifferenceAndIsNamedByItsOwnRow) {
  succeed("sed 7d clusters.csv >fewer.csv");
  for (const char* sides : {"clusters.csv fewer.csv", "fewer.csv clusters.csv"}) {
    const auto table =
        stage(findings_of(std::string("driftlock compare ") + sides), "clustering")["tables"][0];
    EXPECT_EQ(table["differing"], 1);
    EXPECT_EQ(table["first"]["record"], 5);
  }
}

TEST_F(Compare, AToleranceAppliesToTheColumnsThatBothHaveAndTheOthersAreListed) {
  folder_.write("a.csv", "q_over_pt,y,chi2,clusters\n1,0,3,4 5\n2,7,3,1 2\n");
  folder_.write("b.csv", "Clusters;Y;mass;Q over pT\n2 1;7;0;2,01\n4 5;-0;0;1\n");
  folder_.write("t.json",
                R"({"version": 1, "tracks": {"fields": {"q_over_pt": {"relative": 0.01}}}})");
  EXPECT_THAT(succeed("driftlock compare a.csv b.csv --tolerance t.json"),
              AllOf(HasSubstr("unknown in B: mass"), HasSubstr("only in A: chi2"),
                    HasSubstr("within the tolerance")));
  EXPECT_THAT(shell("driftlock compare a.csv b.csv").output,
              HasSubstr("record 1, field q_over_pt"));
  EXPECT_THAT(shell("sed s/2,01/2/ b.csv >c.csv; driftlock compare a.csv c.csv").output,
              HasSubstr("record 0, field y"));
  EXPECT_EQ(shell("sed s/2,01/2,1/ b.csv >c.csv; driftlock compare a.csv c.csv --tolerance t.json")
                .status,
            1);
}

TEST_F(Compare, OurOwnMergedTracksTakeAToleranceToo) {
  succeed("driftlock reco frame.h5 -o other.h5 --set dedx.high=78");
  std::string fields;
  for (const char* kind : {"total", "peak"}) {
    for (const char* chamber : {"", "_0", "_1", "_2", "_3"})
      fields += std::string(fields.empty() ? "" : ",") + "\"dedx_" + kind + chamber +
                R"(": {"relative": 0.2})";
  }
  folder_.write("t.json", R"({"version": 1, "tracks": {"fields": {)" + fields + "}}}");
  EXPECT_EQ(findings_of("driftlock compare ours.h5 other.h5")["verdict"], "differs");
  EXPECT_EQ(report_of("driftlock compare ours.h5 other.h5 --tolerance t.json")["verdict"],
            "within tolerance");
}

TEST_F(Compare, PlainHdf5ColumnsAreRead) {
  succeed(R"sh(
    for column in 1:sector 2:row 3:time_packed 4:pad_packed 8:qtot 9:colour; do
      tail -n +2 clusters.csv | cut -d, -f "${column%:*}" >values
      printf 'PATH clusters/%s\nINPUT-CLASS TEXTIN\nRANK 1\nDIMENSION-SIZES %s\nOUTPUT-CLASS IN\nOUTPUT-SIZE 32\n' \
        "${column#*:}" "$(wc -l <values)" >layout
      h5import values -c layout -o theirs.h5
    done
    h5copy -i ours.h5 -o theirs_tracks.h5 -s tracks -d tracks)sh");
  EXPECT_THAT(succeed("driftlock compare ours.h5 theirs.h5"),
              AllOf(HasSubstr("unknown in B: clusters/colour"),
                    HasSubstr("only in A: sigma_time_packed"), HasSubstr("bit-identical")));
  EXPECT_EQ(
      stage(report_of("driftlock compare theirs_tracks.h5 tracks.csv --clusters-b clusters.csv"),
            "merging")["verdict"],
      "identical");
}

TEST_F(Compare, WhatCannotBeComparedIsRefused) {
  folder_.write("far.csv", "q_over_pt,clusters\n1,999999\n");
  folder_.write("bad.csv", "q_over_pt,clusters\n1,3\n2,x\n");
  for (const auto& [arguments, cause] :
       {std::pair("ours.h5 far.csv", "record 0 of B names cluster 999999"),
        {"ours.h5 bad.csv", "bad.csv, line 3: 'x' is not"},
        {"ours.h5 ours.h5 --clusters-a clusters.csv", "only tracks"},
        {"ours.h5 tracks.csv --clusters-b far.csv", "far.csv holds no clusters"}}) {
    const Outcome outcome = shell(std::string("driftlock compare ") + arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.output, HasSubstr(cause));
  }
  EXPECT_THAT(output_of(3, "driftlock compare clusters.csv tracks.csv"), HasSubstr("in common"));
}

}  // namespace
}  // namespace driftlock::test
