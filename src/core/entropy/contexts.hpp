#pragma once

// Step 3 of docs/entropy-coding.md, contexts: which frequency table codes each symbol. A table is
// chosen by what the decoder knows already. That is the chamber, the cluster's earlier symbols, and
// running means along its chain, which stand for the track's ionisation, inclination and drift.

#include <driftlock/core/clusters.hpp>
#include "src/core/entropy/table_numbers.hpp"

namespace driftlock::entropy {

// A cluster's first symbol is the sum of its low flags and two marks. The high flags are its tail.
inline constexpr std::uint32_t kLowFlagBits = 4;
inline constexpr std::uint32_t kHighFlagBits = 4;
inline constexpr std::uint32_t kLowFlags = (1U << kLowFlagBits) - 1;
/// The cluster's flags, charges or widths have bits set that their symbols do not hold.
inline constexpr std::uint32_t kHasTails = 16;
/// The cluster's row step is not 1, or its sector step is not 0.
inline constexpr std::uint32_t kUnusualStep = 32;

// A Number is an int, or a compiler's vector of 16-bit integers with a chunk in each lane. So
// nothing here branches, and no value exceeds 16 bits. A condition is a factor of 0 or 1.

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

/// For each cluster, call `restart`, `set_row`, `of_flags` and `set_flags`, then the other
/// functions `of_...` in their order here, and then `learn`. Each `of_...` returns the number of a
/// table.
template <class Number>
class Contexts {
  using Shape = ClusterSymbols<Number>;

 public:
  /// A table costs some ten bytes, so only a `rich` frame tells the finer contexts apart.
  DRIFTLOCK_FORMULA Contexts(bool rich, Number in_chain)
      : rich_(constant<Number>(rich ? 1 : 0)), in_chain_(in_chain) {}

  /// Forgets the earlier clusters in the lanes where `opens` is 1.
  DRIFTLOCK_FORMULA void restart(Number opens) {
    const auto reset = [opens](Number& value, std::uint32_t start) {
      value += (constant<Number>(start) - value) * opens;
    };
    reset(seen_, 0);
    reset(last_flags_, 0);
    reset(last_pad_width_, kStartPadWidth);
    reset(total_, kStartTotal * kUnit);
    reset(pad_width_, kStartPadWidth * kUnit);
    reset(time_width_, kStartTimeWidth * kUnit);
    reset(crowding_, 0);
    reset(pad_residual_, kStartResidual * kUnit);
    reset(time_residual_, kStartResidual * kUnit);
  }
  /// Within a chain this takes the previous cluster's row, as the step is coded after the flags.
  DRIFTLOCK_FORMULA void set_row(Number row) {
    is_outer_ = reaches(row, kFirstRowOfOuter1);
    chamber_ = is_outer_ + reaches(row, kFirstRowOfOuter2) + reaches(row, kFirstRowOfOuter3);
  }
  DRIFTLOCK_FORMULA void set_flags(Number flags) {
    is_split_ =
        reaches<Number>(flags & constant<Number>(kFlagSplitPad | kFlagSplitTime | kFlagEdge), 1);
    kind_ = larger<Number>(is_split_ * 2, flags >> kSingleFlagBit & 1);
  }

