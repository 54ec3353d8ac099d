#pragma once

#include <driftlock/base/files/output_file.hpp>
#include <driftlock/report/result.hpp>
#include "src/base/files/file_names.hpp"
#include "src/display/html.hpp"

namespace driftlock::cli {

/// Where a command's results go. An empty path is an option that was not given.
struct OutputOptions {
  std::string output;  ///< As -o.
  std::string json, junit, sarif, html, markdown;
  bool quiet = false;
  /// Which page --html gets.
  display::Page page = display::Page::kVerify;
  /// The files that the command reads, and those that it writes by itself.
  std::vector<std::string> inputs, other_outputs;
};

/// The terminal and the files of one command. A file appears only when the result is delivered.
/// Failures throw InputError.
class Outputs {
 public:
  explicit Outputs(OutputOptions options) : options_(std::move(options)) {}

  [[nodiscard]] const OutputOptions& options() const { return options_; }

  /// Makes sure that no output would replace an input, and that the report files can be written.
  /// The listener and `file` call it, so that this is known before any work is done.
  void open();
  /// Prints the lines, and draws progress on a terminal.
  report::Listener listener();
  /// The file of -o.
  io::OutputFile& file();
  /// The same for a command that writes no digits. It refuses a name that promises another format,
  /// and a file that holds digits now.
  io::OutputFile& file_for(io::Format format);

  /// Writes the report files, and gives all files their names.
  ExitStatus deliver(const report::Result& result);

 private:
  void print(const std::string& line) const;

  OutputOptions options_;
  bool is_open_ = false;
  std::optional<io::OutputFile> file_, json_, junit_, sarif_, html_, markdown_;
};

/// Prints an error, in place of any progress bar.
void complain(const std::string& message);

/// Replaces a command's report files with the error that has ended it, so that those of an earlier
/// run cannot pass for its own. Bad input makes no new file.
void report_error(const std::string& command, OutputOptions options, ExitStatus status,
                  const std::string& message);

}  // namespace driftlock::cli
