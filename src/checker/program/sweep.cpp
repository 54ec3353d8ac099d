#include "src/checker/program/sweep.hpp"

#include <driftlock/base/errors.hpp>
#include <driftlock/report/findings.hpp>

#include <fmt/core.h>
#include <xxhash.h>

#include <filesystem>
#include <fstream>
#include <set>

namespace driftlock::checker {
namespace {

namespace fs = std::filesystem;

/// Beyond its first 64 MiB, a hash stands for each MiB of a file.
std::string content_from(const fs::path& path, std::streamoff offset) {
  constexpr std::size_t kWholeBytes = std::size_t{64} << 20;
  std::ifstream file(path, std::ios::binary);
  file.seekg(offset);
  std::string content;
  for (std::string block(1 << 20, '\0');
       file.read(block.data(), std::ssize(block)), file.gcount() > 0;) {
    content += content.size() < kWholeBytes
                   ? block.substr(0, file.gcount())
                   : fmt::format("{:016x}", XXH3_64bits(block.data(), file.gcount()));
  }
  return content;
}

void add_written_files(const fs::path& list, std::vector<Output>& outputs) {
  std::ifstream entries(list);
  std::set<std::string> seen;
  std::streamoff offset = 0;
  for (std::string path; std::getline((entries >> offset).ignore(), path, '\0');) {
    const bool is_a_report = fs::path(path).parent_path() == list.parent_path();
    if (!is_a_report && fs::is_regular_file(path) && seen.insert(path).second)
      outputs.push_back({"the file " + report::display_path(path), content_from(path, offset)});
  }
}

}  // namespace

std::string schedule_name(const ProgramRequest& request) {
  return fmt::format("seed {}, warps of {}", request.seed, request.warp_size);
}

ProgramOutcome run_program(const ProgramCall& call) {
  std::vector<std::string> words = call.arguments;
  words.insert(words.begin(), call.executable);
  const fs::path folder = call.request.report_folder;
  fs::remove_all(folder);
  fs::create_directory(folder);
  const fs::path file_list = fs::canonical(folder) / "files";
  ChildJob job = command_job(
      words, call.timeout_seconds,
      {{ProgramRequest::kVariable, call.request.text()}, {kWrittenFilesVariable, file_list}},
      call.input);
  job.waits_for_descendants = true;
  ChildResult result = std::move(run_children({job}, 1)[0]);
  ProgramReport report = ProgramReport::read(folder);
  if (!report.unsupported.empty()) throw InputError("unsupported feature: " + report.unsupported);
  if (!result.failure.empty() && !report.stopped) {
    report.hazards.push_back(
        {HazardKind::kProgramFailure,
         "the program " + result.failure + (result.timed_out ? "; --timeout allows more" : "")});
  }
  std::vector<Output> outputs{{"the output", std::move(result.output)},
                              {"the error output", std::move(result.errors)}};
  add_written_files(file_list, outputs);
  return {call,
          std::move(outputs),
          std::move(report.fetches),
          report.launches,
          std::move(report.hazards),
          report.stopped || result.timed_out || result.failure.starts_with("printed more"),
          !result.failure.empty()};
}

int schedules_of(std::optional<int> given, int otherwise) {
  const int schedules = given.value_or(otherwise);
  if (schedules < 1 || schedules > 1000000)
    throw InputError("--schedules must be from 1 to 1000000");
  return schedules;
}

}  // namespace driftlock::checker