  [[nodiscard]] DRIFTLOCK_FORMULA Number of_flags() const {
    const Number context =
        (is_outer_ * CrowdingBins::kCount + bin<CrowdingBins>(crowding_)) * kLastFlagsValues +
        last_flags_;
    return constant<Number>(kFlags) + (1 + context) * in_chain_;
  }
  [[nodiscard]] DRIFTLOCK_FORMULA Number of_total() const {
    return constant<Number>(kTotal) + expected<MeanTotalBins>(total_) * kTotalDetails +
           (chamber_ * kClusterKinds + kind_) * rich_;
  }
  [[nodiscard]] DRIFTLOCK_FORMULA Number of_pad_width(const Shape& s) const {
    // A track's place within a pad changes little from one row to the next. So if the previous
    // cluster was wider than the mean, this one is likely to be wider too.
    const Number trend =
        bin<ExcessWidthBins>(2 * last_pad_width_ - (pad_width_ >> MeanPadWidthBins::kShift)) >> 1;
    const Number context = (kind_ * kInnerOrOuter + is_outer_) * kPadWidthExpectations +
                           expected<MeanPadWidthBins>(pad_width_);
    const Number detail = (bin<ChargeBins>(s.total) >> 1) * kWidthTrends + trend;
    return constant<Number>(kPadWidth) + context * kPadWidthDetails + detail * rich_;
  }
  [[nodiscard]] DRIFTLOCK_FORMULA Number of_time_width(const Shape& s) const {
    const Number context =
        expected<MeanTimeWidthBins>(time_width_) * ChargeBins::kCount + bin<ChargeBins>(s.total);
    return constant<Number>(kTimeWidth) + context * kTimeWidthDetails +
           larger<Number>(is_split_ * 2, is_outer_) * rich_;
  }
  /// The symbol is the peak's distance below the total, which the two widths nearly fix.
  [[nodiscard]] DRIFTLOCK_FORMULA Number of_peak(const Shape& s) const {
    const Number context = bin<PeakPadWidthBins>(s.pad_width) * PeakTimeWidthBins::kCount +
                           bin<PeakTimeWidthBins>(s.time_width);
    return constant<Number>(kPeak) + context * kPeakDetails +
           ((s.total & kQuarterOfOctave) + is_outer_) * rich_;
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

  /// Takes a finished cluster into the running means.
  DRIFTLOCK_FORMULA void learn(const Shape& s) {
    // The weight is 8, and halves after 1, 3 and 7 clusters. So a mean starts as about the plain
    // mean, and later forgets the oldest clusters.
    const Number weight = 8 - 4 * reaches(seen_, 1) - 2 * reaches(seen_, 3) - reaches(seen_, 7);
    const Number width_weight = larger(weight, constant<Number>(kLeastWidthWeight));
    add(total_, s.total, weight);
    add(pad_width_, s.pad_width, width_weight);
    add(time_width_, s.time_width, width_weight);
    // This weight is 0 while the predictor is unsettled, then 2, and finally 1.
    const Number residual_weight =
        2 * reaches(seen_, kUnsettledSteps + 1) - reaches(seen_, kFirstSteadyStep);
    add(pad_residual_, s.pad, residual_weight);
    add(time_residual_, s.time, residual_weight);
    last_flags_ =
        (s.flags & constant<Number>(kLowFlags)) | (s.flags & constant<Number>(kUnusualStep)) >> 1;
    last_pad_width_ = s.pad_width;
    add(crowding_, larger<Number>(is_split_, last_flags_ >> kLastStepBit) * kCrowdedSymbol,
        constant<Number>(kCrowdingWeight));
    seen_ = bin_of(seen_, -1, kMostSeen + 1);  // Adds 1.
  }

 private:
  // All these numbers are chosen by us, and are part of the stored format.

  /// The running means count in 32nds of a symbol, and their weights in 16ths.
  static constexpr std::int16_t kUnit = 32;
  static constexpr std::int16_t kWeightBits = 4;
  static constexpr std::int16_t kHalfWeight = 8;
  // The symbols that the means start from.
  static constexpr std::int16_t kStartTotal = 41;
  static constexpr std::int16_t kStartPadWidth = 13;
  static constexpr std::int16_t kStartTimeWidth = 14;
  static constexpr std::int16_t kStartResidual = 11;
  static constexpr std::int16_t kLeastWidthWeight = 2;
  static constexpr std::int16_t kFirstSteadyStep = 9;
  static constexpr std::int16_t kMostSeen = 15;
  /// Crowding is the mean of this for a split cluster or an unusual step, and of 0 for any other.
  static constexpr std::int16_t kCrowdedSymbol = 24;
  static constexpr std::int16_t kCrowdingWeight = 3;
  // The outer chambers, as in docs/detector.md.
  static constexpr std::int16_t kFirstRowOfOuter1 = 63;
  static constexpr std::int16_t kFirstRowOfOuter2 = 97;
  static constexpr std::int16_t kFirstRowOfOuter3 = 127;
  static constexpr std::int16_t kSingleFlagBit = 3;  ///< Of kFlagSingle.
  static constexpr std::int16_t kLastStepBit = 4;    ///< Where `last_flags_` marks an unusual step.
  /// The bits of a charge's symbol that tell in which quarter of its octave the charge lies.
  static constexpr std::int16_t kQuarterOfOctave = 6;
  /// The detail of a residual if the cluster is split. Other clusters go by their charge.
  static constexpr std::int16_t kSplitDetail = kResidualDetails - 1;

  template <class AnyBins>
  DRIFTLOCK_FORMULA static Number bin(Number value) {
    return bin_of<Number>(value >> AnyBins::kShift, AnyBins::kLow, AnyBins::kCount);
  }
  /// Moves a mean towards a symbol, and rounds halves up.
  DRIFTLOCK_FORMULA static void add(Number& mean, Number symbol, Number weight) {
    mean += ((symbol * kUnit - mean) * weight + kHalfWeight) >> kWeightBits;
  }
  /// 0 for an unattached cluster, which has no means, and otherwise 1 more than the mean's bin.
  template <class AnyBins>
  [[nodiscard]] DRIFTLOCK_FORMULA Number expected(Number mean) const {
    return (1 + bin<AnyBins>(mean)) * in_chain_;
  }
  [[nodiscard]] DRIFTLOCK_FORMULA Number if_in_chain(Number yes, Number no) const {
    return no + (yes - no) * in_chain_;
  }
  /// Each unsettled step has one table. The later steps go by their expected error.
  [[nodiscard]] DRIFTLOCK_FORMULA Number of_residual(Number mean, Number width,
                                                     const Shape& s) const {
    const Number detail = is_split_ * kSplitDetail | bin<ResidualChargeBins>(s.total);
    const Number context = (bin<TripledResidualBins>(mean * 3) * ResidualWidthBins::kCount +
                            bin<ResidualWidthBins>(width)) *
                               kResidualDetails +
                           detail * rich_;
    return bin_of(seen_, 1, kUnsettledSteps + 1) + context * reaches(seen_, kUnsettledSteps + 1);
  }

  Number rich_, in_chain_;  // 0 or 1.
  Number chamber_{}, is_outer_{};
  Number is_split_{};  // 1 if the cluster is split or at an edge.
  Number kind_{};      // 2 for such a cluster, 1 for one of a single pad or time bin, and else 0.
  Number seen_{};      // How many clusters of the chain came before.
  Number last_flags_{}, last_pad_width_{};
  // The running means.
  Number total_{}, pad_width_{}, time_width_{}, crowding_{}, pad_residual_{}, time_residual_{};
};

}  // namespace driftlock::entropy
