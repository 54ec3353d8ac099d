// The check command, on source. The single hazards are tested in hazards_test.cpp.

#include "src/testing/program.hpp"

namespace driftlock::test {
namespace {

using ::testing::Not;

class Check : public Program {
 protected:
  void SetUp() override {
    succeed(
        R"(cp "$SOURCE"/examples/broken_reduction.cu "$SOURCE"/src/checker/tests/programs/* .)");
  }

  Outcome check_source(const std::string& source, const std::string& options = "") {
    folder_.write("main.cu", source);
    return shell("driftlock check main.cu --engine emu " + options);
  }
};

TEST_F(Check, AReportHasBothLinesTheThreadsTheBufferAndACommandThatRepeatsIt) {
  const auto report = findings_of("driftlock check broken_reduction.cu --seed 3 --engine emu");
  ASSERT_EQ(report["findings"].size(), 1);
  const auto& race = report["findings"][0];
  EXPECT_THAT(race["suppression"].get<std::string>(),
              ::testing::MatchesRegex(
                  "race broken_reduction.cu:18@[0-9a-f]{6} broken_reduction.cu:19@[0-9a-f]{6}"));
  EXPECT_THAT(race["sides"][1]["agent"].get<std::string>(),
              ::testing::ContainsRegex("^thread [0-9]+ of block [0-7]"));
  EXPECT_EQ(race["buffer"], "sums");
  EXPECT_LT(race["offset"], 512);
  EXPECT_GT(race["count"], 100);
  EXPECT_EQ(findings_of(race["replay"])["findings"][0], race);
  EXPECT_THAT(
      succeed("driftlock check broken_reduction.cu -DFIXED"),
      AllOf(HasSubstr("ones is 1024"), HasSubstr("seed 4, warps of 32"), Not(HasSubstr("of 64"))));
}

TEST_F(Check, ASuppressionSilencesOneFindingOnly) {
  folder_.write("known",
                "# Known\r\nRACE  broken_reduction.cu:19\t./broken_reduction.cu:18  # "
                "lockstep\r\nrace reduction.cu:1\r\n");
  const std::string check =
      "driftlock check broken_reduction.cu --engine emu --seed 1 --suppressions known";
  EXPECT_THAT(succeed(check + " --sarif s.json"),
              AllOf(HasSubstr("Suppressed: race"),
                    HasSubstr("known, line 3: this suppression matched nothing")));
  EXPECT_THAT(read_file(folder_ / "s.json"), HasSubstr(R"("results": [])"));
  folder_.write("known",
                "race broken_reduction.cu:18\nrace reduction.cu:18 reduction.cu:19\nout-of-bounds "
                "broken_reduction.cu:18 broken_reduction.cu:19\n");
  EXPECT_EQ(shell(check).status, 1);
  folder_.write("known", "\nrase a.cu:1\n");
  const Outcome typo = shell(check);
  EXPECT_EQ(typo.status, 2);
  EXPECT_THAT(typo.output,
              HasSubstr("known, line 2: 'rase' is no kind of hazard; did you mean race?"));
}

TEST_F(Check, OddFileNamesStayTextInEveryFormat) {
  succeed(R"(cp broken_reduction.cu "a <b> & it's.cu")");
  const auto report = findings_of("driftlock check a\\ *.cu --seed 1 --junit j.xml --sarif s.json");
  EXPECT_THAT(read_file(folder_ / "j.xml"),
              AllOf(HasSubstr("a &lt;b&gt; &amp; it's.cu"), Not(HasSubstr("<b>")),
                    HasSubstr(R"(failures="1")")));
  const auto result = nlohmann::json::parse(read_file(folder_ / "s.json"))["runs"][0]["results"][0];
  EXPECT_EQ(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
            "a%20%3Cb%3E%20%26%20it%27s.cu");
  EXPECT_EQ(result["relatedLocations"].size(), 1);
  folder_.write("known", report["findings"][0]["suppression"].get<std::string>());
  succeed(report["findings"][0]["replay"].get<std::string>() + " --suppressions known");
}

TEST_F(Check, TheLanguageAndItsLibraryWorkUnmodified) {
  EXPECT_THAT(succeed("driftlock check language.cu"),
              HasSubstr("launched k<<<1, 1>>>(__shared__)\nblock 0\nblock 1\nblock 2\n"));
}

TEST_F(Check, SourceThatOnlyCpp17AcceptsIsBuiltAsThat) {
  const std::string source =
      "__device__ float lerp(float a, float, float) { return a; } int main() {}";
  EXPECT_THAT(check_source(source, "--seed 1").output, HasSubstr("launched no kernel"));
  EXPECT_EQ(check_source(source, "--std c++20").status, 2);
}

TEST_F(Check, HipRunsAtBothWidthsAndOutputMustNotDependOnThem) {
  const auto report =
      report_of("cp wavefront.hip wavefront.cpp; driftlock check wavefront.cpp --seed 1");
  EXPECT_EQ(report["runs"][1]["warp_size"], 64);
  EXPECT_EQ(report["runs"][1]["output"], "128 even\n");
  EXPECT_EQ(
      findings_of("driftlock check wavefront.hip -DLANES=32 --seed 1")["findings"][0]["message"],
      "line 1 of the output depends on the warp width");
}

TEST_F(Check, OutputThatDependsOnTheScheduleIsAFindingButATimeIsNot) {
  const std::string source = R"(#include <chrono>
      __managed__ int last;
      __global__ void append() { atomicExch(&last, threadIdx.x); }
      int main(int count, char**) {
        append<<<1, 1024>>>();
        cudaDeviceSynchronize();
        printf("at %ld\n", std::chrono::steady_clock::now().time_since_epoch().count());
        if (count > 1) printf("last %d\n", last);
      })";
  EXPECT_EQ(check_source(source).status, 0);
  const auto finding =
      findings_of("sh -c 'driftlock check \"$@\" -- --show' sh main.cu")["findings"][0];
  EXPECT_EQ(finding["message"], "line 2 of the output depends on the schedule");
  EXPECT_EQ(shell(finding["replay"]).status, 1);
}

TEST_F(Check, AProgramThatFailsIsAFinding) {
  const std::string source = R"(__global__ void kernel(int n) {
        assert(n != 2);
      }
      int main(int count, char**) {
        kernel<<<1, 1>>>(count);
        cudaDeviceSynchronize();
        while (count == 3) continue;
        return 7;
      })";
  for (const auto& [options, message] :
       {std::pair{"--seed 1", "program-failure: the program exited with status 7"},
        {"-- a", "main.cu:2: program-failure: a kernel fails an assertion"}}) {
    const Outcome outcome = check_source(source, options);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.output, HasSubstr(message));
  }
  const Outcome hung = check_source(source, "--timeout 1 -- a b");
  EXPECT_EQ(hung.status, 3);
  EXPECT_THAT(hung.output, HasSubstr("unfinished after 1 s"));
}

