#include "src/testing/program.hpp"

#include <sys/wait.h>

namespace driftlock::test {

Outcome Program::shell(const std::string& command) const {
  setenv("SOURCE", source_path(".").c_str(), 1);
  setenv("BUILD", build_path(".").c_str(), 1);
  setenv("CASES", source_path("fixtures/cases").c_str(), 1);
  setenv("EXAMPLES", build_path("lib/driftlock/examples").c_str(), 1);
  setenv("FOLDER", (folder_ / ".").c_str(), 1);
  const std::string script =
      R"(exec 2>&1; set -e; cd "$FOLDER"; PATH="$BUILD/bin:$PATH"; )" + command;
  FILE* pipe = popen(script.c_str(), "r");  // NOLINT(bugprone-command-processor): as a user would.
  DRIFTLOCK_CHECK(pipe != nullptr);
  std::string output;
  for (int c = 0; (c = std::fgetc(pipe)) != EOF;) output += static_cast<char>(c);
  const int status = pclose(pipe);
  // CTest would report a failed test that shows this mark of another program as skipped.
  for (std::size_t at = 0; (at = output.find("[  SKIPPED ]", at)) != std::string::npos;)
    output.erase(at + 1, 1);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, output};
}

std::string Program::succeed(const std::string& command) const { return output_of(0, command); }

std::string Program::output_of(int status, const std::string& command) const {
  const Outcome outcome = shell(command);
  EXPECT_EQ(outcome.status, status) << command << '\n' << outcome.output;
  return outcome.output;
}

nlohmann::json Program::findings_of(const std::string& command) const {
  output_of(1, command + " --json findings.json");
  return nlohmann::json::parse(read_file(folder_ / "findings.json"));
}

nlohmann::json Program::report_of(const std::string& command) const {
  return nlohmann::json::parse(succeed(command + " --quiet --json -"));
}

}  // namespace driftlock::test
