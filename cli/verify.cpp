// The verify command.

#include <driftlock/cli/verify.hpp>

#include <driftlock/cli/progress.hpp>
#include <driftlock/cli/setup.hpp>
#include <driftlock/cli/verify_frames.hpp>
#include <driftlock/cli/verify_runs.hpp>
#include <driftlock/harness/wedges.hpp>

#include <fmt/format.h>

namespace driftlock::cli {
namespace {

/// One frame or wedge, and the plainer forms of it that back ends have turned out to need.
class Forms {
 public:
  Forms(Runs::Verifier first, Frame input, bool is_large, const Options& options)
      : verifiers_{std::move(first)},
        input_(std::move(input)),
        skips_twin_(is_large && options.only.empty()),
        options_(options) {}

  void run_each(const std::vector<Run>& planned, const Candidate& candidate,
                const std::string& wedge, Runs& runs, harness::Checklist& checklist) {
    bool is_first = true;
    for (Run each : planned) {
      each.skips_twin = skips_twin_;
      if (const auto result = run(runs, candidate, each, checklist))
        runs.add(*result, candidate, wedge, std::exchange(is_first, false));
    }
  }

 private:
  /// Runs the back end on the first form whose clustering it does not decline, or else on the last.
  std::optional<Runs::Result> run(Runs& runs, const Candidate& candidate, const Run& run,
                                  harness::Checklist& checklist) {
    for (std::size_t form = 0;; ++form) {
      std::optional<Runs::Result> result = runs.run(verifiers_[form], candidate, run);
      const auto refusal = result ? result->refusal_to_cluster() : std::nullopt;
      if (!refusal || (form + 1 == verifiers_.size() && !add_form())) return result;
      checklist.leave_out(
          candidate.name, dropped_[form],
          fmt::format("{}: {}, which it declines: {}", candidate.name, dropped_[form], *refusal));
    }
  }

  bool add_form() {
    const std::optional<std::string> key = drop_a_feature(input_, options_);
    if (!key) return false;
    dropped_.push_back(*key);
    verifiers_.push_back(
        std::make_shared<const harness::Verifier>(verifiers_[0]->for_input(input_)));
    return true;
  }

  std::vector<Runs::Verifier> verifiers_;
  std::vector<std::string> dropped_;  // What each form but the first lacks of the one before.
  Frame input_;
  bool skips_twin_;
  const Options& options_;
};

bool has_use_for(const Plan& plan, const FrameToVerify& frame) {
  return std::ranges::any_of(plan.candidates, [&](const Candidate& candidate) {
    return !candidate.probe.stages.empty() && candidate.probe.stages.front() <= frame.last_stage;
  });
}

}  // namespace

ExitStatus verify_frames(const Options& options, Report& report) {
  if (options.shrink_seconds.value_or(0) < 0) throw InputError("--shrink must not be negative");
  ProcessingSettings processing = with_options({}, options).processing;
  const harness::Tolerance tolerance = tolerance_of(options);
  const std::vector<FrameToVerify> frames = frames_to_verify(options);
  Runs runs(options, report);
  const Plan plan = plan_of(options);

  processing.simd = SimdTarget::kAuto;  // So that `--backend cpu` can check another target.
  const harness::BackendFactory reference = [processing] {
    return harness::Module(kReference).create(processing);
  };
  report.say("reference  {} ({})", kReference,
             on_backend(kReference, [&] { return reference()->device(); }));
  report.json()["input"] = frames.size() == 1 ? frames[0].description : "the standard frames";

  for (const FrameToVerify& frame : frames) {
    if (!frame.name.empty() && !has_use_for(plan, frame)) continue;
    const std::size_t number = &frame - frames.data();
    show_progress(options, frame.description, number, frames.size());
    const Frame input = frame.make();
    const std::vector<harness::Wedge> wedges = harness::wedges_of(input);
    for (const harness::Wedge& wedge : wedges) {
      const std::string part = wedges.size() > 1 ? wedge.name() : "";
      if (!part.empty()) show_progress(options, part, &wedge - wedges.data(), wedges.size());
      const Frame piece = detached(part.empty() ? input : harness::frame_of(input, wedge));
      const auto verifier = in_context(frame.description, [&] {
        return std::make_shared<const harness::Verifier>(reference, piece, tolerance,
                                                         frame.last_stage);
      });
      const Frame& expected = verifier->expected();
      report.say(
          "input      {}{}: {}", frame.description, part.empty() ? "" : ", " + part,
          expected.digits ? grouped(expected.digits->host().size()) + " digits" : "clusters");
      Forms forms(verifier, piece, frame.is_large, options);
      for (const Candidate& candidate : plan.candidates) {
        forms.run_each(runs_of(candidate, frame.name, number, options), candidate, part, runs,
                       report.checklist());
      }
    }
  }
  for (const std::string& restriction : restrictions_of(options))
    report.checklist().leave_out("frames", restriction, restriction);
  return runs.finish(plan);
}

ExitStatus verify(const Options& options) {
  refuse_lone_shard(options);
  if (!options.input.empty() && (!options.preset.empty() || options.tracks || options.orbits ||
                                 options.seed || options.frames)) {
    throw InputError(
        "--preset, --tracks, --orbits, --seed and --frames describe a simulation, not a given "
        "INPUT");
  }
  if (options.input.empty() && !options.conditions.empty())
    throw InputError("--conditions are those of an INPUT, and there is none");
  if (options.shrink_seconds == 0 && !options.fixtures.empty())
    throw InputError("--fixtures is where a shrunk input goes, and --shrink 0 makes none");
  if (options.in_process && options.timeout)
    throw InputError("--timeout ends a child process, and --in-process starts none");
  if (options.frames) return verify_campaign(options);
  if (!options.output.empty())
    throw InputError("--output is the folder of a campaign, so it needs --frames");
  Report report("verify", options);
  return verify_frames(options, report);
}

}  // namespace driftlock::cli
