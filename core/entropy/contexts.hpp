#pragma once

// Which frequency table codes each symbol. A table is chosen by what the decoder knows already: the
// chamber, the cluster's earlier fields, and running means along its chain, which stand for the
// track's ionisation, inclination and drift length.

#include <driftlock/core/clusters.hpp>
#include <driftlock/core/entropy/symbols.hpp>

namespace driftlock::entropy {

/// Of the first symbol of a cluster, whose low bits are its flags.
inline constexpr std::uint32_t kLowFlags = 15;
inline constexpr std::uint32_t kHasTails = 16;  ///< Its fields have bits that their symbols lack.
inline constexpr std::uint32_t kUnusualStep =
    32;  ///< It is not in the next row of the same sector.

// The first table of each kind. Numbers that are rare have one table each.
enum Table : std::uint32_t {
  kChainLength,
  kChainCurvature,
  kChainRow,
  kChainSector,
  kChainTime,
  kChainPad,
  kRowStep,
  kSectorStep,
  kRowCount,
  kPadDifference = kRowCount + 16,
  kTimeDifference,
  kFlags = kTimeDifference + 16,
  kTotal = kFlags + 2 * 4 * 32 + 1,
  kPadWidth = kTotal + 24 * 4 * 3,
  kTimeWidth = kPadWidth + 3 * 2 * 12 * 12,
  kPeak = kTimeWidth + 12 * 8 * 3,
  kPadResidual = kPeak + 9 * 7 * 8,
  kTimeResidual = kPadResidual + 3 + 8 * 8 * 4,
  kTables = kTimeResidual + 3 + 8 * 8 * 4,
};

// A Number is an int, or a compiler's vector of 16-bit integers with a chunk in each lane. So
// nothing here branches, and no value exceeds 16 bits.

template <class Number>
DRIFTLOCK_FORMULA Number constant(std::uint32_t value) {
  return Number{} + static_cast<std::int16_t>(value);
}
template <class Number>
DRIFTLOCK_FORMULA Number larger(Number a, Number b) {
  return a > b ? a : b;
}
/// `value - low`, held between 0 and `count - 1`.
template <class Number>
DRIFTLOCK_FORMULA Number bin_of(Number value, std::int16_t low, std::uint32_t count) {
  const Number above = larger<Number>(value - low, Number{});
  const auto last = constant<Number>(count - 1);
  return above < last ? above : last;
}
/// 1 if `value` is at least `limit`, and else 0.
template <class Number>
DRIFTLOCK_FORMULA Number reaches(Number value, std::int16_t limit) {
  return ((value - limit) >> 15) + 1;
}

/// A cluster's symbols, in the order of coding.
template <class Number>
struct ClusterSymbols {
  Number flags, total, pad_width, time_width, peak, pad, time;
};

template <class Number>
class Contexts {
  using Shape = ClusterSymbols<Number>;

 public:
  /// A table costs some ten bytes, so only a `rich` frame tells the finer contexts apart.
  DRIFTLOCK_FORMULA Contexts(bool rich, Number in_chain)
      : rich_(constant<Number>(rich ? 1 : 0)), in_chain_(in_chain) {}

  /// Forgets all where `opens` is 1.
  DRIFTLOCK_FORMULA void restart(Number opens) {
    const auto reset = [opens](Number& value, std::uint32_t start) {
      value += (constant<Number>(start) - value) * opens;
    };
    reset(seen_, 0);
    reset(last_flags_, 0);
    reset(last_pad_width_, 13);
    reset(total_, 41 * kUnit);
    reset(pad_width_, 13 * kUnit);
    reset(time_width_, 14 * kUnit);
    reset(crowding_, 0);
    reset(pad_residual_, 11 * kUnit);
    reset(time_residual_, 11 * kUnit);
  }
  /// In a chain, that of the previous cluster, as the step comes after the flags.
  DRIFTLOCK_FORMULA void set_row(Number row) {
    is_outer_ = reaches(row, 63);
    chamber_ = is_outer_ + reaches(row, 97) + reaches(row, 127);
  }
  DRIFTLOCK_FORMULA void set_flags(Number flags) {
    is_split_ =
        reaches<Number>(flags & constant<Number>(kFlagSplitPad | kFlagSplitTime | kFlagEdge), 1);
    kind_ = larger<Number>(is_split_ * 2, flags >> 3 & 1);
  }

