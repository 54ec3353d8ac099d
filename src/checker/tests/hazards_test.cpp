// Runs the faulty kernels of programs/ and their correct twins; see programs/cases.cuh.

#include "src/base/hazard_json.hpp"
#include "src/base/text.hpp"
#include "src/checker/program/compile.hpp"
#include "src/checker/program/sweep.hpp"
#include "src/testing/support.hpp"

#include <map>
#include <regex>
#include <set>

namespace driftlock::test {
namespace {

struct Expectation {
  std::string kind, buffer;
  std::set<int> lines;
};

std::map<std::string, Expectation> expectations_in(const std::string& source) {
  std::map<std::string, Expectation> expectations;
  int number = 0;
  for (const std::string_view line : split(source, '\n')) {
    ++number;
    const std::size_t comment = line.find("// expect ");
    if (comment == std::string_view::npos) continue;
    for (const std::string_view each : split(line.substr(comment + 2), ';')) {
      const std::vector<std::string_view> words = split(each, ' ');
      Expectation& expectation = expectations[std::string(words.at(1))];
      expectation.kind = words.at(2);
      if (words.size() > 3) expectation.buffer = words[3];
      expectation.lines.insert(number);
    }
  }
  return expectations;
}

std::string summary_of(const checker::ProgramOutcome& outcome) {
  std::string text;
  for (const Hazard& hazard : outcome.hazards) text += nlohmann::json(hazard).dump(2);
  return text + outcome.outputs[1].content;
}

void expect_report(const checker::ProgramOutcome& outcome, const Expectation& expected) {
  ASSERT_EQ(outcome.hazards.size(), 1) << summary_of(outcome);
  const Hazard& hazard = outcome.hazards[0];
  std::set<int> lines;
  for (const SourceLine& line : lines_of(hazard)) lines.insert(line.line);
  EXPECT_EQ(name_of(hazard.kind), expected.kind) << summary_of(outcome);
  EXPECT_EQ(lines, expected.lines) << summary_of(outcome);
  if (!expected.buffer.empty()) {
    EXPECT_EQ(hazard.buffer, expected.buffer);
  }
}

class Hazards : public ::testing::TestWithParam<const char*> {};

/// Under every seed: no finding may need a lucky schedule.
TEST_P(Hazards, EachFaultIsReportedAtItsLinesAndEachTwinPasses) {
  const std::string file =
      source_path("src/checker/tests/programs") / (std::string(GetParam()) + ".cu");
  const auto expectations = expectations_in(read_file(file));
  ASSERT_GE(expectations.size(), 8);
  const char* const compiler = std::getenv("DRIFTLOCK_TEST_COMPILER");
  checker::ProgramBuilder builder(
      {.files = {file}, .compiler = compiler != nullptr ? compiler : ""}, 1);
  checker::ProgramCall call;
  call.executable = builder.build({32, "sm_80"}).value();
  call.request.max_steps = 200'000'000;
  call.request.report_folder = builder.folder() / "report";
  for (const auto& [name, expected] : expectations) {
    for (call.request.seed = 1; call.request.seed <= 4; ++call.request.seed) {
      SCOPED_TRACE(name + ", seed " + std::to_string(call.request.seed));
      call.arguments = {name, "faulty"};
      expect_report(run_program(call), expected);
      call.arguments = {name, "fixed"};
      EXPECT_EQ(summary_of(run_program(call)), "");
    }
  }
}

/// Cases that only the source shows. docs/virtual-device.md gives the reasons.
const std::set<std::string> unseen_in_ptx{
    // The compiler removes the faulty access, or the memory that it needs.
    "block_fence", "shared_index", "shared_overrun", "total_shared",
    // The host's own code is not instrumented. Following a device pointer crashes, as on a GPU.
    "device_pointer", "early_read", "early_reuse", "managed", "pageable", "variable",
    // A pool's pieces are marked only under `check`.
    "pool"};

/// The status, and all that it printed.
std::pair<int, std::string> run_on_virtual_device(const std::string& command) {
  const TemporaryFolder folder;
  const std::string line = command + " >'" + (folder / "output").string() + "' 2>&1";
  const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor)
  return {WEXITSTATUS(status), read_file(folder / "output")};
}

TEST_P(Hazards, TheVirtualDeviceReportsThemInWhatNvccMade) {
  const std::string program = build_path("lib/driftlock/examples/ptx-programs") / GetParam();
  if (!std::filesystem::exists(program)) GTEST_SKIP() << "nvcc was not found";
  const std::regex side(R"( by .*\n    at .*\.cu:(\d+))");
  for (const auto& [name, expected] : expectations_in(read_file(
           source_path("src/checker/tests/programs") / (std::string(GetParam()) + ".cu")))) {
    SCOPED_TRACE(name);
    const std::string command = "'" + program + "' " += name;
    EXPECT_EQ(run_on_virtual_device(command + " fixed"), std::pair(0, std::string()));
    if (unseen_in_ptx.contains(name)) continue;
    const auto [status, output] = run_on_virtual_device(command + " faulty");
    EXPECT_EQ(status, 1);
    // What is a warning in a program is a fault in a back end, which must suit every GPU.
    const std::string kind = expected.kind == "early-exit" ? "divergent-barrier" : expected.kind;
    EXPECT_THAT(output, ::testing::StartsWith("driftlock: " + kind));
    std::set<int> lines;
    for (std::sregex_iterator match(output.begin(), output.end(), side), end; match != end; ++match)
      lines.insert(std::stoi((*match)[1]));
    EXPECT_EQ(lines, expected.lines) << output;
  }
}

INSTANTIATE_TEST_SUITE_P(, Hazards,
                         ::testing::Values("races", "fences", "control", "memory", "streams"),
                         [](const auto& file) { return file.param; });

}  // namespace
}  // namespace driftlock::test
