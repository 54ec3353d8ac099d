// verify --frames: a report for each frame, and all of them as one.

#include <driftlock/cli/campaign.hpp>
#include <driftlock/cli/progress.hpp>
#include <driftlock/cli/setup.hpp>
#include <driftlock/cli/verify.hpp>
#include <driftlock/cli/verify_frames.hpp>
#include <driftlock/cli/verify_plan.hpp>
#include <driftlock/core/settings_text.hpp>
#include <driftlock/harness/saved_input.hpp>

#include <fmt/format.h>

namespace driftlock::harness {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Check, suite, name, outcome, message, details, rule)

}  // namespace driftlock::harness

namespace driftlock::cli {
namespace {

/// A verdict on one build of a back end, or on one card, says nothing of the next.
Json identity_of_verification(const Options& options) {
  Json identity = identity_of(verified_settings(options), options);
  identity["the frames"] = restrictions_of(options);
  identity["--only"] = options.only;
  identity["--may-decline"] = options.may_decline;
  identity["--unchecked"] = options.unchecked;
  identity["the reference"] = file_hash(harness::module_path(kReference));
  std::vector<std::string> schedules;
  for (const Candidate& candidate : plan_of(options).candidates) {
    const std::string name = std::filesystem::path(candidate.name).filename();
    identity["back end " + name] = file_hash(harness::module_path(candidate.name));
    if (!candidate.probe.emulated) identity["the device of " + name] = candidate.probe.device;
    for (const std::filesystem::path library : candidate.probe.libraries)
      identity["library " + library.filename().string()] = file_hash(library);
    for (Run& run : runs_of(candidate, {}, 0, options)) {
      run.processing.threads = run.processing.device = 0;
      schedules.push_back(overrides_between({}, {.processing = run.processing}));
    }
  }
  identity["the schedules"] = fmt::format("{}", fmt::join(schedules, " | "));
  return identity;
}

/// A frame that could not be checked is tried again.
bool is_done(int frame, const Json& record) {
  return record.value("frame", Json()) == frame && record.contains("details") &&
         record.value("verdict", Json()) != "not checked";
}

Json verify_one(const Options& options, int frame, Report& campaign_report) {
  show_progress(options, frame_name(frame), frame, *options.frames);
  Options own = options_for_frame(options, frame);
  own.quiet = true;
  own.fixtures =
      std::filesystem::path(options.fixtures.empty() ? harness::kFailureFolder : options.fixtures) /
      frame_name(frame);
  Report report("verify", own);
  report.print_like(campaign_report);
  const ExitStatus status = verify_frames(own, report);
  campaign_report.say("{}: {}", frame_name(frame), report.json()["verdict"].get<std::string>());
  return {
      {"frame", frame},
      {"passed", status == kSuccess},
      {"verdict", report.json()["verdict"]},
      {"details",
       {{"report", report.json()}, {"cases", Json(nlohmann::json(report.checklist().checks()))}}}};
}

}  // namespace

ExitStatus verify_campaign(const Options& options) {
  if (!options.sarif.empty() || !options.html.empty()) {
    throw InputError("--sarif and --html show one frame; replay it with --set sim.frame=N");
  }
  const Json identity = identity_of_verification(options);
  Campaign campaign(options, "verify");
  Report& report = campaign.report();
  const std::map<int, Json>& records = campaign.run(
      {identity, [&](int frame) { return verify_one(options, frame, report); }, is_done});

  harness::Checklist& checklist = report.checklist();
  std::vector<int> failed;
  Json::object_t reports;
  reports.reserve(records.size());
  for (const auto& [frame, record] : records) {
    try {
      const Json& details = record.at("details");
      reports.emplace_back(frame_name(frame), details.at("report"));
      for (harness::Check check : nlohmann::json(details.at("cases"))) {
        check.suite = frame_name(frame) + ", " + check.suite;
        checklist.add(check);
      }
      if (details.at("report").at("status") == kFinding) failed.push_back(frame);
    } catch (const Json::exception&) {
      throw InputError(fmt::format("{}.json: its report is not whole; remove it to redo the frame",
                                   (campaign.folder() / frame_name(frame)).string()));
    }
  }
  report.json()["reports"] = std::move(reports);
  for (const int frame : report.json()["missing"])
    checklist.leave_out(frame_name(frame), "all stages",
                        "the frames that other shards have yet to do");
  if (!campaign.has_own_frames())
    checklist.cannot_check("campaign", "shard",
                           "this shard has no frame, as there are more shards than frames");

  const bool is_complete = report.json()["missing"].empty();
  report.set_verdict(!failed.empty() ? "failed" : is_complete ? "passed" : "incomplete");
  return report.conclude(is_complete
                             ? fmt::format("all {} frames", records.size())
                             : fmt::format("{} of {} frames", records.size(), *options.frames),
                         fmt::format("frames {}", fmt::join(failed, ", ")));
}

}  // namespace driftlock::cli
