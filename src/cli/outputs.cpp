#include "src/cli/outputs.hpp"

#include <driftlock/io/frame_file.hpp>
#include "src/campaign/campaign.hpp"
#include "src/display/report_page.hpp"
#include "src/io/conditions_file.hpp"
#include "src/report/formats.hpp"

#include <unistd.h>

#include <csignal>
#include <iostream>

namespace driftlock::cli {
namespace {

constexpr std::size_t kBarWidth = 30;
constexpr const char* kEraseLine = "\r\x1B[K";

bool is_progress_drawn = false;

void draw_progress(const std::string& task, std::size_t done, std::size_t total) {
  std::cerr << fmt::format("{}[{:<{}}] {:3} % {}", kEraseLine,
                           std::string(kBarWidth * done / total, '#'), kBarWidth,
                           100 * done / total, task);
  is_progress_drawn = true;
}

/// Must come before any other output.
void erase_progress() {
  if (std::exchange(is_progress_drawn, false)) std::cerr << kEraseLine;
}

bool same_file(const std::string& a, const std::string& b) {
  if (a.empty() || b.empty() || a == "-" || b == "-") return false;
  std::error_code ignored;
  if (std::filesystem::exists(a, ignored) && !std::filesystem::is_regular_file(a, ignored))
    return false;
  const auto resolved = [&](const std::string& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path), ignored);
  };
  return resolved(a) == resolved(b);
}

void refuse_overwriting_inputs(const OutputOptions& o) {
  std::vector<std::string> outputs{o.output, o.json, o.junit, o.sarif, o.html, o.markdown};
  outputs.insert(outputs.end(), o.other_outputs.begin(), o.other_outputs.end());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    campaign::refuse_campaign_file(outputs[i]);
    for (const std::string& input : o.inputs) {
      if (same_file(outputs[i], input))
        throw InputError(outputs[i] + " is an input; it would be overwritten");
      // The conditions of CSV and raw pages are written beside them.
      if (i == 0 && !o.output.empty() && same_file(io::conditions_path_of(o.output), input))
        throw InputError(input + " is an input; it would be overwritten");
    }
    if (i > 0) io::refuse_losing_digits(outputs[i]);
    for (std::size_t j = 0; j < i; ++j) {
      if (same_file(outputs[i], outputs[j]))
        throw InputError("two outputs name the same file, " + outputs[i]);
    }
  }
}

}  // namespace

void Outputs::open() {
  if (std::exchange(is_open_, true)) return;
  const OutputOptions& o = options_;
  refuse_overwriting_inputs(o);
  for (const auto& [format, path, file] : {std::tuple(io::Format::kJson, o.json, &json_),
                                           {io::Format::kJunit, o.junit, &junit_},
                                           {io::Format::kSarif, o.sarif, &sarif_},
                                           {io::Format::kHtml, o.html, &html_},
                                           {io::Format::kMarkdown, o.markdown, &markdown_}}) {
    io::require_name_for(format, path);
    if (path == "-" && file != &json_) throw InputError("only --json can go to standard output");
    if (path.empty() || path == "-") continue;
    file->emplace(path);
    std::signal(SIGPIPE, SIG_IGN);  // `| head` must not cost the files.
  }
}

report::Listener Outputs::listener() {
  report::Listener listener{.begin = [this] { open(); }};
  listener.line = [this](const std::string& line, bool is_important) {
    if (is_important || !options_.quiet) print(line);
  };
  if (!options_.quiet && isatty(STDERR_FILENO) != 0) listener.progress = draw_progress;
  return listener;
}

io::OutputFile& Outputs::file() {
  if (file_) return *file_;
  open();
  if (options_.output == "-") throw InputError("the file of --output cannot go to standard output");
  std::signal(SIGPIPE, SIG_IGN);
  return file_.emplace(options_.output);
}

io::OutputFile& Outputs::file_for(io::Format format) {
  io::OutputFile& opened = file();
  io::require_name_for(format, opened.path());
  io::refuse_losing_digits(opened.path());
  return opened;
}

void Outputs::print(const std::string& line) const {
  erase_progress();
  (options_.json == "-" ? std::cerr : std::cout) << line << '\n' << std::flush;
  if (!std::cout && (errno == EPIPE || errno == EBADF)) std::cout.clear();  // Nobody is listening.
  if (!std::cout) throw InputError("cannot write to standard output");
}

ExitStatus Outputs::deliver(const report::Result& result) {
  open();
  erase_progress();
  const auto write = [](io::OutputFile& file, const std::string& content) {
    file.stream() << content << std::flush;
    file.stream();  // Throws if that failed, while all files can still go.
  };
  if (json_) write(*json_, result.json);
  if (junit_) write(*junit_, junit_of(result.checklist));
  if (sarif_) write(*sarif_, sarif_of(result.findings, result.checklist));
  if (markdown_) write(*markdown_, result.markdown);
  if (html_) write(*html_, page_of(options_.page, result));
  if (options_.json == "-" && !(std::cout << result.json << std::flush))
    throw InputError("cannot write to standard output");
  for (auto* file : {&file_, &json_, &junit_, &sarif_, &html_, &markdown_}) {
    if (*file) (*file)->commit();
  }
  return result.status;
}

void complain(const std::string& message) {
  erase_progress();
  std::cerr << "driftlock: " << message << '\n';
}

void report_error(const std::string& command, OutputOptions options, ExitStatus status,
                  const std::string& message) {
  options.output.clear();
  options.page = display::Page::kVerify;  // It is the one that can show an error.
  for (std::string* path :
       {&options.json, &options.junit, &options.sarif, &options.html, &options.markdown}) {
    std::error_code ignored;
    if (status == kBadInput && !std::filesystem::is_regular_file(*path, ignored)) path->clear();
  }
  try {
    Outputs(options).deliver(report::Report(command, {}).conclude_with_error(status, message));
  } catch (const InputError&) {
    // Ignored: these files cannot or must not be written, and the first error is the one to tell.
  }
}

}  // namespace driftlock::cli
