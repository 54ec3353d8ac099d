#include "src/verify/verifier.hpp"

#include <driftlock/base/errors.hpp>
#include <driftlock/harness/runner.hpp>
#include "src/harness/networks.hpp"
#include "src/harness/stand_in.hpp"

namespace driftlock::verify {
namespace {

Comparison not_compared(Stage stage, Verdict verdict, std::string_view note) {
  return {std::string(name_of(stage)), verdict, {}, std::string(note)};
}

template <class Work>
Comparison or_failure(Stage stage, Work work) {
  try {
    return work();
  } catch (const Declined& refusal) {
    return not_compared(stage, Verdict::kSkipped, std::string(kDeclined) + refusal.what());
  } catch (const BackendUnavailable& error) {
    // The device is too small, or cannot run the stage. That says nothing of whether it is right.
    return not_compared(stage, Verdict::kUnchecked, error.what());
  } catch (const std::exception& error) {
    return not_compared(stage, Verdict::kFailed, error.what());
  }
}

/// A stage has nothing to work on if one of the products that it needs is empty.
bool has_work(Stage stage, const Frame& frame) {
  for (const Slot slot : row_of(stage).needs) {
    if (records_in(slot, frame) == 0) return false;
  }
  return true;
}

}  // namespace

report::Checklist Verification::checklist() const {
  report::Checklist list;
  for (const auto& [comparisons, mode] :
       {std::pair(&isolated, "isolated"), {&chained, "chained"}}) {
    for (const Comparison& comparison : *comparisons) {
      if (comparison.note != kNotProvided) list.add(check_of(comparison, mode));
    }
  }
  return list;
}

Verifier::Verifier(BackendFactory make_reference, Frame input, Tolerance tolerance, Stage last)
    : make_reference_(std::move(make_reference)),
      tolerance_(std::move(tolerance)),
      stages_(stages_from(input.pages                       ? Stage::kUnpacking
                          : input.digits || !input.clusters ? Stage::kClustering
                                                            : Stage::kTracking)),
      expected_(detached(std::move(input))) {
  std::erase_if(stages_, [last](Stage stage) { return stage > last; });
  harness::resolve_settings(expected_);
  expected_.conditions.settings.processing.trace = true;
  const Conditions of_candidates = expected_.conditions;
  expected_.conditions = harness::with_built_in_engine(of_candidates);
  harness::resolve_settings(expected_);
  harness::Runner(*make_reference_()).run(stages_, expected_, {.records_provenance = false});
  expected_.conditions.settings.nn = of_candidates.settings.nn;
  expected_.conditions.models = of_candidates.models;
}

Verifier Verifier::under(ProcessingSettings processing) const {
  Verifier changed = *this;
  processing.trace = true;
  changed.expected_.conditions.settings.processing = processing;
  return changed;
}

Verification Verifier::check(Backend& candidate) const {
  Verification verification;
  for (const Stage stage : stages_)
    verification.isolated.push_back(check_isolated(candidate, stage));
  verification.chained = check_chained(candidate);
  return verification;
}

Comparison Verifier::check_isolated(Backend& candidate, Stage stage) const {
  if (!candidate.provides(stage)) return not_compared(stage, Verdict::kSkipped, kNotProvided);
  return or_failure(stage, [&] {
    Frame frame = expected_;
    start_stage(candidate, stage, frame);
    candidate.wait();
    StageComparer comparer(tolerance_);
    return compare(comparer, stage, expected_, frame);
  });
}

Comparison Verifier::compare(StageComparer& comparer, Stage stage, const Frame& a,
                             const Frame& b) const {
  const NnSettings& nn = a.conditions.settings.nn;
  if (stage == Stage::kClustering && nn.enabled && nn.keep_scores && !b.clusters->host().peaks)
    throw InputError("nn.keepScores is on, and the clusters come without their peaks");
  Comparison comparison = comparer.compare(stage, a, b);
  comparison.is_empty = !has_work(stage, expected_);
  return comparison;
}

std::vector<Comparison> Verifier::check_chained(Backend& candidate,
                                                const std::function<void(Stage)>& on_stage) const {
  Frame frame = expected_;
  frame.conditions.settings.processing.trace = tolerance_.peaks.has_value();
  const auto run_reference = [this](Stage stage, Frame& on) {
    start_stage(*harness::with_stand_in(nullptr, make_reference_()), stage, on);
  };
  std::map<Stage, Comparison> settled;
  bool broken = false;
  for (const Stage stage : stages_) {
    if (broken) {
      settled[stage] = not_compared(stage, Verdict::kSkipped, "an earlier stage gave no result");
      continue;
    }
    if (on_stage) on_stage(stage);
    Comparison outcome = or_failure(stage, [&] {
      if (!candidate.provides(stage)) return not_compared(stage, Verdict::kSkipped, kNotProvided);
      start_stage(candidate, stage, frame);
      return Comparison{.verdict = Verdict::kIdentical};  // Until its result is read.
    });
    if (outcome.verdict == Verdict::kSkipped) {
      outcome = or_failure(stage, [&] {
        in_context("the reference stands in for it, and refuses what the back end has made",
                   [&] { run_reference(stage, frame); });
        return outcome;
      });
    }
    broken = outcome.verdict >= Verdict::kUnchecked;
    if (outcome.verdict != Verdict::kIdentical) settled[stage] = outcome;
  }

  std::vector<Comparison> results;
  StageComparer comparer(tolerance_);
  bool inexact = false;
  for (const Stage stage : stages_) {
    if (on_stage) on_stage(stage);
    results.push_back(settled.contains(stage) ? settled[stage] : or_failure(stage, [&] {
      if (!inexact || comparer.tolerates(stage)) return compare(comparer, stage, expected_, frame);
      // An exact stage after an inexact one must match the reference on the same input.
      Frame redone = frame;
      run_reference(stage, redone);
      return compare(comparer, stage, redone, frame);
    }));
    inexact |= comparer.tolerates(stage) && results.back().verdict > Verdict::kIdentical;
  }
  return results;
}

}  // namespace driftlock::verify
