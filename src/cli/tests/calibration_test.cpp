// What the simulator spoils, the reconstruction must undo.

#include "src/testing/program.hpp"

namespace driftlock::test {
namespace {

const std::string imperfect = " --set 'sim.distortion=1;sim.deadPads=0.02;sim.gainSpread=0.12'";

TEST_F(Program, CalibrationCostsTheBenchmarkFrameLessThanHalfAPointOfEfficiency) {
  const auto scores = [&](const std::string& how) {
    succeed("driftlock simulate --preset benchmark -o frame.h5" + how +
            "; driftlock reco frame.h5 -o out.h5 --steps clustering,tracking,merging");
    return report_of("driftlock qa out.h5")["tracks"];
  };
  const double perfect = scores("")["efficiency"];
  const auto calibrated = scores(imperfect);
  EXPECT_GT(calibrated["efficiency"], perfect - 0.005);
  EXPECT_LT(calibrated["q_over_pt_half_width"], 0.004);
  EXPECT_LT(calibrated["pulls"]["y"]["width"], 1.5);

  folder_.write("none.csv", "sector,x_node,y_node,drift_node,dx,dy,dz\n");
  succeed("driftlock reco out.h5 -o raw.h5 --steps merging --distortion none.csv");
  const auto raw = report_of("driftlock qa raw.h5")["tracks"];
  EXPECT_GT(raw["q_over_pt_half_width"], 0.01);
  EXPECT_GT(raw["pulls"]["y"]["rms"], 3);
}

TEST_F(Program, ACalibrationPassesThroughFilesUnchanged) {
  folder_.write("run.ini", "[run]\nlastTimeBin=0\nmaterial=0\ndriftPerBin=0.5\ntimeOrigin=7\n");
  succeed("driftlock simulate --tracks 40 --config run.ini -o frame.h5" + imperfect + R"(
      driftlock reco frame.h5 -o direct.h5
      for table in digits calibration distortion; do driftlock export frame.h5 --table $table -o $table.csv; done
      files='--config run.ini --calibration calibration.csv --distortion distortion.csv'
      driftlock reco digits.csv -o again.h5 $files
      driftlock compare direct.h5 again.h5
      driftlock verify digits.csv $files --backend emu --schedules 1
      driftlock simulate --tracks 40 -o given.h5 $files
      driftlock compare frame.h5 given.h5
      driftlock reco digits.csv -o nominal.h5 $files --set 'run.driftPerBin=0.515;run.timeOrigin=1')");
  EXPECT_THAT(succeed("driftlock info direct.h5"),
              AllOf(HasSubstr("pad calibration"), HasSubstr("distortion map")));
  EXPECT_LT(report_of("driftlock qa direct.h5")["tracks"]["pulls"]["z"]["rms"], 2);
  EXPECT_GT(report_of("driftlock qa nominal.h5 --truth frame.h5")["tracks"]["pulls"]["z"]["rms"],
            10);
}

TEST_F(Program, OtherDeadPadsThanThoseOfKeptTracksAreRefused) {
  succeed("driftlock simulate --tracks 5 -o frame.h5" + imperfect + R"(
      driftlock reco frame.h5 -o out.h5
      driftlock export frame.h5 --table calibration -o pads.csv
      sed 's/,1$/,0/' pads.csv > alive.csv
      driftlock reco out.h5 -o redone.h5 --steps tracking --calibration alive.csv)");
  const Outcome outcome =
      shell("driftlock reco out.h5 -o bad.h5 --steps compression --calibration alive.csv");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.output, HasSubstr("out.h5 holds tracks made with other dead pads"));
}

TEST_F(Program, AWrongFieldShowsOnlyInTheMomentum) {
  succeed(R"(driftlock simulate --tracks 40 -o frame.h5 --set run.bz=-5
             driftlock reco frame.h5 -o out.h5 --set run.bz=5)");
  const auto pulls = report_of("driftlock qa out.h5 --truth frame.h5")["tracks"]["pulls"];
  EXPECT_LT(pulls["y"]["rms"], 2);
  EXPECT_LT(pulls["q_over_pt"]["mean"], -100);
}

TEST_F(Program, ABadDistortionMapIsRefusedWithItsPlace) {
  succeed("driftlock simulate --tracks 5 -o frame.h5" + imperfect +
          "; driftlock reco frame.h5 -o out.h5");
  const std::string header = "sector,x_node,y_node,drift_node,dx,dy,dz\n";
  const std::string first = "0,0,0,0,1,1,1\n";
  for (const auto& [lines, message] : std::vector<std::pair<std::string, std::string>>{
           {first, "map.csv: sector 0, x_node 0, y_node 0, drift_node 1 is missing"},
           {first + first, "map.csv, line 3: the node is listed twice"},
           {"0,17,0,0,1,1,1\n", "map.csv, line 2: x_node"},
           {"0,0,0,0,1,nan,1\n", "map.csv, line 2: 'nan' is not a shift of at most 20 cm"},
           {"", "out.h5 holds tracks made with another distortion map"}}) {
    folder_.write("map.csv", header + lines);
    const Outcome outcome =
        shell("driftlock reco out.h5 -o bad.h5 --steps compression --distortion map.csv");
    EXPECT_EQ(outcome.status, 2) << lines;
    EXPECT_THAT(outcome.output, HasSubstr(message));
  }
}

}  // namespace
}  // namespace driftlock::test
