#include <driftlock/harness/verify.hpp>

#include <driftlock/core/errors.hpp>
#include <driftlock/harness/nn/models.hpp>
#include <driftlock/harness/pipeline.hpp>

namespace driftlock::harness {
namespace {

Comparison not_compared(Stage stage, Verdict verdict, std::string note) {
  return {std::string(name_of(stage)), verdict, {}, std::move(note)};
}

template <class Work>
Comparison or_failure(Stage stage, Work work) {
  try {
    return work();
  } catch (const Declined& refusal) {
    return not_compared(stage, Verdict::kSkipped, std::string("declined: ") + refusal.what());
  } catch (const OutOfDeviceMemory& error) {
    return not_compared(stage, Verdict::kFailed, error.what());
  } catch (const BackendUnavailable&) {
    throw;  // The virtual device cannot run the stage, which says nothing of whether it is right.
  } catch (const std::exception& error) {
    return not_compared(stage, Verdict::kFailed, error.what());
  }
}

/// Runs the reference on a candidate's products, which it would otherwise trust.
void run_on_unchecked(Backend& reference, Stage stage, Frame& frame) {
  if (stage > Stage::kClustering) validate(frame.clusters->host());
  if (stage > Stage::kTracking)
    validate(frame.sector_tracks->host(), frame.clusters->host().size());
  if (stage == Stage::kCompression) {
    validate(frame.tracks->host());
    if (frame.tracks->host().attachment.size() != frame.clusters->host().size()) {
      throw InputError("the merged tracks do not have a claim for each cluster");
    }
  }
  if (stage == Stage::kEncoding)
    frame.compressed = CompressedClusters::open(frame.compressed->host().bytes());
  if (stage == Stage::kDecoding)
    frame.encoded = EncodedClusters::open(frame.encoded->host().bytes());
  if (stage == Stage::kDecompression)
    frame.decoded = CompressedClusters::open(frame.decoded->host().bytes());
  run_stage(reference, stage, frame);
}

constexpr const char* kNotProvided = "the back end does not have this stage";

}  // namespace

Verifier::Verifier(BackendFactory make_reference, Frame input, Tolerance tolerance)
    : make_reference_(std::move(make_reference)),
      tolerance_(std::move(tolerance)),
      stages_(kStages.begin() + (input.digits || !input.clusters ? 0 : 1), kStages.end()),
      expected_(detached(std::move(input))) {
  if (expected_.pages) stages_.insert(stages_.begin(), Stage::kUnpacking);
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
    return StageComparer(tolerance_).compare(stage, expected_, frame);
  });
}

std::vector<Comparison> Verifier::check_chained(Backend& candidate,
                                                const std::function<void(Stage)>& on_stage) const {
  Frame frame = expected_;
  std::map<Stage, Comparison> settled;
  bool broken = false;
  for (const Stage stage : stages_) {
    if (broken) {
      settled[stage] = not_compared(stage, Verdict::kSkipped, "an earlier stage failed");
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
        run_on_unchecked(*make_reference_(), stage, frame);
        return outcome;
      });
    }
    broken = outcome.verdict == Verdict::kFailed;
    if (outcome.verdict != Verdict::kIdentical) settled[stage] = outcome;
  }

  std::vector<Comparison> results;
  StageComparer comparer(tolerance_);
  bool inexact = false;
  for (const Stage stage : stages_) {
    if (on_stage) on_stage(stage);
    results.push_back(settled.contains(stage) ? settled[stage] : or_failure(stage, [&] {
      if (!inexact || comparer.tolerates(stage)) return comparer.compare(stage, expected_, frame);
      // An exact stage after an inexact one must match the reference on the same input.
      Frame redone = frame;
      run_on_unchecked(*make_reference_(), stage, redone);
      return comparer.compare(stage, redone, frame);
    }));
    inexact |= comparer.tolerates(stage) && results.back().verdict > Verdict::kIdentical;
  }
  return results;
}

}  // namespace driftlock::harness
