#pragma once

#include "src/verify/fixture.hpp"

#include <map>
#include <set>

namespace driftlock::verify {

/// What one run has shown.
struct RunResult {
  std::shared_ptr<const Verifier> verifier;
  Run run;
  std::string device;
  /// Those of the module itself, and then those of its twin.
  std::vector<PartResult> parts;

  /// Why the back end has declined to cluster the frame, if it has.
  [[nodiscard]] std::optional<std::string> refusal_to_cluster() const;
};

/// The findings that are neither suppressed nor only warnings.
inline std::size_t count_open(const std::vector<report::Finding>& findings) {
  return std::ranges::count_if(findings, [](const report::Finding& each) {
    return !each.suppressed && each.hazard.severity == Severity::kFault;
  });
}

/// The runs of one `verify`, and what they add up to.
class Runs {
 public:
  Runs(const Request& request, report::Report& report);

  /// Nothing if the back end has none of the verifier's stages, or has hung before.
  std::optional<RunResult> run(const std::shared_ptr<const Verifier>& verifier,
                               const Candidate& candidate, const Run& run);
  /// `wedge` is empty for a whole frame. Records count only for a frame's first schedule.
  void add(const RunResult& result, const Candidate& candidate, const std::string& wedge,
           bool counts_records);
  /// Tells all, and finishes the report.
  report::Result finish(const Plan& plan);

 private:
  struct StageSum {
    Verdict isolated = Verdict::kSkipped, chained = Verdict::kSkipped;
    /// Their tables have the records of all frames.
    Comparison records, chained_records;
    bool was_compared = false;
    std::string refusal, why_idle;
  };
  struct BackendSum {
    std::map<Stage, StageSum> stages;
    std::vector<report::Finding> hazards;
    bool has_hung = false, was_cut_short = false, has_launched = false;
  };
  struct FirstFailure {
    std::shared_ptr<const Verifier> verifier;
    Run run;
    Failure failure;
  };

  [[nodiscard]] bool checks_hazards(const Candidate& candidate) const;
  [[nodiscard]] bool uses_twin(const Candidate& candidate) const;
  /// The longest come first.
  [[nodiscard]] std::vector<Trial> trials_of(const Verifier& verifier, const Candidate& candidate,
                                             const Run& run) const;
  /// A failure that only follows from another is no result of its own in SARIF.
  void add_stage(const Comparison& comparison, const char* mode, bool is_consequence,
                 const Candidate& candidate, const std::string& title, const std::string& replay);
  std::size_t add_hazards(const RunResult& result, const Candidate& candidate,
                          const std::string& replay);
  void note_disagreement(const Verification& verification, const std::string& backend,
                         const std::string& title, const std::string& replay);
  void show_sums(const Candidate& candidate);
  void account_for_stages(const Candidate& candidate);
  void account_for_shares(const Candidate& candidate);
  void account_for_figures(const Candidate& candidate);
  void account_for_hazards(const Candidate& candidate);

  const Request& request_;
  report::Report& report_;
  report::Suppressions suppressions_;
  std::map<std::string, BackendSum> sums_;
  Verdict worst_ = Verdict::kSkipped;
  /// The first of each back end and stage, in words.
  std::vector<std::string> disagreements_;
  std::set<std::pair<std::string, std::string>> disagreeing_;
  std::optional<FirstFailure> first_;
  Json neighbourhoods_ = Json::array();  ///< Of each run.
};

}  // namespace driftlock::verify
