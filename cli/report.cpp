#include <driftlock/cli/report.hpp>

#include <driftlock/cli/document.hpp>
#include <driftlock/cli/progress.hpp>
#include <driftlock/cli/setup.hpp>
#include <driftlock/harness/stand_in.hpp>

#include <fmt/format.h>

#include <cerrno>
#include <csignal>
#include <fstream>
#include <iostream>
#include <set>

namespace driftlock::cli {
namespace {

using Outcome = harness::Check::Outcome;

/// A list of reasons ends with a count of the rest. The JSON report has it whole.
constexpr std::size_t kMostReasons = 12;

std::vector<std::string> lines_for(const char* label, std::vector<std::string> reasons) {
  if (const std::size_t all = reasons.size(); all > kMostReasons) {
    reasons.resize(kMostReasons);
    reasons.push_back(fmt::format("{} more, which --json lists", all - kMostReasons));
  }
  for (std::string& reason : reasons) reason.insert(0, label);
  return reasons;
}

/// A page gets passed on, and where its input lay is nobody else's business.
void hide_folders(Json& report) {
  if (report.contains("input") && report["input"].is_string())
    report["input"] = std::filesystem::path(report["input"].get<std::string>()).filename().string();
  if (report.contains("overlay")) hide_folders(report["overlay"]);
}

/// The lines around each side of a hazard, for the page.
Json sources_of(const Hazard& hazard) {
  constexpr int kContext = 3;
  Json excerpts = Json::array();
  for (const SourceLine& place : lines_of(hazard)) {
    std::ifstream file(place.file);
    Json lines = Json::array();
    std::string text;
    for (int line = 1; line <= place.line + kContext && std::getline(file, text); ++line) {
      if (line >= place.line - kContext) lines.push_back({line, text});
    }
    excerpts.push_back(
        {{"file", harness::display_path(place.file)}, {"line", place.line}, {"lines", lines}});
  }
  return excerpts;
}

}  // namespace

Report::Report(const char* command, const Options& options)
    : quiet_(options.quiet),
      json_on_stdout_(options.json == "-"),
      prints_to_errors_(json_on_stdout_),
      json_{{"command", command}, {"report_version", 1}} {
  refuse_overwriting_inputs(options);
  for (const auto& [format, path] : {std::pair(io::Format::kJson, options.json),
                                     {io::Format::kJunit, options.junit},
                                     {io::Format::kSarif, options.sarif},
                                     {io::Format::kHtml, options.html},
                                     {io::Format::kMarkdown, options.summary},
                                     {io::Format::kText, options.dump}})
    io::require_name_for(format, path);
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

void Report::expect_output(io::Format format) const {
  if (!output_) return;
  io::require_name_for(format, output_->path());
  io::refuse_losing_digits(output_->path());
}

void Report::print(const std::string& line) {
  erase_progress();
  (prints_to_errors_ ? std::cerr : std::cout) << line << '\n' << std::flush;
  if (!std::cout && (errno == EPIPE || errno == EBADF)) std::cout.clear();  // Nobody is listening.
  if (!std::cout) throw InputError("cannot write to standard output");
}

std::size_t Report::add_findings(std::vector<harness::Finding> findings, const std::string& suite,
                                 const harness::Suppressions& suppressions) {
  put_causes_first(findings);
  findings_ = findings;
  json_["findings"] = page_extras_["hazards"] = Json::array();
  std::size_t open = 0;
  for (const harness::Finding& finding : findings) {
    json_["findings"].push_back(json_of(finding));
    checklist_.add(check_of(finding, suite));
    if (html_file_) {
      page_extras_["hazards"].push_back(
          {{"text", text_of(finding)}, {"sources", sources_of(finding.hazard)}});
    }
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

void Report::set_page(harness::Page page, const Json& extras) {
  page_ = page;
  if (!extras.is_null()) page_extras_.update(extras);
}

std::string Report::json_text() const {
  return json_.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

void Report::set_verdict(std::string_view word) {
  json_["verdict"] = checklist_.status() == kUnchecked ? "not checked" : word;
}

void Report::record_verdict(ExitStatus status, const std::string& line) {
  json_["status"] = status;
  json_["summary"] = line;
  json_["not_checked"] = checklist_.reasons(Outcome::kUnchecked);
  json_["left_out"] = checklist_.reasons(Outcome::kLeftOut);

  Document top, bottom;
  top.add(line);
  std::set<std::string> shown;
  for (const harness::Check& check : checklist_.checks()) {
    const bool is_new = check.outcome == Outcome::kFailed && shown.insert(check.message).second;
    if (is_new && markdown_.empty() && shown.size() <= kMostReasons)
      top.add_verbatim(check.details.empty() ? check.message : check.details);
  }
  for (const std::string& each : lines_for("Not checked: ", json_["not_checked"])) bottom.add(each);
  for (const std::string& each : lines_for("Left out: ", json_["left_out"])) bottom.add(each);
  markdown_ = top.markdown() + markdown_ + bottom.markdown();
}

ExitStatus Report::conclude(const std::string& if_passed, const std::string& if_failed) {
  const ExitStatus status = checklist_.status();
  if (status == kUnchecked && checklist_.count(Outcome::kUnchecked) == 0)
    checklist_.cannot_check(json_["command"], "anything", "there was nothing to compare");
  const std::vector<std::string> left_out = checklist_.reasons(Outcome::kLeftOut);
  const std::vector<std::string> unchecked = checklist_.reasons(Outcome::kUnchecked);
  std::string line = "PASSED: " + if_passed;
  if (!left_out.empty())
    line +=
        fmt::format(", with {} thing{} left out", left_out.size(), left_out.size() == 1 ? "" : "s");
  if (status == kFinding) line = "FAILED: " + if_failed;
  if (status == kUnchecked) line = "NOT CHECKED: " + unchecked.front();

  say("");
  for (const std::string& each : lines_for("Left out: ", left_out)) say("{}", each);
  if (unchecked.size() > (status == kUnchecked ? 1 : 0)) {
    for (const std::string& each : lines_for("Not checked: ", unchecked)) print(each);
  }
  if (status != kSuccess || !quiet_) print(line);
  record_verdict(status, line);
  finish();
  return status;
}

void Report::conclude_with_error(ExitStatus status, const std::string& message) {
  checklist_.add({json_["command"], "the command",
                  status == kFinding ? Outcome::kFailed : Outcome::kUnchecked, message});
  json_["error"] = message;
  set_verdict("failed");
  set_page(harness::Page::kVerify, {});
  record_verdict(status, (status == kFinding ? "FAILED: " : "NOT CHECKED: ") + message);
  finish();
}

ExitStatus Report::finish() {
  erase_progress();
  const std::string text = json_text();
  const auto write = [](io::OutputFile& file, const std::string& content) {
    file.stream() << content << std::flush;
    file.stream();  // Throws if that failed, while all files can still go.
  };
  if (json_file_) write(*json_file_, text);
  if (junit_file_) write(*junit_file_, junit_of(checklist_));
  if (sarif_file_) write(*sarif_file_, sarif_of(findings_, checklist_));
  if (markdown_file_) write(*markdown_file_, markdown_);
  if (html_file_) {
    page_extras_["report"] = json_;
    hide_folders(page_extras_["report"]);
    write(*html_file_, page_text(page_.value(), page_extras_));
  }
  if (json_on_stdout_ && !(std::cout << text << std::flush))
    throw InputError("cannot write to standard output");
  for (auto* file :
       {&output_, &json_file_, &junit_file_, &sarif_file_, &html_file_, &markdown_file_}) {
    if (*file) (*file)->commit();
  }
  return kSuccess;
}

void report_error(const std::string& command, Options options, ExitStatus status,
                  const std::string& message) {
  options.output.clear();
  for (std::string* path :
       {&options.json, &options.junit, &options.sarif, &options.html, &options.summary}) {
    std::error_code ignored;
    if (status == kBadInput && !std::filesystem::is_regular_file(*path, ignored)) path->clear();
  }
  try {
    Report(command.c_str(), options).conclude_with_error(status, message);
  } catch (const InputError&) {
    // Ignored: these files cannot or must not be written, and the first error is the one to tell.
  }
}

std::unique_ptr<Backend> open_backend(const Options& options, Report& report) {
  const std::string name = single_backend(options);
  const ProcessingSettings processing = with_options({}, options).processing;
  auto backend = on_backend(name, [&] { return load_backend(name).create(processing); });
  report.json()["backend"] = name;
  report.json()["device"] = backend->device();
  return backend;
}

std::unique_ptr<Backend> completed_for(const std::vector<Stage>& stages,
                                       std::unique_ptr<Backend> backend, const Options& options,
                                       Report& report) {
  std::vector<std::string_view> lacking;
  for (const Stage stage : stages) {
    if (!backend->provides(stage)) lacking.push_back(name_of(stage));
  }
  report.json()["by_reference"] = lacking;
  if (lacking.empty()) return backend;
  if (lacking.size() == stages.size()) {
    throw BackendUnavailable(
        fmt::format("it has none of the stages to run: {}", fmt::join(lacking, ", ")));
  }
  report.say("The reference stands in for {}.", fmt::join(lacking, ", "));
  return harness::with_stand_in(std::move(backend), with_options({}, options).processing);
}

void report_losses(const Provenance& provenance, Report& report) {
  report.json()["losses"] = Json::array();
  if (!provenance.losses.empty()) report.say("\nLost on the way:");
  for (const auto& [product, text] : provenance.losses) {
    report.say("  {}: {}", product, text);
    report.json()["losses"].push_back({{"product", product}, {"text", text}});
  }
}

std::string page_text(harness::Page page, const Json& data) {
  return page_of(page, data.dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace driftlock::cli
