#pragma once

#include <driftlock/core/slices.hpp>
#include <driftlock/report/checklist.hpp>
#include "src/verify/compare/figure.hpp"
#include "src/verify/compare/neighbourhood.hpp"
#include "src/verify/compare/tolerance.hpp"

namespace driftlock::verify {

/// From best to worst.
enum class Verdict {
  kSkipped,
  kIdentical,
  kWithinTolerance,
  kWithinMargins,  ///< The stage keeps its contract.
  kUnchecked,
  kWorse,  ///< A figure of its contract is beyond the margin.
  kDiffers,
  kFailed
};

std::string_view name_of(Verdict verdict);
constexpr bool is_finding(Verdict verdict) { return verdict >= Verdict::kWorse; }

/// The comparison of one stage's result, or of one product of two files.
struct Comparison {
  std::string name;
  Verdict verdict = Verdict::kSkipped;
  std::vector<TableComparison> tables;
  /// Why it was skipped or could not be checked, or how it failed.
  std::string note;
  /// Of the first differing record, if a stage's results differ.
  std::optional<Neighbourhood> neighbourhood;
  /// Where the results part, in words, if the first differing record does not tell. `{a}` and `{b}`
  /// stand for the sides.
  std::string cause;
  /// Whether there was nothing to work on, so that an agreement shows nothing.
  bool is_empty = false;
  /// The first substage whose results differ, if both sides came with a trace.
  std::string substage;
  /// What the two sides are called, unless they are the reference and the back end.
  std::vector<std::string> sides;
  /// In which way a stage has failed, such as by a crash. A shrunk input must fail in the same way.
  std::string way_of_failing;
  /// Those of the stage's contract.
  std::vector<Figure> figures;
  /// What the verdict does not cover.
  std::vector<std::string> left_out;

  [[nodiscard]] std::size_t records() const;
  /// The first table that did not pass, if any.
  [[nodiscard]] const TableComparison* first_failure() const;
};

/// The worst of the verdicts.
Verdict verdict_of(const std::vector<Comparison>& comparisons);

/// Where a comparison that is a finding goes wrong.
std::string text_of(const Comparison& comparison, const std::string& usual_a,
                    const std::string& usual_b);

report::Check check_of(const Comparison& comparison, const std::string& suite);

/// The tables of two results, one by one and bit for bit.
Comparison compare_tables(std::string_view name, const std::vector<io::Table>& a,
                          const std::vector<io::Table>& b);

/// Compares the products of two frames, stage by stage in order. It remembers how their clusters
/// were matched, which is needed to compare their tracks.
class StageComparer {
 public:
  explicit StageComparer(Tolerance tolerance = {}) : tolerance_(std::move(tolerance)) {}

  [[nodiscard]] bool tolerates(Stage stage) const;
  /// Both frames hold the stage's result, and its traces are compared too if both have one. Throws
  /// InputError if B's is malformed.
  Comparison compare(Stage stage, Frame a, Frame b);

 private:
  void match_within_tolerance(Stage stage, const Frame& a, const Frame& b, Comparison& comparison);
  void match_clusters(const Frame& a, const Frame& b, std::vector<TableComparison>& tables);

  Tolerance tolerance_;
  HostArray<std::uint32_t> cluster_partner_in_a_;
};

/// Compares what two frames hold. A product or labels that only one has are skipped. Where an exact
/// stage's inputs agree only within the tolerance, each side must have what the reference makes of
/// its own inputs. Digits are taken sector by sector, and other products are let go one by one.
std::vector<Comparison> compare_frames(Frame a, Frame b, const Tolerance& tolerance,
                                       const Progress& progress = {});

/// The `run` settings and the calibration.
Comparison compare_conditions(const Conditions& a, const Conditions& b);

}  // namespace driftlock::verify
