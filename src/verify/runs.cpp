#include "src/verify/runs.hpp"

#include "src/harness/loading.hpp"
#include "src/reco/setup.hpp"
#include "src/verify/compare/comparison_report.hpp"
#include "src/verify/compare/neighbourhood_json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace driftlock::verify {
namespace {

using report::Check;

bool is_declined(const Comparison& comparison) { return comparison.note.starts_with(kDeclined); }

/// The module's own results, except where its twin's are worse.
Verification verification_of(const RunResult& result, const std::string& module) {
  const std::vector<Stage>& stages = result.verifier->stages();
  Verification all;
  for (const Stage stage : stages) {
    all.isolated.push_back(
        {std::string(name_of(stage)), Verdict::kSkipped, {}, std::string(kNotProvided)});
  }
  all.chained = all.isolated;
  const auto take = [&](Comparison& kept, Comparison other, const Trial& trial) {
    if (trial.module != module) {
      if (other.verdict <= std::max(kept.verdict, Verdict::kWithinMargins)) return;
      other.cause =
          "Only the checked twin, which is compiled otherwise, shows this. " + other.cause;
    }
    kept = std::move(other);
  };
  for (const PartResult& part : result.parts) {
    for (std::size_t i = 0; i < stages.size(); ++i) {
      if (part.trial.part == stages[i]) take(all.isolated[i], part.comparisons[0], part.trial);
      if (!part.trial.part) take(all.chained[i], part.comparisons[i], part.trial);
    }
  }
  if (stages.size() == 1 && result.verifier->has_chain()) all.chained = all.isolated;
  return all;
}

/// For each stage its neighbourhood, or null.
Json neighbourhoods_of(const std::vector<Comparison>& comparisons) {
  Json list = Json::array();
  for (const Comparison& each : comparisons)
    list.push_back(Json(nlohmann::json(each.neighbourhood)));
  return list;
}

void add_records(Comparison& sum, const Comparison& more) {
  add_figures(sum.figures, more.figures);
  for (const TableComparison& table : more.tables) {
    auto known = std::ranges::find(sum.tables, table.table, &TableComparison::table);
    if (known == sum.tables.end()) known = sum.tables.insert(known, {table.table});
    known->records += table.records;
    if (!table.allowed_share) continue;
    known->allowed_share = table.allowed_share;
    known->differing += table.differing;
    if (more.tables.front().decisions) known->excused += table.excused;  // For the networks' sake.
    if (!table.decisions) continue;
    const Decisions before = known->decisions.value_or(Decisions{});
    known->decisions = {before.borderline + table.decisions->borderline,
                        before.changed + table.decisions->changed};
  }
}

/// A share of a small frame may be less than one record. Such a frame may have one without a
/// partner, and its figures may be off by chance. The limits then hold for the sum of all frames.
void allow_for_a_small_frame(Comparison& comparison) {
  std::ranges::for_each(comparison.figures, &Figure::allow_for_chance);
  if (comparison.verdict == Verdict::kWorse &&
      std::ranges::all_of(comparison.figures, &Figure::passed))
    comparison.verdict = Verdict::kWithinMargins;
  if (comparison.verdict != Verdict::kDiffers) return;
  for (TableComparison& table : comparison.tables) {
    if (table.allowed_share > 0 && !table.passed()) ++table.excused;
  }
  if (comparison.first_failure() == nullptr) comparison.verdict = Verdict::kWithinTolerance;
}

}  // namespace

std::optional<std::string> RunResult::refusal_to_cluster() const {
  for (const PartResult& part : parts) {
    if (part.trial.part == Stage::kClustering && is_declined(part.comparisons[0]))
      return part.comparisons[0].note.substr(kDeclined.size());
  }
  return std::nullopt;
}

Runs::Runs(const Request& request, report::Report& report)
    : request_(request), report_(report), suppressions_(request.suppressions) {
  report.json()["runs"] = report.json()["not_run"] = Json::array();
}

bool Runs::checks_hazards(const Candidate& candidate) const {
  return candidate.probe.checked || (!request_.unchecked && !candidate.probe.twin.empty());
}

bool Runs::uses_twin(const Candidate& candidate) const {
  return checks_hazards(candidate) && !candidate.probe.checked;
}

