#pragma once

#include "src/verify/standard.hpp"

#include <functional>

namespace driftlock::verify {

struct Verification {
  /// Each stage on the reference's input, which locates a fault.
  std::vector<Comparison> isolated;
  /// The stages on one another's results. Nothing is read before the last is queued, because a
  /// download waits for the device and would hide a missing dependency.
  std::vector<Comparison> chained;

  [[nodiscard]] Verdict verdict() const {
    return std::max(verdict_of(isolated), verdict_of(chained));
  }
  /// Its status tells whether the back end has passed. Hazards are not part of it.
  [[nodiscard]] report::Checklist checklist() const;
};

/// The note of a stage that the back end lacks, and how that of one that it declines begins.
inline constexpr std::string_view kNotProvided = "the back end does not have this stage";
inline constexpr std::string_view kDeclined = "declined: ";

/// Runs the stages as one, under one schedule.
using Attempt = std::function<Answer(const std::vector<Stage>& stages, const Frame& input,
                                     const ProcessingSettings& schedule)>;

/// Holds the reference's results for one frame, and checks back ends against them.
class Verifier {
 public:
  /// Runs the reference from the frame's raw pages, or else its digits, or else its clusters.
  /// Throws InputError if the reference refuses them. It keeps no back end, so the process may
  /// fork. The reference uses the built-in engine where it can, whatever `nn.engine` gives the
  /// candidates. The stages end with `last`.
  Verifier(BackendFactory make_reference, Frame input, Standard standard = {},
           Stage last = Stage::kDecompression);
  [[nodiscard]] Verifier for_input(Frame input) const {
    return {make_reference_, std::move(input), standard_, last_};
  }
  /// The same expectation, for stages that are told to work in another way.
  [[nodiscard]] Verifier under(ProcessingSettings processing) const;

  /// Stages that are run as one go by the last of them.
  [[nodiscard]] const std::vector<Stage>& stages() const { return stages_; }
  /// The stages that go by that one.
  [[nodiscard]] std::vector<Stage> run_as(Stage stage) const {
    return standard_.stages.empty() ? std::vector{stage} : standard_.stages;
  }
  /// Whether the stages are also checked on one another's results.
  [[nodiscard]] bool has_chain() const { return standard_.stages.empty() && !standard_.contract; }
  [[nodiscard]] const BackendFactory& make_reference() const { return make_reference_; }
  [[nodiscard]] const Frame& expected() const { return expected_; }

  /// What the candidate throws becomes a failed stage. In a chain, the reference stands in for the
  /// stages that it lacks or declines. The chain runs without `processing.trace`, as users run it,
  /// unless the tolerance needs the networks' outputs.
  Verification check(Backend& candidate) const;
  Comparison check_isolated(Backend& candidate, Stage stage) const;
  /// Makes one attempt under each schedule. Under a contract, they must all give the same result.
  Comparison check_isolated(Stage stage, const std::vector<ProcessingSettings>& schedules,
                            const Attempt& attempt) const;
  /// `on_stage` is told of each stage before it is run, and again before its result is fetched.
  std::vector<Comparison> check_chained(Backend& candidate,
                                        const std::function<void(Stage)>& on_stage = {}) const;

 private:
  Comparison compare(StageComparer& comparer, Stage stage, const Frame& a, const Frame& b) const;
  [[nodiscard]] Comparison compare_exactly(const Answer& wanted, const Answer& own) const;
  [[nodiscard]] Frame input_of(const std::vector<Stage>& stages) const;

  BackendFactory make_reference_;
  Standard standard_;
  Stage last_;
  std::vector<Stage> stages_;
  Frame expected_;
  /// What the standard's other reference has given, or else what it has thrown.
  std::optional<Answer> other_answer_;
  std::exception_ptr other_error_;
};

}  // namespace driftlock::verify