TEST_F(Check, WhatIsUnsupportedIsNamed) {
  for (const auto& [source, feature] :
       {std::pair{"#include <thrust/sort.h>", "Thrust"},
        {"#include <cuda_fp16.h>", "half precision"},
        {"cudaTextureObject_t texture;",
         "textures and surfaces (cudaTextureObject_t, at main.cu:1"},
        {"__global__ void k() { asm volatile(\"exit;\"); } int main() { k<<<1, 1>>>(); }",
         "inline assembly (main.cu:1)"},
        {"__global__ void k() { k<<<1, 1>>>(); } int main() { k<<<1, 1>>>(); }",
         "dynamic parallelism"}}) {
    const Outcome outcome = check_source(source, "--json r.json");
    EXPECT_EQ(outcome.status, 2) << source;
    EXPECT_THAT(outcome.output, AllOf(HasSubstr("unsupported feature: "), HasSubstr(feature)));
  }
  const Outcome typo = check_source("int main() { return halfway; }");
  EXPECT_EQ(typo.status, 2);
  EXPECT_THAT(typo.output, AllOf(HasSubstr("does not build"), HasSubstr("main.cu:1:")));
  EXPECT_THAT(shell("driftlock check absent.cu").output, HasSubstr("absent.cu: No such file"));
  EXPECT_FALSE(std::filesystem::exists(folder_ / "r.json"));
}

TEST_F(Check, TheCMakeFunctionChecksATargetWithItsSettingsAndLibraries) {
  succeed("mkdir include");
  folder_.write("include/kernel.hpp",
                "void run(int threads);\nint threads_for(const char* text);\n");
  folder_.write(
      "include/size.cpp",
      "#include <cstdlib>\nint threads_for(const char* text) { return std::atoi(text); }\n");
  folder_.write("kernel.cu",
                "__device__ int x;\n__global__ void k() { x = VALUE; }\nvoid run(int n) { k<<<1, "
                "n>>>(); }\n");
  folder_.write(
      "test.cpp",
      "#include <kernel.hpp>\nint main(int, char** words) { run(threads_for(words[1])); }\n");
  folder_.write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.22)
      project(user CXX)
      find_package(driftlock REQUIRED)
      enable_testing()
      add_library(size STATIC include/size.cpp)
      target_include_directories(size PUBLIC include)
      add_executable(my_test EXCLUDE_FROM_ALL test.cpp kernel.cu)
      target_compile_definitions(my_test PRIVATE VALUE=1)
      target_link_libraries(my_test PRIVATE size)
      driftlock_add_check(one_thread TARGET my_test OPTIONS --seed 1 ARGUMENTS 1)
      driftlock_add_check(two_threads SOURCES test.cpp kernel.cu DEFINITIONS VALUE=2 LIBRARIES size ARGUMENTS 2))");
  succeed(
      R"(cmake -G Ninja -B b -DCMAKE_PREFIX_PATH="$BUILD" && cmake --build b && ctest --test-dir b -R one_thread --no-tests=error)");
  const Outcome racy = shell("ctest --test-dir b -R two_threads --output-on-failure");
  EXPECT_NE(racy.status, 0);
  EXPECT_THAT(racy.output, HasSubstr("kernel.cu:2: race"));
}

}  // namespace
}  // namespace driftlock::test