std::vector<Trial> Runs::trials_of(const Verifier& verifier, const Candidate& candidate,
                                   const Run& run) const {
  std::vector<Part> isolated;
  std::ranges::copy_if(verifier.stages(), std::back_inserter(isolated),
                       [&](Stage stage) { return candidate.has(stage); });
  if (isolated.empty()) return {};
  std::vector<std::string> modules{run.backend};
  if (uses_twin(candidate) && !run.skips_twin) modules.push_back(candidate.probe.twin);
  const bool has_chain = verifier.has_chain() && verifier.stages().size() > 1;
  std::vector<Trial> trials;
  for (const std::string& module : modules | std::views::reverse) {
    if (has_chain) trials.push_back({module, std::nullopt});
    if (run.is_extra && module != run.backend && has_chain) continue;
    for (const Part part : isolated)
      trials.push_back({module, part, candidate.program,
                        candidate.probe.has_codec && part == Stage::kCompression});
  }
  return trials;
}

std::optional<RunResult> Runs::run(const std::shared_ptr<const Verifier>& verifier,
                                   const Candidate& candidate, const Run& run) {
  const std::vector<Trial> trials = trials_of(*verifier, candidate, run);
  if (trials.empty()) return std::nullopt;
  if (sums_[run.backend].has_hung) {
    const std::string reason =
        fmt::format("schedule {} was left out after a hang", run.processing.schedule_seed);
    report_.json()["not_run"].push_back({{"backend", run.backend}, {"reason", reason}});
    report_.checklist().leave_out(run.backend, reason,
                                  run.backend + ": its runs after the one that did not end");
    return std::nullopt;
  }

  Supervision supervision =
      supervision_of(request_, work_of(verifier->expected()), candidate.probe.emulated);
  supervision.is_suppressed = [this](const Hazard& each) { return suppressions_.silences(each); };
  supervision.on_wait = telling_of_long_waits(run.backend, report_);
  RunResult result{
      verifier, run,
      candidate.program ? candidate.program->device(run.processing) : candidate.probe.device,
      check_parts(*verifier, trials, run.schedules(), supervision)};
  std::ranges::stable_sort(result.parts, {}, [&](const PartResult& part) {
    return std::pair(part.trial.module != run.backend, !part.trial.part);
  });
  for (PartResult& part : result.parts) {
    if (request_.only.empty() && !run.frame.empty())
      std::ranges::for_each(part.comparisons, allow_for_a_small_frame);
    if (!part.device.empty()) result.device = part.device;
    sums_[run.backend].has_hung |= part.timed_out || (part.device.empty() && !part.hazards.empty());
    sums_[run.backend].was_cut_short |= part.device.empty();
    sums_[run.backend].has_launched |= part.has_launched;
  }
  return result;
}

void Runs::add(const RunResult& result, const Candidate& candidate, const std::string& wedge,
               bool counts_records) {
  const Run& run = result.run;
  const std::string title =
      fmt::format("{} ({}{})", run.backend, result.device,
                  run.backend != harness::kReference && !candidate.program
                      ? fmt::format(", blocks of {}", run.processing.block_size)
                      : "");
  const std::string place = run.frame.empty() ? wedge : "frame " + run.frame;
  const std::string suite = place.empty() ? title : title + ", " + place;
  const std::string replay = replay_command(request_, run);
  const Verification verification = verification_of(result, run.backend);
  bool has_parted = false;
  for (std::size_t i = 0; i < verification.isolated.size(); ++i) {
    const Comparison &isolated = verification.isolated[i], &chained = verification.chained[i];
    add_stage(isolated, "isolated", false, candidate, suite, replay);
    add_stage(chained, "chained", has_parted || is_finding(isolated.verdict), candidate, suite,
              replay);
    has_parted |= is_finding(chained.verdict);
    StageSum& sum = sums_[run.backend].stages[result.verifier->stages()[i]];
    sum.isolated = std::max(sum.isolated, isolated.verdict);
    sum.chained = std::max(sum.chained, chained.verdict);
    sum.was_compared |= isolated.verdict != Verdict::kSkipped && !isolated.is_empty;
    if (is_declined(isolated)) sum.refusal = isolated.note;
    if (isolated.is_empty && !isolated.note.empty()) sum.why_idle = isolated.note;
    if (!counts_records) continue;
    add_records(sum.records, isolated);
    add_records(sum.chained_records, chained);
  }
  const std::size_t hazards = add_hazards(result, candidate, replay);
  report_.say("  {}: {}{}", title, name_of(verification.verdict()),
              hazards > 0 ? ", with hazards" : "");
  note_disagreement(verification, run.backend, suite, replay);

  const bool ran_twin = uses_twin(candidate) && !run.skips_twin;
  const bool is_checked = candidate.probe.checked || ran_twin;
  Json modules{candidate.program ? candidate.program->command()
                                 : harness::module_path(run.backend).string()};
  if (ran_twin) modules.push_back(candidate.probe.twin);
  report_.json()["runs"].push_back({{"backend", run.backend},
                                    {"modules", modules},
                                    {"device", result.device},
                                    {"emulated", candidate.probe.emulated},
                                    {"checked", is_checked},
                                    {"block_size", run.processing.block_size},
                                    {"verdict", name_of(verification.verdict())},
                                    {"hazards", is_checked ? Json(hazards) : Json()},
                                    {"replay", replay},
                                    {"isolated", to_json(verification.isolated)},
                                    {"chained", to_json(verification.chained)}});
  if (!run.frame.empty()) report_.json()["runs"].back()["frame"] = run.frame;
  if (!wedge.empty()) report_.json()["runs"].back()["wedge"] = wedge;
  neighbourhoods_.push_back({{"isolated", neighbourhoods_of(verification.isolated)},
                             {"chained", neighbourhoods_of(verification.chained)}});
  worst_ = std::max(worst_, verification.verdict());
  if (const auto failure = first_failure(result.parts, suppressions_); failure && !first_)
    first_ = {result.verifier, run, *failure};
}

