// A detector goes with its frame through every file, and what contradicts it is refused.

#include "src/testing/program.hpp"

namespace driftlock::test {
namespace {

const std::string own_sectors = " --set 'detector.sectorsPerSide=8;detector.driftLength=150' ";
const std::string own_detector = " --geometry $SOURCE/examples/rows.csv" + own_sectors;

TEST_F(Program, ADetectorPassesThroughFilesAndItsOwnTable) {
  succeed("driftlock simulate --tracks 3 -o frame.h5" + own_detector);
  EXPECT_EQ(report_of("driftlock info frame.h5")["detector"]["sectors"], 16);
  EXPECT_THAT(succeed("driftlock info frame.h5"), HasSubstr("detector.rows : a table of 60 rows"));
  succeed("driftlock export frame.h5 --table geometry -o back.csv");
  succeed("driftlock simulate --tracks 3 -o again.h5 --geometry back.csv" + own_sectors);
  succeed("driftlock simulate --from frame.h5 -o from.h5");
  succeed("cmp frame.h5 again.h5 && cmp frame.h5 from.h5");

  succeed("driftlock convert frame.h5 -o digits.csv && cp digits.csv bare.csv");
  const auto clusters = [&](const std::string& input) {
    succeed("driftlock reco --steps clustering -o out.h5 " + input);
    const auto report = report_of("driftlock info out.h5");
    EXPECT_EQ(report["detector"]["rows"], 60) << input;
    return report["products"]["clusters"];
  };
  const auto expected = clusters("frame.h5");
  EXPECT_GT(expected["records"], 0);
  EXPECT_EQ(clusters("digits.csv"), expected);
  EXPECT_EQ(clusters("bare.csv --conditions frame.h5"), expected);
  EXPECT_EQ(clusters("bare.csv --set run.lastTimeBin=0" + own_detector), expected);
}

TEST_F(Program, TablesKeepTheirDetectorInCompareAndQaAndAFileCanBeBenchmarked) {
  succeed("driftlock simulate --tracks 3 -o own.h5" + own_detector + R"(
      driftlock reco own.h5 -o own.r.h5
      for table in clusters tracks truth truth-hits; do
        driftlock export own.r.h5 --table $table -o $table.csv
      done
      cp clusters.csv bare.csv
      driftlock reco bare.csv --steps tracking -o long.h5 --geometry $SOURCE/examples/rows.csv \
        --set 'run.bz=-5;run.driftPerBin=0.5;run.lastTimeBin=0;detector.sectorsPerSide=8;detector.driftLength=300'
      driftlock export long.h5 --table clusters -o long.csv
      driftlock export long.h5 --table clusters -o long-table.h5
      driftlock compare bare.csv own.r.h5
      driftlock bench run own.h5 --backend cpu --rounds 1)");
  for (const std::string pair :
       {"long.csv own.r.h5", "clusters.csv long.csv", "long-table.h5 own.r.h5"})
    EXPECT_THAT(output_of(2, "driftlock compare " + pair), HasSubstr("300")) << pair;

  const std::string qa = "driftlock qa tracks.csv --truth truth.csv --truth-hits truth-hits.csv ";
  EXPECT_EQ(report_of(qa + "--clusters bare.csv" + own_detector)["tracks"]["efficiency"], 1);
  EXPECT_THAT(output_of(2, qa + "--clusters long.csv" + own_detector), HasSubstr("long.csv"));
  EXPECT_THAT(output_of(2, qa + "--clusters bare.csv --set fit.rounds=1"), HasSubstr("fit.rounds"));
}

TEST_F(Program, WhatContradictsADetectorOrNeedsAlicesIsRefused) {
  succeed("driftlock simulate --tracks 1 -o alice.h5");
  succeed("driftlock simulate --tracks 1 -o own.h5" + own_detector);
  folder_.write("far.csv", "sector,row,pad,time,adc\n0,0,0,5,9\n16,0,0,5,9\n");
  for (const auto& [command, cause] : std::vector<std::pair<std::string, std::string>>{
           {"reco own.h5 -o out.h5 --detector alice", "contradicts the frame"},
           {"reco own.h5 -o out.h5 --set detector.driftLength=151", "contradicts the frame"},
           {"reco alice.h5 -o out.h5" + own_detector, "contradicts the frame"},
           {"reco own.h5 -o out.h5 --conditions alice.h5", "it has ALICE's detector"},
           {"reco own.h5 -o out.h5 --set nn.enabled=true", "trained on ALICE's detector"},
           {"convert own.h5 -o out.raw", "raw pages follow the cabling"},
           {"convert own.h5 -o events/", "O2's dumps hold only"},
           {"convert far.csv -o out.h5" + own_detector, "far.csv, line 3"}}) {
    EXPECT_THAT(output_of(2, "driftlock " + command), HasSubstr(cause)) << command;
  }
}

TEST_F(Program, ABadTableOfRowsIsRefusedAtItsLine) {
  const auto fault = [&](const std::string& edit, const std::string& settings = own_sectors) {
    succeed("sed '" + edit + "' $SOURCE/examples/rows.csv >rows.csv");
    return output_of(2, "driftlock settings --geometry rows.csv" + settings);
  };
  EXPECT_THAT(fault("s/^2,0,42.4/2,0,41.5/"),
              AllOf(HasSubstr("rows.csv, line 4"), HasSubstr("overlaps")));
  EXPECT_THAT(fault("", ""),
              AllOf(HasSubstr("rows.csv, line 2"), HasSubstr("beyond their sector")));
  EXPECT_THAT(fault("s/^2,/1,/"), HasSubstr("line 4: row 1 is also on line 3"));
  EXPECT_THAT(fault("/^2,/d"), HasSubstr("row 2 is missing"));
  EXPECT_THAT(fault("s/^2,/152,/"), HasSubstr("line 4: row is 152"));
}

}  // namespace
}  // namespace driftlock::test
