#pragma once

#include <driftlock/report/result.hpp>
#include "src/base/json.hpp"
#include "src/base/text.hpp"

#include <fmt/format.h>

namespace driftlock::report {

/// Gathers what a call has to tell: lines for people, the same as JSON, and the checks behind its
/// verdict. It writes no file.
class Report {
 public:
  /// Tells the listener that the work begins.
  Report(const std::string& command, Listener listener);

  /// A line that a quiet command leaves out.
  template <class... Arguments>
  void say(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    tell(fmt::format(format, std::forward<Arguments>(arguments)...), false);
  }
  /// A line that is always shown, such as a finding.
  void print(const std::string& line) { tell(line, true); }

  void show_progress(const std::string& task, std::size_t done, std::size_t total) const;
  /// Shows that a task has begun, and returns what to tell of its progress.
  [[nodiscard]] std::function<void(std::size_t, std::size_t)> progress_of(
      const std::string& task) const;

  /// For a report within this one. It passes on only the important lines.
  [[nodiscard]] Listener quiet_listener() const;

  /// What the verdict is made from.
  Checklist& checklist() { return result_.checklist; }
  /// Puts them in every form of the report. Returns how many are neither suppressed nor only
  /// warnings.
  std::size_t add_findings(std::vector<Finding> findings, const std::string& suite,
                           const Suppressions& suppressions);

  Json& json() { return json_; }
  /// The JSON's `verdict`, which is `word` unless something could not be checked.
  void set_verdict(std::string_view word);
  /// In the summary, this follows the verdict. Without it, the failures do.
  void set_markdown(std::string text) { result_.markdown = std::move(text); }
  void set_page_data(const Json& data) { result_.page_data = json_text(data, -1); }

  /// For a call that gives no verdict.
  Result finish();
  /// Gives the checklist's verdict, whose line ends with `if_passed` or `if_failed`.
  Result conclude(const std::string& if_passed, const std::string& if_failed);
  /// The same for an error that has ended the work.
  Result conclude_with_error(ExitStatus status, const std::string& message);

 private:
  void tell(const std::string& line, bool is_important) const;
  void record_verdict(ExitStatus status, const std::string& line);

  Listener listener_;
  Json json_;
  Result result_;
};

}  // namespace driftlock::report
