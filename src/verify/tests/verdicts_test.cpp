// Status 0 means that everything asked for was checked, and held.

#include "src/testing/program.hpp"

namespace driftlock::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::Not;

class Verdicts : public Program {
 protected:
  void SetUp() override { succeed("driftlock simulate --preset gun --tracks 3 -o frame.h5"); }

  /// wrap.so, which passes each stage on to the reference but for $FAULT, and its own library.
  void build_wrapper() const {
    succeed(R"(cc -shared -fPIC -DDROPS=0 "$CASES"/wrapper/helper.c -o libhelper.so
      c++ -std=c++20 -shared -fPIC -I"$BUILD"/include -DCPU_SO="\"$BUILD/lib/driftlock/backends/cpu.so\"" \
        "$CASES"/wrapper/wrap.cpp -o wrap.so -L. -L"$BUILD"/lib -lhelper -ldriftlock -Wl,-rpath,"$PWD:$BUILD/lib")");
  }
};

TEST_F(Verdicts, WithNoOptionAMissingBarrierFailsAtBothItsLines) {
  const std::string output =
      output_of(1, R"(driftlock verify --backend "$EXAMPLES"/emu-no-barrier.so)");
  const std::string side =
      "  [a-z]+ by [^\n]*\n(    [^\n]*\n)*    [^\n]*peaks.cu:[0-9]+ in [^\n]*\n";
  EXPECT_THAT(output, ContainsRegex("race: [^\n]*no __syncthreads between\n" + side + side));
  EXPECT_THAT(output, AllOf(HasSubstr("emu-no-barrier.checked.so"), HasSubstr("Shrunk from")));
}

TEST_F(Verdicts, AModuleIsVerifiedAsItselfAndOnlyWithItsOwnTwin) {
  const std::string with_library = R"(LD_LIBRARY_PATH="$BUILD"/lib driftlock )";
  const std::string verify = with_library + "verify frame.h5 --backend ./m.so --shrink 0";
  succeed(R"(cp "$BUILD"/lib/driftlock/backends/emu.so m.so)");
  EXPECT_THAT(output_of(3, verify), HasSubstr("m.checked.so, is missing"));
  EXPECT_THAT(succeed(verify + " --unchecked"), HasSubstr("Left out: hazards, by --unchecked"));
  succeed(R"(cp "$BUILD"/lib/driftlock/backends/emu.checked.so m.checked.so)");
  EXPECT_THAT(report_of(verify)["runs"][0]["modules"], ElementsAre("./m.so", "./m.checked.so"));

  succeed(R"(cp "$EXAMPLES"/emu-fast-math.so m.so)");
  EXPECT_THAT(output_of(1, verify), AllOf(HasSubstr("is stale"), HasSubstr("results disagree")));
  EXPECT_THAT(output_of(3, with_library + "bench compare ./m.so ./m.so --input frame.h5"),
              HasSubstr("is stale"));
}

TEST_F(Verdicts, AHazardFailsRecoToo) {
  EXPECT_THAT(
      output_of(
          1, R"(driftlock reco frame.h5 -o a.h5 --backend "$EXAMPLES"/emu-no-barrier.checked.so)"),
      AllOf(HasSubstr(": race"), HasSubstr("peaks.cu")));
  EXPECT_THAT(folder_.names(), ElementsAre("frame.h5"));
}

TEST_F(Verdicts, NothingComparedIsNoPassEvenWhenQuiet) {
  folder_.write("digits.csv", "sector,row,pad,time,adc\n");
  folder_.write("clusters.csv",
                "sector,row,time_packed,pad_packed,sigma_time_packed,sigma_pad_packed,qmax,qtot,"
                "flags\n");
  for (const std::string command :
       {"verify digits.csv --backend emu", "compare clusters.csv clusters.csv",
        "check \"$CASES\"/programs/nolaunch.cu", "verify --frames 2 --shard 5/8"}) {
    EXPECT_THAT(output_of(3, "driftlock " + command + " --quiet --junit j.xml"),
                HasSubstr("NOT CHECKED: "));
    EXPECT_THAT(read_file(folder_ / "j.xml"), HasSubstr("<error ")) << command;
  }
}

TEST_F(Verdicts, TooLittleDeviceMemoryIsNoDisagreement) {
  EXPECT_THAT(output_of(3,
                        "driftlock verify --tracks 60 --backend emu --unchecked "
                        "--set processing.deviceMemory=1"),
              AllOf(HasSubstr("exceed processing.deviceMemory"), Not(HasSubstr("disagreement"))));
}

TEST_F(Verdicts, AnErrorReplacesTheReportOfAnEarlierRun) {
  const std::string verify = "driftlock verify frame.h5 --junit r.xml --backend ";
  succeed(verify + "cpu");
  output_of(3, verify + "cuda --set processing.device=1023");
  EXPECT_THAT(read_file(folder_ / "r.xml"), HasSubstr(R"(tests="1" failures="0" errors="1")"));
}

TEST_F(Verdicts, ACardWhoseDriverHasBrokenIsNotTakenForAbsent) {
  if (!std::filesystem::exists(build_path("lib/driftlock/backends/cuda.so")))
    GTEST_SKIP() << "CUDA was not built";
  const std::string verify = "driftlock verify frame.h5 --backend cpu --if-present cuda --quiet";
  succeed(verify);
  EXPECT_THAT(
      output_of(3, "echo | cc -shared -x c - -o libcuda.so.1; LD_LIBRARY_PATH=$PWD " + verify),
      HasSubstr("NOT CHECKED: cuda"));
}

