#include "src/verify/verifier.hpp"

#include <driftlock/base/errors.hpp>
#include <driftlock/harness/runner.hpp>
#include "src/harness/detector_checks.hpp"
#include "src/harness/networks.hpp"
#include "src/harness/stand_in.hpp"
#include "src/io/loose_tables.hpp"
#include "src/verify/contract/contract.hpp"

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
  } catch (const StageFault& fault) {
    Comparison failed = not_compared(stage, Verdict::kFailed, fault.what());
    failed.way_of_failing = fault.way();
    return failed;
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

std::size_t records_in_result(const Answer& answer) {
  return records_in(row_of(answer.stages.back()).gives, answer.frame);
}

void require_peaks(Stage stage, const Frame& frame) {
  const NnSettings& nn = frame.conditions.settings.nn;
  if (stage == Stage::kClustering && nn.enabled && nn.keep_scores && !frame.clusters->host().peaks)
    throw InputError("nn.keepScores is on, and the clusters come without their peaks");
}

/// The order of tracks may change with the schedule, and nothing else.
Comparison compare_schedules(const Answer& first, Answer later) {
  later.is_in_any_order = true;
  if (!first.own_bytes) return compare_answers(first, later, {});
  const auto tables_of = [](const Answer& each) {
    const auto* const data = reinterpret_cast<const std::uint8_t*>(each.own_bytes->data());
    HostArray<std::uint8_t> bytes(data, data + each.own_bytes->size());
    return std::vector{
        io::Table{"bytes", each.own_bytes->size(), {io::owned_field("byte", std::move(bytes))}},
        io::table_of(each.frame.decompressed->host())};
  };
  return compare_tables(name_of(Stage::kCompression), tables_of(first), tables_of(later));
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

Verifier::Verifier(BackendFactory make_reference, Frame input, Standard standard, Stage last)
    : make_reference_(std::move(make_reference)),
      standard_(std::move(standard)),
      last_(last),
      stages_(stages_from(input.pages                       ? Stage::kUnpacking
                          : input.digits || !input.clusters ? Stage::kClustering
                                                            : Stage::kTracking)),
      expected_(detached(std::move(input))) {
  std::erase_if(stages_, [last](Stage stage) { return stage > last; });
  std::vector<Stage> ours = stages_;
  if (const std::vector<Stage>& asked = standard_.stages; !asked.empty()) {
    const bool has_input =
        !ours.empty() && ours.front() <= whole_of(asked.front()) && whole_of(asked.back()) <= last;
    stages_ = has_input ? std::vector{asked.back()} : std::vector<Stage>{};
    std::erase_if(ours, [&](Stage stage) { return !has_input || stage > whole_of(asked.back()); });
  }
  harness::resolve_settings(expected_);
  expected_.conditions.settings.processing.trace = true;
  const Conditions of_candidates = expected_.conditions;
  expected_.conditions = harness::with_built_in_engine(of_candidates);
  harness::resolve_settings(expected_);
  harness::Runner(*make_reference_()).run(ours, expected_, {.records_provenance = false});
  expected_.conditions.settings.nn = of_candidates.settings.nn;
  expected_.conditions.models = of_candidates.models;
  // A substage that is checked alone takes its input from the reference's trace.
  if (!stages_.empty() && row_of(stages_.back()).part_of)
    expose_trace(whole_of(stages_.back()), expected_);
  if (!standard_.other_reference || stages_.empty()) return;
  try {
    other_answer_ =
        of_whole_stage(standard_.other_reference(input_of(standard_.stages)), make_reference_);
  } catch (const BackendUnavailable&) {
    other_error_ = std::current_exception();
  }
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
  return check_isolated(
      stage, {expected_.conditions.settings.processing},
      [&](const std::vector<Stage>& stages, const Frame& input,
          const ProcessingSettings& /*same*/) { return answer_of(candidate, stages, input); });
}

Comparison Verifier::check_isolated(Stage stage, const std::vector<ProcessingSettings>& schedules,
                                    const Attempt& attempt) const {
  const std::vector<Stage> stages = run_as(stage);
  const auto answer_under = [&](const ProcessingSettings& schedule) {
    Frame input = input_of(stages);
    input.conditions.settings.processing = schedule;
    input.conditions.settings.processing.trace = true;
    return of_whole_stage(attempt(stages, input, schedule), make_reference_);
  };
  return or_failure(stage, [&] {
    if (other_error_) std::rethrow_exception(other_error_);
    const Answer ours{expected_, row_of(stage).part_of ? std::vector{whole_of(stage)} : stages};
    const Answer& wanted = other_answer_ ? *other_answer_ : ours;
    const Answer first = answer_under(schedules.front());
    const bool is_contract = standard_.contract && has_contract(stage);
    Comparison result =
        is_contract ? hold_to_contract(ours, wanted, first, *standard_.contract, make_reference_)
                    : compare_exactly(wanted, first);
    for (std::size_t i = 1; i < schedules.size() && result.verdict < Verdict::kDiffers; ++i) {
      const Answer later = answer_under(schedules[i]);
      Comparison again =
          is_contract ? compare_schedules(first, later) : compare_exactly(wanted, later);
      if (!is_finding(again.verdict)) continue;
      result = std::move(again);
      if (!is_contract) continue;
      result.cause = "The result depends on the schedule.";
      result.sides = {fmt::format("schedule {}", schedules[0].schedule_seed),
                      fmt::format("schedule {}", schedules[i].schedule_seed)};
    }
    if (is_contract && schedules.size() == 1)
      result.left_out.emplace_back(
          "whether other schedules give the same result, which --schedules 2 checks");
    result.is_empty |= !has_work(stages.front(), expected_) || has_idle_substages(first, expected_);
    if (!is_contract && !is_finding(result.verdict) && records_in_result(wanted) == 0 &&
        records_in_result(ours) > 0) {
      // Two programs that share a broken reader would agree on that.
      result.is_empty = true;
      result.note = "the result of --reference is empty";
    }
    return result;
  });
}

Frame Verifier::input_of(const std::vector<Stage>& stages) const {
  Frame input = expected_;
  drop_replaced_products(stages.front(), input);
  return input;
}

Comparison Verifier::compare_exactly(const Answer& wanted, const Answer& own) const {
  if (own.has(Stage::kClustering) && !own.lacking.contains("peaks"))
    require_peaks(Stage::kClustering, own.frame);
  Comparison comparison = compare_answers(wanted, own, standard_.tolerance);
  std::vector<std::string> lacking;
  std::ranges::set_difference(own.lacking, wanted.lacking, std::back_inserter(lacking));
  if (!wanted.lacking.empty())
    comparison.left_out.push_back(
        fmt::format("what the reference does not write: {}", fmt::join(wanted.lacking, ", ")));
  if (lacking.empty()) return comparison;
  const std::string what =
      fmt::format("what the program does not write: {}", fmt::join(lacking, ", "));
  if (standard_.may_lack_columns || is_finding(comparison.verdict)) {
    comparison.left_out.push_back(what);
  } else {
    comparison.verdict = Verdict::kUnchecked;
    comparison.note = what + "; the rest agrees, and --may-decline is content with that";
  }
  return comparison;
}

Comparison Verifier::compare(StageComparer& comparer, Stage stage, const Frame& a,
                             const Frame& b) const {
  require_peaks(stage, b);
  Comparison comparison = comparer.compare(stage, a, b);
  comparison.is_empty = !has_work(stage, expected_);
  return comparison;
}

std::vector<Comparison> Verifier::check_chained(Backend& candidate,
                                                const std::function<void(Stage)>& on_stage) const {
  Frame frame = expected_;
  frame.conditions.settings.processing.trace = standard_.tolerance.peaks.has_value();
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
      harness::require_detector_taken(candidate, frame.conditions.settings.detector);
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
  StageComparer comparer(standard_.tolerance);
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
