// Any program as a stage.

#include "src/verify/tests/outside_program.hpp"

namespace driftlock::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::Not;

const std::string reco_steps = "driftlock reco {input.h5} -o {output.h5} --steps ";

TEST_F(OutsideProgram, OurOwnCommandPassesAsEachStageAndRunsOnceAFrame) {
  const std::string decompress =
      "driftlock decompress {input.h5} -o {output.h5} --config {settings.ini}";
  for (const auto& [stage, program] :
       {std::pair("clustering", reco_steps + "clustering"),
        {"tracking", reco_steps + "tracking"},
        {"sector-output", reco_steps + "tracking"},
        {"merging", reco_steps + "merging"},
        {"compression", reco_steps + "compression"},
        {"compression,encoding", reco_steps + "compression"},
        {"clustering,tracking,merging", reco_steps + "clustering,tracking,merging"},
        {"encoding", "driftlock reco {input.h5} -o {output.h5} --stage encoding"},
        {"decoding", "driftlock reco {input.h5} -o {output.h5} --stage decoding"},
        {"decompression", decompress},
        {"decoding,decompression", decompress}}) {
    EXPECT_THAT(succeed("rm -f runs; " + verify(stage, "echo >>runs; " + program)),
                HasSubstr("is bit-identical"))
        << stage;
    EXPECT_EQ(read_file(folder_ / "runs"), "\n") << stage;
  }
}

TEST_F(OutsideProgram, EachFormatCarriesTheStagesSettingsAndTheCalibration) {
  for (const std::string input : {"{input.h5}", "{input.csv}"}) {
    succeed(
        "driftlock verify --only other-cuts --stage clustering --set cluster.labels=true --program "
        "'driftlock reco " +
        input + " -o {output.h5} --steps clustering'");
  }
  succeed(
      "driftlock verify --only pages-3 --stage unpacking --program 'driftlock convert {input.raw} "
      "-o {output.csv}'");
  succeed(verify("clustering",
                 "driftlock reco {input.dump} -o c.h5 --steps clustering && driftlock convert c.h5 "
                 "-o {output.dump}"));
  succeed(verify("clustering",
                 "cp {settings.json} s.json; cp {input.h5} given.h5; " + reco_steps + "clustering",
                 "--set cluster.timeShift=-0.5 --contract"));
  EXPECT_EQ(nlohmann::json::parse(read_file(folder_ / "s.json"))["cluster"]["timeShift"], -0.5);
  EXPECT_THAT(succeed("h5ls -r given.h5"),
              AllOf(HasSubstr("/digits/adc"), Not(ContainsRegex("truth|labels|clusters"))));
}

TEST_F(OutsideProgram, GetsFilesThatAreNotCompressed) {
  succeed(verify("clustering", "cp {input.h5} given.h5; " + reco_steps + "clustering"));
  EXPECT_THAT(succeed("h5dump -p -H given.h5"),
              AllOf(HasSubstr("FLETCHER32"), Not(HasSubstr("DEFLATE"))));
}

TEST_F(OutsideProgram, AChangedCutFailsAndShrinksToAFewDigits) {
  const auto report = findings_of(
      verify("clustering", reco_steps + "clustering --set cluster.peakCut=9", "--fixtures small"));
  EXPECT_EQ(report["verdict"], "differs");
  EXPECT_LE(report["shrunk"]["to"], 30);
  EXPECT_EQ(report["shrunk"]["fixture"], "small/program-clustering-1.h5");
  EXPECT_THAT(output_of(1, report["shrunk"]["replay"]),
              HasSubstr("stage clustering, clusters record 0"));
}

