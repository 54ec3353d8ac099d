#pragma once

#include <driftlock/cli/options.hpp>
#include <driftlock/core/backend.hpp>
#include <driftlock/core/text.hpp>
#include <driftlock/harness/page.hpp>
#include <driftlock/harness/report_formats.hpp>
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

  /// To the stream that `other` prints to.
  void print_like(const Report& other) { prints_to_errors_ = other.prints_to_errors_; }

  /// For --junit and --sarif.
  void add_case(harness::TestCase each) { cases_.push_back(std::move(each)); }
  [[nodiscard]] const std::vector<harness::TestCase>& cases() const { return cases_; }
  /// Puts them in every form of the report. Returns how many are not suppressed.
  std::size_t add_findings(const std::vector<harness::Finding>& findings, const std::string& suite,
                           const harness::Suppressions& suppressions);

  Json& json() { return json_; }
  [[nodiscard]] std::string json_text() const;
  /// For --markdown.
  void set_markdown(std::string text) { markdown_ = std::move(text); }
  /// For --html: which page shows the JSON, and what it shows besides.
  void set_page(harness::Page page, Json extras);
  /// The file of --output.
  io::OutputFile& output() { return *output_; }

  /// Gives the output files their names.
  ExitStatus finish(ExitStatus status = kSuccess);

 private:
  bool quiet_;
  bool json_on_stdout_, prints_to_errors_;
  Json json_;
  std::vector<harness::TestCase> cases_;
  std::vector<harness::Finding> findings_;
  std::optional<io::OutputFile> output_, json_file_, junit_file_, sarif_file_, html_file_,
      markdown_file_;
  std::string markdown_;
  std::optional<harness::Page> page_;
  Json page_extras_;
};

/// The one back end of --backend, which the report names. It is opened before the input is read, so
/// that one that cannot run says so at once.
std::unique_ptr<Backend> open_backend(const Options& options, Report& report);

std::string page_text(harness::Page page, const Json& data);

}  // namespace driftlock::cli
