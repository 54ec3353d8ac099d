// verify --frames: a report for each frame, and all of them as one.

#include <driftlock/cli/campaign.hpp>
#include <driftlock/cli/progress.hpp>
#include <driftlock/cli/setup.hpp>
#include <driftlock/cli/verify.hpp>
#include <driftlock/cli/verify_plan.hpp>
#include <driftlock/core/settings_text.hpp>

#include <fmt/format.h>

namespace driftlock::harness {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TestCase, suite, name, outcome, message, details, rule)

}  // namespace driftlock::harness

namespace driftlock::cli {
namespace {

/// A verdict on one build of a back end says nothing of the next, so the modules are part of it.
Json identity_of_verification(const Options& options) {
  Json identity = identity_of(verified_settings(options), options);
  identity["the reference"] = file_hash(harness::module_path(kReference));
  std::vector<std::string> schedules;
  for (Run& run : plan_runs(options).runs) {
    identity["back end " + std::filesystem::path(run.backend).filename().string()] =
        file_hash(harness::module_path(run.module));
    run.processing.threads = run.processing.device = 0;
    schedules.push_back(overrides_between({}, {.processing = run.processing}));
  }
  identity["the schedules"] = fmt::format("{}", fmt::join(schedules, " | "));
  return identity;
}

Json verify_one(const Options& options, int frame, Report& campaign_report) {
  show_progress(options, frame_name(frame), frame, *options.frames);
  Options own = options_for_frame(options, frame);
  own.quiet = true;
  own.fixtures =
      std::filesystem::path(options.fixtures.empty() ? kDefaultFixtureFolder : options.fixtures) /
      frame_name(frame);
  Report report("verify", own);
  report.print_like(campaign_report);
  const ExitStatus status = verify_frame(own, report);
  campaign_report.say("{}: {}", frame_name(frame), report.json()["verdict"].get<std::string>());
  return {
      {"passed", status == kSuccess},
      {"verdict", report.json()["verdict"]},
      {"details", {{"report", report.json()}, {"cases", Json(nlohmann::json(report.cases()))}}}};
}

}  // namespace

ExitStatus verify_campaign(const Options& options) {
  if (!options.sarif.empty() || !options.html.empty()) {
    throw InputError("--sarif and --html show one frame; replay it with --set sim.frame=N");
  }
  const Json identity = identity_of_verification(options);
  Campaign campaign(options, "verify");
  Report& report = campaign.report();
  const std::map<int, Json>& records =
      campaign.run({identity, [&](int frame) { return verify_one(options, frame, report); },
                    [](const Json& record) { return record.contains("details"); }});

  std::vector<int> failed;
  bool own_failed = false;
  report.json()["reports"] = Json::object();
  for (const auto& [frame, record] : records) {
    report.json()["reports"][frame_name(frame)] = record.at("details").at("report");
    for (harness::TestCase each : nlohmann::json(record.at("details").at("cases"))) {
      each.suite = frame_name(frame) + ", " + each.suite;
      report.add_case(each);
    }
    if (record.at("passed")) continue;
    failed.push_back(frame);
    own_failed |= campaign.is_own(frame);
  }
  for (const int frame : report.json()["missing"]) {
    report.add_case({frame_name(frame), "all stages", harness::TestCase::Outcome::kSkipped,
                     "its shard has not done it"});
  }
  if (!records.empty()) {
    for (const Json& skipped : records.begin()->second.at("details").at("report").at("not_run"))
      report.say("{} not run: {}", skipped.value("backend", ""), skipped.value("reason", ""));
  }

  const bool is_complete = report.json()["missing"].empty();
  report.json()["verdict"] = !failed.empty() ? "failed" : is_complete ? "passed" : "incomplete";
  if (!failed.empty()) {
    report.print(fmt::format("\nFAILED: frames {}", fmt::join(failed, ", ")));
  } else if (is_complete) {
    report.say("\nPASSED: all {} frames", records.size());
  }
  return report.finish(own_failed ? kFinding : kSuccess);
}

}  // namespace driftlock::cli
