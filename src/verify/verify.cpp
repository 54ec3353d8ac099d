#include <driftlock/verify/verify.hpp>
#include "src/campaign/frame_settings.hpp"

#include <driftlock/core/settings_text.hpp>
#include "src/campaign/campaign.hpp"
#include "src/harness/loading.hpp"
#include "src/reco/setup.hpp"
#include "src/verify/frames.hpp"
#include "src/verify/one_pass.hpp"
#include "src/verify/plan.hpp"
#include "src/verify/saved_input.hpp"

#include <fmt/format.h>

namespace driftlock::report {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Check, suite, name, outcome, message, details, rule)

}  // namespace driftlock::report

namespace driftlock::verify {
namespace {

using campaign::file_hash;
using campaign::frame_name;

/// Only options that are given are named, so that a campaign without them keeps its identity.
void add_identity_of_programs(const Request& request, Json& identity) {
  for (const auto& [option, command] : {std::pair("--program", request.program),
                                        {"--reference", request.reference},
                                        {"--decoder", request.decoder}}) {
    if (!command.empty()) identity[option] = command;
    for (const std::filesystem::path& file : files_named_in(command))
      identity[fmt::format("the file {} of {}", file.filename().string(), option)] =
          file_hash(file);
  }
  if (!request.stage.empty()) identity["--stage"] = request.stage;
  if (request.virtual_device) identity["--virtual-device"] = true;
  if (request.contract) identity["--contract"] = request.margins;
  if (request.budget) identity["--budget"] = *request.budget;
}

/// A verdict on one build of a back end, or on one card, says nothing of the next.
Json identity_of_verification(const Request& request) {
  Json identity =
      identity_of(verified_settings(request), request,
                  {{"--tolerance", request.tolerance}, {"--suppressions", request.suppressions}});
  identity["the frames"] = restrictions_of(request);
  identity["--only"] = request.only;
  identity["--may-decline"] = request.may_decline;
  identity["--unchecked"] = request.unchecked;
  identity["the reference"] = file_hash(harness::module_path(harness::kReference));
  add_identity_of_programs(request, identity);
  std::vector<std::string> schedules;
  for (const Candidate& candidate : plan_of(request).candidates) {
    const std::string name = std::filesystem::path(candidate.name).filename();
    if (!candidate.program)
      identity["back end " + name] = file_hash(harness::module_path(candidate.name));
    if (!candidate.probe.emulated) identity["the device of " + name] = candidate.probe.device;
    for (const std::filesystem::path library : candidate.probe.libraries)
      identity["library " + library.filename().string()] = file_hash(library);
    for (const Run& run : runs_of(candidate, {}, 0, request)) {
      for (ProcessingSettings schedule : run.schedules()) {
        schedule.threads = schedule.device = 0;
        schedules.push_back(overrides_between({}, {.processing = schedule}));
      }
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

Json verify_one(const Request& request, int frame, report::Report& campaign_report) {
  campaign_report.show_progress(frame_name(frame), frame, *request.frames);
  Request own = request;
  narrow_to_frame(frame, own);
  own.fixtures =
      std::filesystem::path(request.fixtures.empty() ? kFailureFolder : request.fixtures) /
      frame_name(frame);
  report::Report report("verify", campaign_report.quiet_listener());
  const ExitStatus status = verify_frames(own, report).status;
  campaign_report.say("{}: {}", frame_name(frame), report.json()["verdict"].get<std::string>());
  return {
      {"frame", frame},
      {"passed", status == kSuccess},
      {"verdict", report.json()["verdict"]},
      {"details",
       {{"report", report.json()}, {"cases", Json(nlohmann::json(report.checklist().checks()))}}}};
}

/// Keeps a report for each frame, and gives all of them as one.
report::Result verify_campaign(const Request& request, report::Listener listener) {
  const Json identity = identity_of_verification(request);
  campaign::Campaign campaign(request, "verify", std::move(listener));
  report::Report& report = campaign.report();
  const std::map<int, Json>& records = campaign.run(
      {identity, [&](int frame) { return verify_one(request, frame, report); }, is_done});

  report::Checklist& checklist = report.checklist();
  std::vector<int> failed;
  Json::object_t reports;
  reports.reserve(records.size());
  for (const auto& [frame, record] : records) {
    try {
      const Json& details = record.at("details");
      reports.emplace_back(frame_name(frame), details.at("report"));
      for (report::Check check : nlohmann::json(details.at("cases"))) {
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
  if (runs_programs(request)) {
    checklist.leave_out("campaign", "changes",
                        "any change, since a frame was done, of files that the program uses and "
                        "its command does not name");
  }
  if (!campaign.has_own_frames())
    checklist.cannot_check("campaign", "shard",
                           "this shard has no frame, as there are more shards than frames");

  const bool is_complete = report.json()["missing"].empty();
  report.set_verdict(!failed.empty() ? "failed" : is_complete ? "passed" : "incomplete");
  return report.conclude(is_complete
                             ? fmt::format("all {} frames", records.size())
                             : fmt::format("{} of {} frames", records.size(), *request.frames),
                         fmt::format("frames {}", fmt::join(failed, ", ")));
}

}  // namespace

report::Result run(const Request& request, report::Listener listener) {
  refuse_lone_shard(request);
  refuse_mismatched_options(request);
  if (!request.input.empty() && (!request.preset.empty() || request.tracks || request.orbits ||
                                 request.seed || request.frames)) {
    throw InputError(
        "--preset, --tracks, --orbits, --seed and --frames describe a simulation, not a given "
        "INPUT");
  }
  if (request.input.empty() && !request.conditions.empty())
    throw InputError("--conditions are those of an INPUT, and there is none");
  if (request.shrink_seconds == 0 && !request.fixtures.empty())
    throw InputError("--fixtures is where a shrunk input goes, and --shrink 0 makes none");
  if (request.in_process && request.timeout)
    throw InputError("--timeout ends a child process, and --in-process starts none");
  if (request.frames) return verify_campaign(request, std::move(listener));
  if (!request.folder.empty())
    throw InputError("--output is the folder of a campaign, so it needs --frames");
  report::Report report("verify", std::move(listener));
  return verify_frames(request, report);
}

}  // namespace driftlock::verify
