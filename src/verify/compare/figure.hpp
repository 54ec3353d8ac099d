#pragma once

#include <optional>
#include <string>
#include <vector>

namespace driftlock::verify {

/// One measure of quality, taken of the reference's result and of a back end's.
struct Figure {
  enum class Kind {
    kGoodShare,  ///< It may be lower than the reference's by the margin.
    kBadShare,   ///< It may be higher by the margin.
    kSize        ///< It may be higher by that fraction of the reference's.
  };

  std::string table, name;
  Kind kind = Kind::kGoodShare;
  double reference = 0, own = 0;
  /// How many particles, tracks or clusters it was taken from.
  std::size_t records = 0;
  double margin = 0;
  /// A limit that takes the place of the reference's figure and the margin.
  std::optional<double> budget;
  /// A further margin, for chance in a small frame.
  double slack = 0;

  /// The worst value that passes.
  [[nodiscard]] double limit() const;
  [[nodiscard]] bool passed() const;
  /// Sets `slack` to about two standard deviations.
  void allow_for_chance();
  /// Such as "97.30 %" for a share.
  [[nodiscard]] std::string text_of(double value) const;
};

/// Such as "tracks, efficiency: 91.00 % against the reference's 99.00 %; the limit is 98.00 %".
std::string text_of(const Figure& figure);

/// Makes each figure of `sums` the mean over all records so far. A sum has no slack.
void add_figures(std::vector<Figure>& sums, const std::vector<Figure>& more);

}  // namespace driftlock::verify