void Runs::add_stage(const Comparison& comparison, const char* mode, bool is_consequence,
                     const Candidate& candidate, const std::string& title,
                     const std::string& replay) {
  for (const std::string& what : comparison.left_out)
    report_.checklist().leave_out(title, what, fmt::format("{}: {}", candidate.name, what));
  Check check = check_of(comparison, title);
  // Whether another frame makes up for a stage that had nothing to do, only the end tells.
  if (check.outcome == Check::Outcome::kLeftOut && !is_declined(comparison)) return;
  if (is_declined(comparison) && !request_.may_decline) {
    check.outcome = Check::Outcome::kUnchecked;
    check.message += "; --may-decline leaves out such frames";
  }
  check.name = fmt::format("{}, {}", comparison.name, mode);
  check.message = fmt::format("{}: {}", candidate.name, check.message);
  if (check.outcome == Check::Outcome::kFailed)
    check.details = fmt::format("{}, {}:\n{}\nReplay: {}", title, mode, check.details, replay);
  check.place = candidate.probe.origin;
  if (is_consequence) check.rule.clear();
  report_.checklist().add(std::move(check));
}

/// Returns how many of this run's are not suppressed.
std::size_t Runs::add_hazards(const RunResult& result, const Candidate& candidate,
                              const std::string& replay) {
  std::vector<report::Finding> own;
  for (const PartResult& part : result.parts) {
    const std::string stage(part.trial.part ? name_of(*part.trial.part) : "chained");
    for (const Hazard& hazard : part.hazards)
      merge(own, {hazard, stage, replay, suppressions_.silences(hazard), candidate.probe.origin});
  }
  for (const report::Finding& finding : own) merge(sums_[candidate.name].hazards, finding);
  return count_open(own);
}

void Runs::note_disagreement(const Verification& verification, const std::string& backend,
                             const std::string& title, const std::string& replay) {
  const auto is_bad = [](const Comparison& each) { return is_finding(each.verdict); };
  const bool is_isolated = std::ranges::any_of(verification.isolated, is_bad);
  const std::vector<Comparison>& list = is_isolated ? verification.isolated : verification.chained;
  const auto first = std::ranges::find_if(list, is_bad);
  if (first == list.end() || !disagreeing_.emplace(backend, first->name).second) return;
  std::string text =
      fmt::format("First disagreement of {}, {}:\n{}", title, is_isolated ? "isolated" : "chained",
                  text_of(*first, "reference", "back end"));
  for (const Comparison& later : verification.chained) {
    if (later.verdict == Verdict::kFailed && later.name != first->name)
      text += fmt::format("\n  In the chain, stage {} then fails: {}", later.name, later.note);
  }
  disagreements_.push_back(text + "\nReplay: " + replay);
}

}  // namespace driftlock::verify
