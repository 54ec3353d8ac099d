// Campaigns, with the launchers' variables set by hand. ci/slurm-campaign runs one under Slurm.

#include "src/testing/program.hpp"

namespace driftlock::test {
namespace {

const std::string simulate_six = "driftlock simulate --tracks 3 --frames 6 ";
const std::string verify_three =
    "driftlock verify --preset gun --tracks 20 --frames 3 --unchecked --shrink 0 --set "
    "processing.warpSize=32 ";

TEST_F(Program, ShardsGiveWhatOneProcessGivesAndARerunDoesOnlyWhatIsMissing) {
  succeed(simulate_six + "-o whole; " + simulate_six + "-o parts --shard 2/3 & " + simulate_six +
          "-o parts --shard 0/3; wait $!");
  EXPECT_THAT(nlohmann::json::parse(read_file(folder_ / "parts/manifest.json"))["missing"],
              ElementsAre(1, 4));
  succeed("rm parts/frame-00000.h5; truncate -s 100 parts/frame-00005.h5");
  const auto rerun = report_of(simulate_six + "-o parts");
  EXPECT_THAT(rerun["done_now"], ElementsAre(0, 1, 4, 5));
  succeed(
      "diff -r whole parts; driftlock simulate --tracks 3 --set sim.frame=4 -o alone.h5; cmp "
      "alone.h5 parts/frame-00004.h5");
  EXPECT_EQ(rerun["frames"][4]["hashes"]["digits"],
            report_of("driftlock info alone.h5")["products"]["digits"]["hash"]);
  EXPECT_NE(rerun["frames"][4]["hashes"], rerun["frames"][3]["hashes"]);

  // Frames beyond those that are asked for count too.
  EXPECT_EQ(report_of("driftlock simulate --tracks 3 --frames 2 -o parts")["frames"].size(), 6);
  const Outcome other =
      shell("rm parts/frame-00000.*; driftlock simulate --tracks 3 --frames 1 -o parts --seed 2");
  EXPECT_EQ(other.status, 2);
  EXPECT_THAT(other.output, HasSubstr("another campaign, which differs in sim.seed"));
}

TEST_F(Program, TheShardComesFromSlurmOrAnMpiLauncher) {
  int run = 0;
  const auto frames_under = [&](const std::string& variables, const std::string& option = "") {
    return report_of(variables + " " + simulate_six + option + " -o run" +
                     std::to_string(++run))["done_now"];
  };
  const std::string array =
      "SLURM_ARRAY_TASK_ID=3 SLURM_ARRAY_TASK_MIN=1 SLURM_ARRAY_TASK_MAX=3 SLURM_ARRAY_TASK_COUNT=";
  EXPECT_THAT(frames_under(array + "3 SLURM_PROCID=0 SLURM_NTASKS=4"), ElementsAre(2, 5));
  EXPECT_THAT(frames_under(array + "2 SLURM_ARRAY_TASK_STEP=2"), ElementsAre(1, 3, 5));
  EXPECT_THAT(frames_under(array + "3 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2"), ElementsAre(4));
  EXPECT_THAT(frames_under("OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=4"), ElementsAre(1, 5));
  EXPECT_THAT(frames_under("PMI_RANK=3 PMI_SIZE=4"), ElementsAre(3));
  EXPECT_THAT(frames_under("PMI_RANK=3 PMI_SIZE=4", "--shard 0/5"), ElementsAre(0, 5));
  EXPECT_THAT(shell(array + "4 " + simulate_six + "-o bad").output, HasSubstr("not evenly spaced"));
  EXPECT_THAT(shell(simulate_six + "-o bad --shard 3/3").output, HasSubstr("the first is 0/n"));
  EXPECT_THAT(shell("driftlock simulate -o bad --shard 0/3").output,
              HasSubstr("--shard needs --frames"));
}

TEST_F(Program, TheShardsReportsMergeAndAnIncompleteCampaignIsNotPassed) {
  const std::string on_emu = verify_three + "--backend emu -o reports ";
  EXPECT_EQ(report_of(on_emu + "--shard 1/2")["verdict"], "incomplete");
  EXPECT_EQ(report_of(on_emu + "--shard 0/2")["verdict"], "passed");
  const auto merged = report_of(on_emu + "--junit all.xml");
  EXPECT_TRUE(merged["done_now"].empty());
  EXPECT_EQ(merged["reports"]["frame-00002"]["runs"][0]["verdict"], "identical");
  EXPECT_THAT(read_file(folder_ / "all.xml"),
              AllOf(HasSubstr("frame-00000, emu"), HasSubstr("frame-00001, emu")));
}

TEST_F(Program, AFindingOutlastsARerunAndARebuiltModuleIsAnotherCampaign) {
  const std::string on_mine =
      verify_three + "--backend \"$BUILD/lib/driftlock/examples/emu-fast-math.so\" -o reports";
  const auto first = findings_of(on_mine);
  const auto again = findings_of(on_mine);
  EXPECT_EQ(again["verdict"], "failed");
  EXPECT_TRUE(again["done_now"].empty());
  const std::string replay = again["reports"]["frame-00001"]["runs"][0]["replay"];
  EXPECT_EQ(findings_of(replay)["runs"][0]["isolated"],
            first["reports"]["frame-00001"]["runs"][0]["isolated"]);

  succeed("cp \"$BUILD/lib/driftlock/backends/cpu.so\" mine.so; " + verify_three +
          "--backend ./mine.so -o own; echo >> mine.so");
  EXPECT_THAT(shell(verify_three + "--backend ./mine.so -o own").output,
              HasSubstr("differs in back end mine.so"));
}

}  // namespace
}  // namespace driftlock::test
