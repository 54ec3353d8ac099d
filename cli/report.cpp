#include <driftlock/cli/report.hpp>

#include <driftlock/cli/progress.hpp>
#include <driftlock/cli/setup.hpp>

#include <cerrno>
#include <csignal>
#include <iostream>

namespace driftlock::cli {

Report::Report(const char* command, const Options& options)
    : quiet_(options.quiet),
      json_on_stdout_(options.json == "-"),
      prints_to_errors_(json_on_stdout_),
      json_{{"command", command}, {"report_version", 1}} {
  refuse_overwriting_inputs(options);
  if (options.output == "-") throw InputError("the file of --output cannot go to standard output");
  if (!options.output.empty()) output_.emplace(options.output);
  if (!options.json.empty() && !json_on_stdout_) json_file_.emplace(options.json);
  if (options.junit == "-" || options.sarif == "-" || options.html == "-" || options.summary == "-")
    throw InputError("only --json can go to standard output");
  if (!options.junit.empty()) junit_file_.emplace(options.junit);
  if (!options.sarif.empty()) sarif_file_.emplace(options.sarif);
  if (!options.html.empty()) html_file_.emplace(options.html);
  if (!options.summary.empty()) markdown_file_.emplace(options.summary);
  if (output_ || json_file_ || junit_file_ || sarif_file_ || html_file_ || markdown_file_)
    std::signal(SIGPIPE, SIG_IGN);  // `| head` must not cost the files.
}

void Report::print(const std::string& line) {
  erase_progress();
  (prints_to_errors_ ? std::cerr : std::cout) << line << '\n' << std::flush;
  if (!std::cout && errno == EPIPE) std::cout.clear();
  if (!std::cout) throw InputError("cannot write to standard output");
}

std::size_t Report::add_findings(const std::vector<harness::Finding>& findings,
                                 const std::string& suite,
                                 const harness::Suppressions& suppressions) {
  findings_ = findings;
  json_["findings"] = Json::array();
  std::size_t open = 0;
  for (const harness::Finding& finding : findings) {
    json_["findings"].push_back(json_of(finding));
    add_case(test_case_of(finding, suite));
    if (finding.suppressed) {
      say("\nSuppressed: {}", harness::suppression_of(finding.hazard));
    } else {
      print('\n' + text_of(finding));
      ++open;
    }
  }
  for (const std::string& place : suppressions.unused(findings))
    say("\n{}: this suppression matched nothing", place);
  return open;
}

void Report::set_page(harness::Page page, Json extras) {
  page_ = page;
  page_extras_ = std::move(extras);
}

std::string Report::json_text() const {
  return json_.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

ExitStatus Report::finish(ExitStatus status) {
  erase_progress();
  const std::string text = json_text();
  const auto write = [](io::OutputFile& file, const std::string& content) {
    file.stream() << content << std::flush;
    file.stream();  // Throws if that failed, while all files can still go.
  };
  if (json_file_) write(*json_file_, text);
  if (junit_file_) write(*junit_file_, junit_of(cases_));
  if (sarif_file_) write(*sarif_file_, sarif_of(findings_, cases_));
  if (markdown_file_) write(*markdown_file_, markdown_);
  if (html_file_) {
    page_extras_["report"] = json_;
    write(*html_file_, page_text(page_.value(), page_extras_));
  }
  if (json_on_stdout_ && !(std::cout << text << std::flush))
    throw InputError("cannot write to standard output");
  for (auto* file :
       {&output_, &json_file_, &junit_file_, &sarif_file_, &html_file_, &markdown_file_}) {
    if (*file) (*file)->commit();
  }
  return status;
}

std::unique_ptr<Backend> open_backend(const Options& options, Report& report) {
  const std::string name = single_backend(options);
  const ProcessingSettings processing = with_options({}, options).processing;
  allow_threads(processing);
  auto backend = on_backend(name, [&] { return load_backend(name).create(processing); });
  report.json()["backend"] = name;
  report.json()["device"] = backend->device();
  return backend;
}

std::string page_text(harness::Page page, const Json& data) {
  return page_of(page, data.dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace driftlock::cli
