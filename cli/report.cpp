#include <driftlock/cli/report.hpp>

#include <driftlock/cli/setup.hpp>

#include <cerrno>
#include <csignal>
#include <iostream>

namespace driftlock::cli {

Report::Report(const char* command, const Options& options)
    : quiet_(options.quiet),
      json_on_stdout_(options.json == "-"),
      json_{{"command", command}, {"report_version", 1}} {
  refuse_overwriting_inputs(options);
  if (options.output == "-") throw InputError("a timeframe file cannot go to standard output");
  if (!options.output.empty()) output_.emplace(options.output);
  if (!options.json.empty() && !json_on_stdout_) json_file_.emplace(options.json);
  if (output_ || json_file_) std::signal(SIGPIPE, SIG_IGN);  // `| head` must not cost the files.
}

void Report::print(const std::string& line) {
  (json_on_stdout_ ? std::cerr : std::cout) << line << std::endl;
  if (!std::cout && errno == EPIPE) std::cout.clear();
  if (!std::cout) throw InputError("cannot write to standard output");
}

ExitStatus Report::finish(ExitStatus status) {
  const std::string text = json_.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
  if (json_file_) json_file_->stream() << text << std::flush;
  if (json_file_) json_file_->stream();  // Throws if that failed, while both files can still go.
  if (json_on_stdout_ && !(std::cout << text << std::flush))
    throw InputError("cannot write to standard output");
  if (output_) output_->commit();
  if (json_file_) json_file_->commit();
  return status;
}

std::string grouped(std::uint64_t count) {
  std::string text = std::to_string(count);
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

}  // namespace driftlock::cli
