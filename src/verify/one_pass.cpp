#include "src/verify/one_pass.hpp"

#include "src/harness/loading.hpp"
#include "src/reco/setup.hpp"
#include "src/verify/frames.hpp"
#include "src/verify/runs.hpp"
#include "src/verify/wedges.hpp"

#include <fmt/format.h>

namespace driftlock::verify {
namespace {

/// One frame or wedge, and the plainer forms of it that back ends have turned out to need.
class Forms {
 public:
  Forms(std::shared_ptr<const Verifier> first, Frame input, bool is_large, const Request& request)
      : verifiers_{std::move(first)},
        input_(std::move(input)),
        skips_twin_(is_large && request.only.empty()),
        request_(request) {}

  void run_each(const std::vector<Run>& planned, const Candidate& candidate,
                const std::string& wedge, Runs& runs, report::Checklist& checklist) {
    bool is_first = true;
    for (Run each : planned) {
      each.skips_twin = skips_twin_;
      if (const auto result = run(runs, candidate, each, checklist))
        runs.add(*result, candidate, wedge, std::exchange(is_first, false));
    }
  }

 private:
  /// Runs the back end on the first form whose clustering it does not decline, or else on the last.
  std::optional<RunResult> run(Runs& runs, const Candidate& candidate, const Run& run,
                               report::Checklist& checklist) {
    for (std::size_t form = 0;; ++form) {
      std::optional<RunResult> result = runs.run(verifiers_[form], candidate, run);
      const auto refusal = result ? result->refusal_to_cluster() : std::nullopt;
      // No plainer form helps a back end that declines the detector.
      const bool is_taken =
          candidate.probe.takes_any_detector || is_alice(input_.conditions.settings.detector);
      if (!refusal || !is_taken || (form + 1 == verifiers_.size() && !add_form())) return result;
      checklist.leave_out(
          candidate.name, dropped_[form],
          fmt::format("{}: {}, which it declines: {}", candidate.name, dropped_[form], *refusal));
    }
  }

  bool add_form() {
    const std::optional<std::string> key = drop_a_feature(input_, request_);
    if (!key) return false;
    dropped_.push_back(*key);
    verifiers_.push_back(std::make_shared<const Verifier>(verifiers_[0]->for_input(input_)));
    return true;
  }

  std::vector<std::shared_ptr<const Verifier>> verifiers_;
  std::vector<std::string> dropped_;  // What each form but the first lacks of the one before.
  Frame input_;
  bool skips_twin_;
  const Request& request_;
};

/// Why the candidate is not run on a standard frame, if it is not. A program cannot say whether it
/// takes any detector.
std::optional<std::string> why_left_out(const FrameToVerify& frame, const Candidate& candidate,
                                        const Request& request) {
  if (!frame.is_of_other_detector || !request.only.empty()) return std::nullopt;
  if (runs_programs(request))
    return fmt::format("detectors other than ALICE's, which --only {} tries", frame.name);
  if (candidate.probe.takes_any_detector) return std::nullopt;
  return fmt::format("{}: detectors other than ALICE's, as its takes_any_detector() is false",
                     candidate.name);
}

bool has_use_for(const Plan& plan, const FrameToVerify& frame, const Request& request) {
  return std::ranges::any_of(plan.candidates, [&](const Candidate& candidate) {
    return !candidate.probe.stages.empty() && candidate.probe.stages.front() <= frame.last_stage &&
           !why_left_out(frame, candidate, request);
  });
}

/// What all the frames of one `verify` share.
struct Pass {
  const Request& request;
  const BackendFactory& reference;
  const Standard& standard;
  const Plan& plan;
  Runs& runs;
  report::Report& report;
};

/// `number` frames have come before it.
void verify_frame(const FrameToVerify& frame, std::size_t number, const Pass& pass) {
  const Request& request = pass.request;
  report::Report& report = pass.report;
  const Frame input = frame.make();
  if (const std::string& doubt = input.conditions.provenance.doubt; !doubt.empty())
    report.say("Note: {}.", doubt);
  // A program may be slow to start, and the truth is that of the whole frame.
  const bool stays_whole = runs_programs(request) || request.contract;
  const std::vector<Wedge> wedges = stays_whole ? std::vector{Wedge{}} : wedges_of(input);
  for (const Wedge& wedge : wedges) {
    const std::string part = wedges.size() > 1 ? wedge.name() : "";
    if (!part.empty()) report.show_progress(part, &wedge - wedges.data(), wedges.size());
    const Frame piece = detached(part.empty() ? input : frame_of(input, wedge));
    const auto verifier = in_context(frame.description, [&] {
      return std::make_shared<const Verifier>(pass.reference, piece, pass.standard,
                                              frame.last_stage);
    });
    if (verifier->stages().empty() && !frame.name.empty()) continue;
    const Frame& expected = verifier->expected();
    report.say("input      {}{}: {}", frame.description, part.empty() ? "" : ", " + part,
               expected.digits ? grouped(expected.digits->host().size()) + " digits" : "clusters");
    Forms forms(verifier, piece, frame.is_large, request);
    for (const Candidate& candidate : pass.plan.candidates) {
      if (why_left_out(frame, candidate, request)) continue;
      forms.run_each(runs_of(candidate, frame.name, number, request), candidate, part, pass.runs,
                     report.checklist());
    }
  }
}

}  // namespace

report::Result verify_frames(const Request& request, report::Report& report) {
  if (request.shrink_seconds.value_or(0) < 0) throw InputError("--shrink must not be negative");
  ProcessingSettings processing = with_options({}, request).processing;
  processing.simd = SimdTarget::kAuto;  // So that `--backend cpu` can check another target.
  const BackendFactory reference = [processing] {
    return harness::Module(harness::kReference).create(processing);
  };
  const Standard standard = standard_of(request, reference, report);
  const std::vector<FrameToVerify> frames = frames_to_verify(request);
  Runs runs(request, report);
  const Plan plan = plan_of(request);

  const std::string device =
      harness::on_backend(harness::kReference, [&] { return reference()->device(); });
  report.say("reference  {}", request.reference.empty()
                                  ? fmt::format("{} ({})", harness::kReference, device)
                                  : request.reference);
  if (!request.reference.empty()) report.json()["reference"] = request.reference;
  report.json()["input"] = frames.size() == 1 ? frames[0].description : "the standard frames";

  for (const FrameToVerify& frame : frames) {
    for (const Candidate& candidate : plan.candidates) {
      if (const auto reason = why_left_out(frame, candidate, request))
        report.checklist().leave_out(candidate.name, frame.description, *reason);
    }
    if (!frame.name.empty() && !has_use_for(plan, frame, request)) continue;
    const std::size_t number = &frame - frames.data();
    report.show_progress(frame.description, number, frames.size());
    verify_frame(frame, number, {request, reference, standard, plan, runs, report});
  }
  for (const std::string& restriction : restrictions_of(request))
    report.checklist().leave_out("frames", restriction, restriction);
  return runs.finish(plan);
}

}  // namespace driftlock::verify