TEST_F(Verdicts, AWrapperThatIgnoresOrDeclinesFailsAndItsLibraryIsPartOfACampaign) {
  build_wrapper();
  const std::string verify = " driftlock verify --backend ./wrap.so --shrink 0";
  succeed(verify);
  EXPECT_THAT(output_of(1, "FAULT=all" + verify),
              AllOf(ContainsRegex("unpacking +failed"), HasSubstr("stage clustering, peak_cells"),
                    ContainsRegex("tracking +differs"), ContainsRegex("merging +differs")));
  EXPECT_THAT(output_of(1, "FAULT=declines" + verify + " frame.h5"),
              ContainsRegex("clustering +differs"));
  EXPECT_THAT(output_of(1, "FAULT=extend" + verify +
                               " --preset pp --tracks 60 --set processing.sliceDigits=1"),
              ContainsRegex("tracking +differs"));

  const std::string campaign = verify + " --preset gun --tracks 3 --frames 2 -o campaign";
  succeed(campaign + R"(; cc -shared -fPIC -DDROPS=1 "$CASES"/wrapper/helper.c -o libhelper.so)");
  EXPECT_THAT(output_of(2, campaign), HasSubstr("differs in library libhelper.so"));
}

TEST_F(Verdicts, ACampaignChecksItsFilesAndRecordsAndNeedsAFolderToBeShared) {
  const std::string simulate = "driftlock simulate --tracks 3 --frames 6 -o frames";
  succeed(simulate + R"(; cd frames; cp frame-00002.json frame-00004.json
      head -c $(wc -c <frame-00001.h5) /dev/zero >zeros; mv zeros frame-00001.h5)");
  EXPECT_THAT(report_of(simulate)["done_now"], ElementsAre(1, 4));

  const std::string verify = "driftlock verify --preset gun --tracks 3 --backend cpu --frames 4";
  EXPECT_EQ(report_of("SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4 " + verify)["done_now"].size(), 4);
  succeed(verify + " -o reports; cp reports/frame-00000.json reports/frame-00003.json");
  EXPECT_THAT(report_of(verify + " -o reports")["done_now"], ElementsAre(3));
}

TEST_F(Verdicts, TheShippedToleranceCoversMergedTracks) {
  succeed(R"(zstd -dq "$CASES"/files/*.zst --output-dir-flat .)");
  EXPECT_THAT(output_of(1,
                        "driftlock compare tiny.r.h5 garbage_tracks.h5 "
                        "--tolerance \"$SOURCE\"/tolerances/fast-math.json"),
              ContainsRegex("merging +differs"));
}

TEST_F(Verdicts, AStageThatOnlyOneFileHasIsNotCheckedUnlessItIsLeftOut) {
  succeed(
      "driftlock reco frame.h5 -o a.h5; driftlock reco frame.h5 -o b.h5 --steps "
      "clustering,tracking");
  EXPECT_THAT(output_of(3, "driftlock compare a.h5 b.h5"), HasSubstr("merging: only in A"));
  EXPECT_THAT(succeed("driftlock compare a.h5 b.h5 --only clustering,tracking"),
              HasSubstr("Left out: "));
}

TEST_F(Verdicts, NanAgreesWithNothingUnderATolerance) {
  folder_.write("nan.csv", "y,z,q_over_pt\nnan,nan,nan\nnan,nan,nan\n");
  folder_.write("t.json", R"({"version": 1, "tracks": {"fields": {"y": {"absolute": 0.1}}}})");
  output_of(1, "driftlock compare nan.csv nan.csv --tolerance t.json");
}

TEST_F(Verdicts, ConditionsAreComparedToo) {
  folder_.write("digits.csv", "sector,row,pad,time,adc\n0,0,5,9,100\n");
  folder_.write("gains.csv", "sector,row,pad,gain\n0,0,5,0.5\n");
  succeed(
      R"(driftlock convert digits.csv -o a.h5; driftlock convert digits.csv -o b.h5 --set run.bz=5
      driftlock convert digits.csv -o c.h5 --calibration gains.csv; driftlock compare a.h5 a.h5)");
  EXPECT_THAT(output_of(1, "driftlock compare a.h5 b.h5"), HasSubstr("run.bz"));
  EXPECT_THAT(output_of(1, "driftlock compare a.h5 c.h5"), HasSubstr("gain_code"));
}

TEST_F(Verdicts, AFigureFromAnUnsoundValueMisses) {
  succeed(R"(zstd -dq "$CASES"/files/bad_one_nan.h5.zst -o nan.h5)");
  const auto report = findings_of("driftlock qa nan.h5 --require 'tracks.pulls.y.width<=1.2'");
  EXPECT_TRUE(report["requirements"][0]["value"].is_null());
}

TEST_F(Verdicts, AReversedFieldMissesTheResolution) {
  const std::string qa = "driftlock qa t.h5 --require 'tracks.q_over_pt_half_width<=0.1'";
  succeed("driftlock simulate --tracks 30 -o f.h5; driftlock reco f.h5 -o t.h5; " + qa);
  output_of(1, "driftlock reco f.h5 -o t.h5 --set run.bz=5.00668; " + qa + " --truth f.h5");
}

}  // namespace
}  // namespace driftlock::test