TEST_F(OutsideProgram, RecordsMayComeInAnyOrderAndOneWrongValueStillShows) {
  succeed(verify("clustering", filtered("clustering", "clusters", "tac")));
  succeed(verify("tracking", filtered("tracking", "sector-tracks", "tac")));
  EXPECT_THAT(output_of(1, verify("tracking", filtered("tracking", "sector-tracks",
                                                       "tac | " + awk("NR == 3 { $5 += 1 } 1")))),
              AllOf(HasSubstr("field y"), HasSubstr("1 of ")));
  const std::string one_more = filtered("clustering", "clusters", awk("{ $8 += 1 } 1"));
  EXPECT_THAT(output_of(1, verify("clustering", one_more)), HasSubstr("field qtot"));
  folder_.write("t.json", R"({"version": 1, "clusters": {"fields": {"qtot": {"absolute": 1}}}})");
  EXPECT_THAT(succeed(verify("clustering", one_more, "--tolerance t.json")),
              HasSubstr("within the tolerance"));
}

TEST_F(OutsideProgram, AMissingColumnIsNotChecked) {
  const std::string no_flags =
      filtered("clustering", "clusters", "cat") + " && sed -i s/flags/flag/ {output.csv}";
  EXPECT_THAT(output_of(3, verify("clustering", no_flags)),
              HasSubstr("does not write: clusters/flags"));
  succeed(verify("clustering", no_flags, "--may-decline"));
  EXPECT_THAT(output_of(3, verify("merging", filtered("merging", "tracks", "cat"))),
              HasSubstr("attachment/claim"));
}

TEST_F(OutsideProgram, EachWayOfGivingNoResultIsAFindingWithTheEndOfTheOutput) {
  for (const auto& [action, words] :
       {std::pair("kill -SEGV $$", "crashed (Segmentation fault)"),
        {"sh -c 'kill -ABRT $$'; exit", "crashed (Aborted)"},
        {"exit 9", "exited with status 9"},
        {"sleep 60", "did not finish in 1 s"},
        {"true", "wrote nothing to {output.h5}"},
        {"echo rubbish >{output.h5}", "wrote a malformed result: {output.h5}"},
        {"driftlock reco {input.h5} -o {output.h5} -q; driftlock export {output.h5} --table "
         "clusters -o {clusters.csv} -q",
         "wrote the clusters to two files"},
        {"cp {input.h5} {output.h5}", "wrote no clusters to {output.h5}"}}) {
    EXPECT_THAT(
        output_of(1,
                  verify("clustering", std::string(": {input.h5} {output.h5}; seq 1000; ") + action,
                         "--timeout 1 --shrink 0")),
        AllOf(HasSubstr(words), HasSubstr("    999\n    1000\n"), Not(HasSubstr("\n    900\n"))));
  }
  EXPECT_THAT(output_of(1, verify("clustering", filtered("clustering", "clusters",
                                                         awk("NR == 2 { $1 = 36 } 1")))),
              HasSubstr("clusters record 1: sector has the value 36"));
}

TEST_F(OutsideProgram, OneThatCannotStartOrDeclinesIsNotChecked) {
  EXPECT_THAT(output_of(3, verify("clustering", "./nowhere {input.h5} {output.h5}")),
              HasSubstr("cannot be started"));
  output_of(3, verify("clustering", "./frame.h5 {input.h5} {output.h5}"));
  const std::string declines = "echo >>runs; echo no gains here; exit 77 {input.h5} {output.h5}";
  EXPECT_THAT(output_of(3, verify("clustering", declines, "--may-decline")),
              HasSubstr("declined: no gains here"));
  EXPECT_EQ(read_file(folder_ / "runs"), "\n");
}

