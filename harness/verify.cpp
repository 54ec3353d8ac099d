#include <driftlock/harness/verify.hpp>

#include <driftlock/core/errors.hpp>
#include <driftlock/harness/nn/models.hpp>
#include <driftlock/harness/pipeline.hpp>
#include <driftlock/harness/stand_in.hpp>

namespace driftlock::harness {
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

bool has_work(Stage stage, const Frame& frame) {
  if (stage <= Stage::kClustering) return frame.digits->host().size() > 0;
  if (stage == Stage::kSectorOutput || stage == Stage::kMerging)
    return frame.sector_tracks->host().size() > 0;
  if (stage >= Stage::kEncoding) return frame.compressed->host().size() > 0;
  return frame.clusters->host().size() > 0;
}

}  // namespace

Checklist Verification::checklist() const {
  Checklist list;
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
      stages_(kStages.begin() + (input.digits || !input.clusters ? 0 : 1), kStages.end()),
      expected_(detached(std::move(input))) {
  if (expected_.pages) stages_.insert(stages_.begin(), Stage::kUnpacking);
  std::erase_if(stages_, [last](Stage stage) { return stage > last; });
  resolve_settings(expected_);
  expected_.conditions.settings.processing.trace = true;
  const Conditions of_candidates = expected_.conditions;
  expected_.conditions = with_built_in_engine(of_candidates);
  resolve_settings(expected_);
  run_stages(*make_reference_(), stages_, expected_);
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
    run_stage(candidate, stage, frame);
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
    run_stage(*with_stand_in(nullptr, make_reference_()), stage, on);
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
      run_stage(candidate, stage, frame);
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

}  // namespace driftlock::harness
