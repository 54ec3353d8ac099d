#pragma once

#include <driftlock/cli/fixture.hpp>

#include <map>
#include <set>

namespace driftlock::cli {

/// The runs of one `verify`, and what they add up to.
class Runs {
 public:
  using Verifier = std::shared_ptr<const harness::Verifier>;

  struct Result {
    Verifier verifier;
    Run run;
    std::string device;
    /// Those of the module itself, and then those of its twin.
    std::vector<harness::PartResult> parts;

    /// Why the back end has declined to cluster the frame, if it has.
    [[nodiscard]] std::optional<std::string> refusal_to_cluster() const;
  };

  Runs(const Options& options, Report& report);

  /// Nothing if the back end has none of the verifier's stages, or has hung before.
  std::optional<Result> run(const Verifier& verifier, const Candidate& candidate, const Run& run);
  /// `wedge` is empty for a whole frame. Records count only for a frame's first schedule.
  void add(const Result& result, const Candidate& candidate, const std::string& wedge,
           bool counts_records);
  /// Tells all, and finishes the report.
  ExitStatus finish(const Plan& plan);

 private:
  struct StageSum {
    harness::Verdict isolated = harness::Verdict::kSkipped, chained = harness::Verdict::kSkipped;
    /// Their tables have the records of all frames.
    harness::Comparison records, chained_records;
    bool was_compared = false;
    std::string refusal;
  };
  struct BackendSum {
    std::map<Stage, StageSum> stages;
    std::vector<harness::Finding> hazards;
    bool has_hung = false, was_cut_short = false;
  };
  struct FirstFailure {
    Verifier verifier;
    Run run;
    Failure failure;
  };

  [[nodiscard]] bool checks_hazards(const Candidate& candidate) const;
  [[nodiscard]] bool uses_twin(const Candidate& candidate) const;
  /// A failure that only follows from another is no result of its own in SARIF.
  void add_stage(const harness::Comparison& comparison, const char* mode, bool is_consequence,
                 const Candidate& candidate, const std::string& title, const std::string& replay);
  std::size_t add_hazards(const Result& result, const Candidate& candidate,
                          const std::string& replay);
  void note_disagreement(const harness::Verification& verification, const std::string& backend,
                         const std::string& title, const std::string& replay);
  void show_sums(const Candidate& candidate);
  void account_for_stages(const Candidate& candidate);
  void account_for_shares(const Candidate& candidate);
  void account_for_hazards(const Candidate& candidate);

  const Options& options_;
  Report& report_;
  harness::Suppressions suppressions_;
  std::map<std::string, BackendSum> sums_;
  harness::Verdict worst_ = harness::Verdict::kSkipped;
  /// The first of each back end and stage, in words.
  std::vector<std::string> disagreements_;
  std::set<std::pair<std::string, std::string>> disagreeing_;
  std::optional<FirstFailure> first_;
  Json neighbourhoods_ = Json::array();  ///< Of each run.
};

}  // namespace driftlock::cli