TEST_F(OutsideProgram, FileNamesStayTextInAnyQuotes) {
  folder_.write(
      "run.sh",
      verify("clustering",
             R"(sh -c "driftlock reco '{input.h5}' -o \"{output.h5}\" --steps clustering")"));
  succeed(
      R"sh(odd='a b"$(touch oops)'\''; `touch oops`'; mkdir "$odd"; TMPDIR="$PWD/$odd" sh run.sh; rmdir "$odd"; ! test -e oops)sh");
}

TEST_F(OutsideProgram, AnotherProgramCanBeTheReference) {
  const std::string other = reco_steps + "clustering --set cluster.peakCut=9";
  const std::string reference = "--shrink 0 --reference '" + other + "'";
  succeed(verify("clustering", other + " --backend emu", reference));
  output_of(1, verify("clustering", reco_steps + "clustering", reference));
  output_of(1, "driftlock verify frame.h5 --backend cpu --stage clustering " + reference);
  EXPECT_THAT(
      output_of(3, verify("clustering", other, "--reference 'false {input.h5} {output.h5}'")),
      HasSubstr("--reference: the program exited with status 1"));
}

TEST_F(OutsideProgram, ACampaignDoesNotTakeOneBuildForAnother) {
  const std::string campaign =
      "driftlock verify --preset gun --tracks 3 --frames 2 -o c --stage clustering --program "
      "'./stage clustering clusters cat {input.h5} {output.csv}'";
  succeed(campaign + "; " + campaign);
  EXPECT_THAT(output_of(2, "echo >>stage; " + campaign), HasSubstr("the file stage of --program"));
}

TEST_F(OutsideProgram, ABadRequestIsRefusedBeforeAnythingRuns) {
  const std::string good = "touch ran {input.h5} {output.h5}";
  for (const auto& [command, words] :
       {std::pair(verify("clusterin", good), "expected one of"),
        {verify("clustering,merging", good), "cannot be run as one"},
        {verify("clustering", "touch ran {input.h5}"),
         "no placeholder for the file that it writes"},
        {verify("clustering", "touch ran {input.txt} {output.h5}"), "expected {input.h5} or"},
        {verify("clustering", "touch ran {input.h5} {ouput.h5}"), "{ouput.h5} names no file"},
        {verify("tracking", "touch ran {input.h5} {output.dump}"), "does not suit this stage"},
        {verify("clustering", good + " \""), "the shell cannot read it"},
        {verify("clustering", good, "--backend emu"), "takes the place of --backend"},
        {verify("clustering", good, "--margin fakes=2%"), "need --contract"},
        {verify("clustering", good, "--contract --margin fakes=2"), "lets anything pass"},
        {verify("clustering", good, "--contract --margin fake=2%"), "NAME is one of"},
        {verify("clustering", good, "--contract --margin bits=2%"), "no such figure"},
        {verify("clustering", good, "--set link.window=2"), "would have no effect"},
        {"driftlock verify --program '" + good + "'", "needs --stage"}}) {
    EXPECT_THAT(output_of(2, command), HasSubstr(words));
  }
  succeed("! test -e ran");
}

TEST_F(OutsideProgram, OnTheVirtualDeviceHazardsAndResultsAreJudgedTogether) {
  if (shell("command -v nvcc").status != 0) GTEST_SKIP() << "nvcc was not found";
  folder_.write("count.cu", R"(__global__ void count(int* total, bool is_atomic) {
      if (is_atomic) atomicAdd(total, 1);
      else *total += 1;
    }
    int main(int words, char**) {
      int* total;
      cudaMalloc(&total, 4);
      cudaMemset(total, 0, 4);
      count<<<2, 32>>>(total, words > 1);
      return cudaDeviceSynchronize();
    })");
  succeed(
      R"sh(eval "$(driftlock check --environment)"; nvcc -arch=compute_80 count.cu -o count)sh");
  const std::string rest = reco_steps + "clustering", options = "--virtual-device --shrink 0";
  EXPECT_THAT(succeed(verify("clustering", "./count right && " + rest, options)),
              ContainsRegex("hazards +none"));
  EXPECT_THAT(output_of(1, verify("clustering", "./count && " + rest, options)),
              AllOf(HasSubstr("count.cu:3: race"), ContainsRegex("clustering +identical")));
  EXPECT_THAT(output_of(3, verify("clustering", rest, options)), HasSubstr("launched no kernel"));
}

}  // namespace
}  // namespace driftlock::test
