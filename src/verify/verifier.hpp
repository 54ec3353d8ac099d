#pragma once

#include "src/verify/compare/comparison.hpp"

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

/// Holds the reference's results for one frame, and checks back ends against them.
class Verifier {
 public:
  /// Runs the reference from the frame's raw pages, or else its digits, or else its clusters.
  /// Throws InputError if the reference refuses them. It keeps no back end, so the process may
  /// fork. The reference uses the built-in engine where it can, whatever `nn.engine` gives the
  /// candidates. The stages end with `last`.
  Verifier(BackendFactory make_reference, Frame input, Tolerance tolerance = {},
           Stage last = Stage::kDecompression);
  [[nodiscard]] Verifier for_input(Frame input) const {
    return {make_reference_, std::move(input), tolerance_, stages_.back()};
  }
  /// The same expectation, for stages that are told to work in another way.
  [[nodiscard]] Verifier under(ProcessingSettings processing) const;

  [[nodiscard]] const std::vector<Stage>& stages() const { return stages_; }
  [[nodiscard]] const Frame& expected() const { return expected_; }

  /// What the candidate throws becomes a failed stage. In a chain, the reference stands in for the
  /// stages that it lacks or declines. The chain runs without `processing.trace`, as users run it,
  /// unless the tolerance needs the networks' outputs.
  Verification check(Backend& candidate) const;
  Comparison check_isolated(Backend& candidate, Stage stage) const;
  /// `on_stage` is told of each stage before it is run, and again before its result is fetched.
  std::vector<Comparison> check_chained(Backend& candidate,
                                        const std::function<void(Stage)>& on_stage = {}) const;

 private:
  Comparison compare(StageComparer& comparer, Stage stage, const Frame& a, const Frame& b) const;

  BackendFactory make_reference_;
  Tolerance tolerance_;
  std::vector<Stage> stages_;
  Frame expected_;
};

}  // namespace driftlock::verify
