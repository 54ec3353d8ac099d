#pragma once

#include <driftlock/cli/options.hpp>
#include <driftlock/core/backend.hpp>
#include <driftlock/core/text.hpp>
#include <driftlock/harness/page.hpp>
#include <driftlock/harness/report_formats.hpp>
#include <driftlock/io/file_names.hpp>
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

  /// What the verdict is made from.
  harness::Checklist& checklist() { return checklist_; }
  /// Puts them in every form of the report. Returns how many are not suppressed.
  std::size_t add_findings(std::vector<harness::Finding> findings, const std::string& suite,
                           const harness::Suppressions& suppressions);

  Json& json() { return json_; }
  [[nodiscard]] std::string json_text() const;
  /// The JSON's `verdict`, which is `word` unless something could not be checked.
  void set_verdict(std::string_view word);
  /// For --markdown, where it follows the verdict. Without it, the failures do.
  void set_markdown(std::string text) { markdown_ = std::move(text); }
  /// For --html: which page shows the JSON, and what it shows besides.
  void set_page(harness::Page page, const Json& extras);
  /// The file of --output.
  io::OutputFile& output() { return *output_; }
  /// Throws InputError if that file's name promises another format, or if it holds digits now. It
  /// is for a command that writes none.
  void expect_output(io::Format format) const;

  /// For a command that gives no verdict: gives the output files their names.
  ExitStatus finish();
  /// The same after the checklist's verdict, whose line ends with `if_passed` or `if_failed`.
  ExitStatus conclude(const std::string& if_passed, const std::string& if_failed);
  /// The same for an error that has ended the command.
  void conclude_with_error(ExitStatus status, const std::string& message);

 private:
  void record_verdict(ExitStatus status, const std::string& line);

  bool quiet_;
  bool json_on_stdout_, prints_to_errors_;
  Json json_;
  harness::Checklist checklist_;
  std::vector<harness::Finding> findings_;
  std::optional<io::OutputFile> output_, json_file_, junit_file_, sarif_file_, html_file_,
      markdown_file_;
  std::string markdown_;
  std::optional<harness::Page> page_;
  Json page_extras_;
};

/// Replaces a command's report files with the error that has ended it, so that those of an earlier
/// run cannot pass for its own. Bad input makes no new file.
void report_error(const std::string& command, Options options, ExitStatus status,
                  const std::string& message);

/// The one back end of --backend, which the report names. It is opened before the input is read, so
/// that one that cannot run says so at once.
std::unique_ptr<Backend> open_backend(const Options& options, Report& report);

/// Lets the reference do those of `stages` that the back end lacks, and says so. Throws
/// BackendUnavailable if it lacks them all.
std::unique_ptr<Backend> completed_for(const std::vector<Stage>& stages,
                                       std::unique_ptr<Backend> backend, const Options& options,
                                       Report& report);

/// Lists what was dropped or changed on the way, also as the JSON's `losses`.
void report_losses(const Provenance& provenance, Report& report);

std::string page_text(harness::Page page, const Json& data);

}  // namespace driftlock::cli
