#pragma once

#include <driftlock/core/slices.hpp>
#include <driftlock/harness/neighbourhood.hpp>
#include <driftlock/harness/tolerance.hpp>

namespace driftlock::harness {

/// From best to worst.
enum class Verdict { kSkipped, kIdentical, kWithinTolerance, kDiffers, kFailed };

std::string_view name_of(Verdict verdict);
constexpr bool is_finding(Verdict verdict) { return verdict >= Verdict::kDiffers; }

/// The comparison of one stage's result, or of one product of two files.
struct Comparison {
  std::string name;
  Verdict verdict = Verdict::kSkipped;
  std::vector<TableComparison> tables;
  /// Why it was skipped, or how it failed.
  std::string note;
  /// Of the first differing record, if a stage's results differ.
  std::optional<Neighbourhood> neighbourhood;

  [[nodiscard]] std::size_t records() const;
  /// The first table that did not pass, if any.
  [[nodiscard]] const TableComparison* first_failure() const;
};

/// The worst of the verdicts.
Verdict verdict_of(const std::vector<Comparison>& comparisons);

/// All that is compared of a stage's result. The frame must outlast the tables.
std::vector<io::Table> tables_of(Stage stage, const Frame& frame);

/// Compares the products of two frames, stage by stage in order. It remembers how their clusters
/// were matched, which is needed to compare their tracks.
class StageComparer {
 public:
  explicit StageComparer(Tolerance tolerance = {}) : tolerance_(std::move(tolerance)) {}

  [[nodiscard]] bool tolerates(Stage stage) const;
  /// Both frames hold the stage's result. Throws InputError if B's is malformed.
  Comparison compare(Stage stage, const Frame& a, const Frame& b);

 private:
  void match_within_tolerance(Stage stage, const Frame& a, const Frame& b, Comparison& comparison);
  void match_clusters(const Frame& a, const Frame& b, std::vector<TableComparison>& tables);

  Tolerance tolerance_;
  HostArray<std::uint32_t> cluster_partner_in_a_;
};

/// Compares what two frames hold. A product or labels that only one has are skipped, and so is an
/// exact stage whose inputs agree only within the tolerance. Throws InputError if nothing is left
/// to compare. Digits are taken sector by sector, and other products are let go one by one.
std::vector<Comparison> compare_frames(Frame a, Frame b, const Tolerance& tolerance,
                                       const Progress& progress = {});

}  // namespace driftlock::harness