  [[nodiscard]] DRIFTLOCK_FORMULA Number of_flags() const {
    const Number context =
        (is_outer_ * 4 + bin_of<Number>(crowding_ >> 7, 0, 4)) * 32 + last_flags_;
    return constant<Number>(kFlags) + (1 + context) * in_chain_;
  }
  [[nodiscard]] DRIFTLOCK_FORMULA Number of_total() const {
    return constant<Number>(kTotal) + expected(total_ >> 6, 14, 23) * 12 +
           (chamber_ * 3 + kind_) * rich_;
  }
  [[nodiscard]] DRIFTLOCK_FORMULA Number of_pad_width(const Shape& s) const {
    // A track's place within a pad changes little from one row to the next.
    const Number trend = bin_of<Number>(2 * last_pad_width_ - (pad_width_ >> 4), -2, 5) >> 1;
    return constant<Number>(kPadWidth) +
           ((kind_ * 2 + is_outer_) * 12 + expected(pad_width_ >> 4, 22, 11)) * 12 +
           ((charge_of(s) >> 1) * 3 + trend) * rich_;
  }
  [[nodiscard]] DRIFTLOCK_FORMULA Number of_time_width(const Shape& s) const {
    return constant<Number>(kTimeWidth) +
           (expected(time_width_ >> 4, 24, 11) * 8 + charge_of(s)) * 3 +
           larger<Number>(is_split_ * 2, is_outer_) * rich_;
  }
  /// For the peak's distance from the total, which the widths nearly fix.
  [[nodiscard]] DRIFTLOCK_FORMULA Number of_peak(const Shape& s) const {
    return constant<Number>(kPeak) +
           (bin_of(s.pad_width, 10, 9) * 7 + bin_of(s.time_width, 11, 7)) * 8 +
           ((s.total & 6) + is_outer_) * rich_;
  }
  [[nodiscard]] DRIFTLOCK_FORMULA Number of_pad(const Shape& s) const {
    return if_in_chain(constant<Number>(kPadResidual) + of_residual(pad_residual_, s.pad_width, s),
                       constant<Number>(kPadDifference));
  }
  [[nodiscard]] DRIFTLOCK_FORMULA Number of_time(const Shape& s, Number unattached_table) const {
    return if_in_chain(
        constant<Number>(kTimeResidual) + of_residual(time_residual_, s.time_width, s),
        unattached_table);
  }

  /// After each cluster.
  DRIFTLOCK_FORMULA void learn(const Shape& s) {
    // A mean starts as about the plain one, and later forgets.
    const Number weight = 8 - 4 * reaches(seen_, 1) - 2 * reaches(seen_, 3) - reaches(seen_, 7);
    const Number quick = larger(weight, constant<Number>(2));
    add(total_, s.total, weight);
    add(pad_width_, s.pad_width, quick);
    add(time_width_, s.time_width, quick);
    const Number settled = 2 * reaches(seen_, kUnsettledSteps + 1) - reaches(seen_, 9);
    add(pad_residual_, s.pad, settled);
    add(time_residual_, s.time, settled);
    last_flags_ =
        (s.flags & constant<Number>(kLowFlags)) | (s.flags & constant<Number>(kUnusualStep)) >> 1;
    last_pad_width_ = s.pad_width;
    add(crowding_, larger<Number>(is_split_, last_flags_ >> 4) * 24, constant<Number>(3));
    seen_ = bin_of(seen_, -1, 16);
  }

 private:
  static constexpr std::int16_t kUnit = 32;  // Of the running means, per symbol.
  /// The predictor is still finding the track's direction.
  static constexpr std::int16_t kUnsettledSteps = 3;

  /// `weight` is in sixteenths.
  DRIFTLOCK_FORMULA static void add(Number& mean, Number symbol, Number weight) {
    mean += ((symbol * kUnit - mean) * weight + 8) >> 4;
  }
  [[nodiscard]] DRIFTLOCK_FORMULA Number expected(Number mean, std::int16_t low,
                                                  std::uint32_t count) const {
    return (1 + bin_of(mean, low, count)) * in_chain_;
  }
  [[nodiscard]] DRIFTLOCK_FORMULA Number if_in_chain(Number yes, Number no) const {
    return no + (yes - no) * in_chain_;
  }
  DRIFTLOCK_FORMULA static Number charge_of(const Shape& s) {
    return bin_of<Number>(s.total >> 2, 7, 8);
  }
  [[nodiscard]] DRIFTLOCK_FORMULA Number of_residual(Number mean, Number width,
                                                     const Shape& s) const {
    const Number detail = is_split_ * 3 | bin_of<Number>(s.total >> 3, 4, 3);
    const Number context =
        (bin_of<Number>(mean * 3 >> 7, 5, 8) * 8 + bin_of(width, 11, 8)) * 4 + detail * rich_;
    return bin_of(seen_, 1, kUnsettledSteps + 1) + context * reaches(seen_, kUnsettledSteps + 1);
  }

  Number rich_, in_chain_;  // 0 or 1.
  Number chamber_{}, is_outer_{}, is_split_{};
  Number kind_{};  // Ordinary; a single pad or time bin; or split or at an edge.
  Number seen_{}, last_flags_{}, last_pad_width_{};
  Number total_{}, pad_width_{}, time_width_{}, crowding_{}, pad_residual_{},
      time_residual_{};  // Means.
};

}  // namespace driftlock::entropy
