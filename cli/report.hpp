#pragma once

#include <driftlock/cli/options.hpp>
#include <driftlock/io/output_file.hpp>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace driftlock::cli {

using Json = nlohmann::ordered_json;

/// What a command tells: lines for people, and the same as JSON for --json. Making one checks that
/// the output files can be written, before any work is done.
class Report {
 public:
  Report(const char* command, const Options& options);

  /// Left out with --quiet.
  template <class... Arguments>
  void say(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    if (!quiet_) print(fmt::format(format, std::forward<Arguments>(arguments)...));
  }
  /// For findings, which are always printed.
  void print(const std::string& line);

  Json& json() { return json_; }
  /// The file of --output.
  io::OutputFile& output() { return *output_; }

  /// Gives the output files their names.
  ExitStatus finish(ExitStatus status = kSuccess);

 private:
  bool quiet_;
  bool json_on_stdout_;
  Json json_;
  std::optional<io::OutputFile> output_, json_file_;
};

/// 1234567 as "1,234,567".
std::string grouped(std::uint64_t count);

}  // namespace driftlock::cli
