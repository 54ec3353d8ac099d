// What all the runs of one `verify` add up to.

#include <driftlock/harness/modules.hpp>
#include "src/verify/runs.hpp"

#include "src/verify/compare/comparison_report.hpp"

#include <algorithm>

namespace driftlock::verify {

using report::Check;

namespace {

/// A substage's name is longer than any stage's.
std::size_t width_of_names(const Request& request) {
  const std::vector<Stage> asked = stages_asked_for(request);
  return !asked.empty() && row_of(asked.back()).part_of ? 22 : 15;
}

}  // namespace

void Runs::show_sums(const Candidate& candidate) {
  report_.say("\n{}{}",
              candidate.program ? candidate.program->command()
                                : report::display_path(harness::module_path(candidate.name)),
              uses_twin(candidate)
                  ? ", and for hazards " + report::display_path(candidate.probe.twin)
                  : "");
  const bool has_chain = request_.stage.empty() && !request_.contract;
  const auto line = [&](auto stage, auto isolated, auto chained, auto records) {
    const std::size_t width = request_.tolerance.empty() && !request_.contract ? 13 : 18;
    report_.say("  {:<{}}{:<{}}{:<{}}{}", stage, width_of_names(request_), isolated, width,
                has_chain ? chained : "", has_chain ? width : 0, records);
  };
  line("stage", has_chain ? "isolated" : "verdict", "chained", "records compared");
  for (auto [stage, sum] : sums_[candidate.name].stages) {
    if (!candidate.has(stage)) continue;
    sum.records.note = sum.refusal;
    line(name_of(stage), name_of(sum.isolated), name_of(sum.chained), records_text(sum.records));
  }
}

void Runs::account_for_stages(const Candidate& candidate) {
  if (sums_[candidate.name].has_hung) return;
  report::Checklist& checklist = report_.checklist();
  std::vector<std::string_view> idle;
  for (const Stage stage : candidate.probe.stages) {
    const StageSum& sum = sums_[candidate.name].stages[stage];
    if (sum.was_compared || is_finding(sum.isolated)) continue;
    if (sum.refusal.empty() && !sum.why_idle.empty()) {
      checklist.cannot_check(
          candidate.name, std::string(name_of(stage)),
          fmt::format("{}: {}, as {}", candidate.name, name_of(stage), sum.why_idle));
      continue;
    }
    if (sum.refusal.empty()) {
      idle.push_back(name_of(stage));
      continue;
    }
    checklist.cannot_check(candidate.name, std::string(name_of(stage)),
                           fmt::format("{}: nothing was compared, as {} {}", candidate.name,
                                       name_of(stage), sum.refusal));
  }
  if (idle.size() == candidate.probe.stages.size()) {
    checklist.cannot_check(
        candidate.name, "all stages",
        candidate.name + ": nothing was compared, as the input gives none of its stages any work");
  } else if (!idle.empty()) {
    checklist.leave_out(candidate.name, "idle stages",
                        fmt::format("{}: {}, to which the input gives no work", candidate.name,
                                    fmt::join(idle, ", ")));
  }
}

void Runs::account_for_shares(const Candidate& candidate) {
  for (const auto& [stage, sum] : sums_[candidate.name].stages) {
    const TableComparison* table = sum.records.first_failure();
    if (table == nullptr) table = sum.chained_records.first_failure();
    if (table == nullptr || is_finding(std::max(sum.isolated, sum.chained))) continue;
    const std::string text = fmt::format(
        "{}: in all frames together, {} of {} {} of stage {} have no partner within the tolerance",
        candidate.name, table->differing, table->records, table->table, name_of(stage));
    report_.checklist().add({candidate.name, std::string(name_of(stage)), Check::Outcome::kFailed,
                             text, text, "disagreement", candidate.probe.origin});
    disagreements_.push_back(text);
    worst_ = std::max(worst_, Verdict::kDiffers);
  }
}

void Runs::account_for_figures(const Candidate& candidate) {
  const auto line = [&](const auto&... cells) {
    report_.say("{:<17}{:<18}{:>11}{:>11}{:>11}{:>12}{}", cells...);
  };
  bool has_heading = false;
  for (const auto& [stage, sum] : sums_[candidate.name].stages) {
    for (const Figure& f : sum.records.figures) {
      if (!std::exchange(has_heading, true)) {
        report_.say("");
        line("  of", "figure", "reference", "back end", "limit", "records", "");
      }
      line("  " + f.table, f.name, f.text_of(f.reference), f.text_of(f.own), f.text_of(f.limit()),
           grouped(f.records), f.passed() ? "" : "  worse");
      report_.json()["figures"].push_back(to_json(std::vector{f})[0]);
      report_.json()["figures"].back().update(
          {{"backend", candidate.name}, {"stage", name_of(stage)}});
      if (f.passed() || is_finding(sum.isolated)) continue;
      const std::string text = fmt::format(
          "{}: in all frames together, stage {} is worse than its contract allows\n  {}",
          candidate.name, name_of(stage), text_of(f));
      report_.checklist().add({candidate.name, std::string(name_of(stage)), Check::Outcome::kFailed,
                               text.substr(0, text.find('\n')), text, "beyond-margin",
                               candidate.probe.origin});
      disagreements_.push_back(text);
      worst_ = std::max(worst_, Verdict::kWorse);
    }
  }
}

void Runs::account_for_hazards(const Candidate& candidate) {
  if (!candidate.probe.emulated) return;
  report::Checklist& checklist = report_.checklist();
  const std::size_t open = count_open(sums_[candidate.name].hazards);
  std::string state = "not checked";
  if (!checks_hazards(candidate) && request_.unchecked) {
    checklist.leave_out(candidate.name, "hazards", "hazards, by --unchecked");
  } else if (!checks_hazards(candidate)) {
    checklist.cannot_check(candidate.name, "hazards",
                           fmt::format("{}: hazards, as {}; build both, or give --unchecked",
                                       candidate.name, candidate.probe.why_no_twin));
  } else if (open > 0) {
    state = std::to_string(open);
  } else if (sums_[candidate.name].was_cut_short) {
    checklist.cannot_check(candidate.name, "hazards",
                           candidate.name + ": hazards, as a run did not come to its end");
  } else if (candidate.program && !sums_[candidate.name].has_launched) {
    checklist.cannot_check(candidate.name, "hazards",
                           "the program launched no kernel on the virtual device, so there were no "
                           "hazards to look for");
  } else {
    state = "none";
    checklist.pass(candidate.name, "hazards");
  }
  report_.say("  {:<{}}{}", "hazards", width_of_names(request_), state);
}

report::Result Runs::finish(const Plan& plan) {
  std::vector<report::Finding> findings;
  for (const Candidate& candidate : plan.candidates) {
    show_sums(candidate);
    account_for_stages(candidate);
    account_for_shares(candidate);
    account_for_hazards(candidate);
    account_for_figures(candidate);
    for (const report::Finding& finding : sums_[candidate.name].hazards) merge(findings, finding);
  }
  for (const Check& check : plan.not_run.checks()) {
    report_.checklist().add(check);
    report_.json()["not_run"].push_back({{"backend", check.suite}, {"reason", check.details}});
    if (check.outcome != Check::Outcome::kFailed) continue;
    worst_ = Verdict::kFailed;
    disagreements_.push_back(check.message);
  }

  // A hazard is likely the cause of a disagreement, so it comes first.
  const std::size_t hazards = report_.add_findings(findings, "hazards", suppressions_);
  for (const std::string& text : disagreements_) report_.print('\n' + text);
  if (first_)
    save_fixture(*first_->verifier, first_->run, first_->failure, suppressions_, request_, report_);
  report_.set_page_data({{"neighbourhoods", neighbourhoods_}});
  return conclude(worst_, hazards, report_);
}

}  // namespace driftlock::verify
