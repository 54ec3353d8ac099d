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

/// Of symbols. It starts as a plain mean, and later forgets.
class RunningMean {
 public:
  DRIFTLOCK_FORMULA explicit RunningMean(std::int32_t symbol) : sum_(symbol * kUnit) {}

  /// `weight` is in 256ths.
  DRIFTLOCK_FORMULA void add(std::uint32_t symbol, std::int32_t weight) {
    sum_ += (static_cast<std::int32_t>(symbol) * kUnit - sum_) * weight >> 8;
  }
  DRIFTLOCK_FORMULA std::uint32_t in_halves() const {
    return static_cast<std::uint32_t>(sum_) * 2 / kUnit;
  }

 private:
  static constexpr std::int32_t kUnit = 256;
  std::int32_t sum_;
};

/// A cluster's fields as symbols.
struct ShapeSymbols {
  std::uint32_t flags, total, pad_width, time_width, peak;
};

class Contexts {
 public:
  /// A table costs some ten bytes, so only a `rich` frame tells contexts apart by charge too.
  DRIFTLOCK_FORMULA Contexts(bool rich, bool in_chain)
      : rich_(rich ? ~0U : 0), in_chain_(in_chain) {}

  DRIFTLOCK_FORMULA void set_row(std::uint32_t row) {
    chamber_ = (row >= 63 ? 1 : 0) + (row >= 97 ? 1 : 0) + (row >= 127 ? 1 : 0);
  }

  /// It comes before the step, and so goes by the previous cluster's row.
  DRIFTLOCK_FORMULA std::uint32_t of_flags() const {
    if (!in_chain_) return kTotal - 1;
    return kFlags + (is_outer() * 4 + at_most(crowding_.in_halves() / 12, 3)) * 32 + last_flags_;
  }
  DRIFTLOCK_FORMULA std::uint32_t of_total(const ShapeSymbols& s) const {
    const std::uint32_t expected = in_chain_ ? 1 + bin_of(total_.in_halves() / 4, 14, 23) : 0;
    return kTotal + expected * 12 + ((chamber_ * 3 + kind_of(s)) & rich_);
  }
  DRIFTLOCK_FORMULA std::uint32_t of_pad_width(const ShapeSymbols& s) const {
    const std::uint32_t expected = in_chain_ ? 1 + bin_of(pad_width_.in_halves(), 22, 11) : 0;
    // A track's place within a pad changes little from one row to the next.
    const std::uint32_t detail =
        charge_of(s) / 2 * 3 + bin_of(2 * last_pad_width_ + 2, pad_width_.in_halves(), 5) / 2;
    return kPadWidth + ((kind_of(s) * 2 + is_outer()) * 12 + expected) * 12 + (detail & rich_);
  }
  DRIFTLOCK_FORMULA std::uint32_t of_time_width(const ShapeSymbols& s) const {
    const std::uint32_t expected = in_chain_ ? 1 + bin_of(time_width_.in_halves(), 24, 11) : 0;
    const std::uint32_t kind = at_least(kind_of(s) & 2, is_outer());
    return kTimeWidth + (expected * 8 + charge_of(s)) * 3 + (kind & rich_);
  }
  /// For the peak's distance from the total, which the widths nearly fix.
  DRIFTLOCK_FORMULA std::uint32_t of_peak(const ShapeSymbols& s) const {
    return kPeak + (bin_of(s.pad_width, 10, 9) * 7 + bin_of(s.time_width, 11, 7)) * 8 +
           (((s.total & 6) + is_outer()) & rich_);
  }
  DRIFTLOCK_FORMULA std::uint32_t of_pad_residual(const ShapeSymbols& s) const {
    return kPadResidual + of_residual(pad_residual_, s.pad_width, s);
  }
  DRIFTLOCK_FORMULA std::uint32_t of_time_residual(const ShapeSymbols& s) const {
    return kTimeResidual + of_residual(time_residual_, s.time_width, s);
  }

  DRIFTLOCK_FORMULA void learn_residuals(std::uint32_t pad_symbol, std::uint32_t time_symbol) {
    if (seen_ <= kUnsettledSteps) return;
    pad_residual_.add(pad_symbol, weight(seen_ - 2, 16));
    time_residual_.add(time_symbol, weight(seen_ - 2, 16));
  }
  /// After each cluster of a chain.
  DRIFTLOCK_FORMULA void learn(const ShapeSymbols& s) {
    total_.add(s.total, weight(seen_, 16));
    pad_width_.add(s.pad_width, weight(seen_, 32));
    time_width_.add(s.time_width, weight(seen_, 32));
    last_flags_ = (s.flags & kLowFlags) | (s.flags & kUnusualStep) / 2;
    last_pad_width_ = s.pad_width;
    crowding_.add(((last_flags_ & ~kFlagSingle) + 31) & 32, 48);
    ++seen_;
  }

 private:
  /// The predictor is still finding the track's direction.
  static constexpr std::uint32_t kUnsettledSteps = 3;

  DRIFTLOCK_FORMULA static std::int32_t weight(std::uint32_t seen, std::int32_t least) {
    if (seen >= 15) [[likely]]
      return least;
    const auto early = static_cast<std::int32_t>(256 >> bit_length(seen + 1));
    return early > least ? early : least;
  }
  DRIFTLOCK_FORMULA std::uint32_t is_outer() const { return chamber_ > 0 ? 1 : 0; }
  /// Ordinary; a single pad or time bin; or split or at an edge.
  DRIFTLOCK_FORMULA static std::uint32_t kind_of(const ShapeSymbols& s) {
    return 0xAAA9AAA8U >> (s.flags & kLowFlags) * 2 & 3;  // Two bits for each value of the flags.
  }
  DRIFTLOCK_FORMULA static std::uint32_t charge_of(const ShapeSymbols& s) {
    return bin_of(s.total / 4, 7, 8);
  }
  DRIFTLOCK_FORMULA std::uint32_t of_residual(const RunningMean& mean, std::uint32_t width,
                                              const ShapeSymbols& s) const {
    if (seen_ <= kUnsettledSteps) return seen_ - 1;
    const std::uint32_t detail = kind_of(s) / 2 * 3 | bin_of(s.total / 8, 4, 3);
    return kUnsettledSteps + (bin_of(mean.in_halves() / 3, 4, 8) * 8 + bin_of(width, 11, 8)) * 4 +
           (detail & rich_);
  }

  std::uint32_t rich_;
  bool in_chain_;
  std::uint32_t chamber_ = 0, seen_ = 0, last_flags_ = 0, last_pad_width_ = 13;
  RunningMean total_{41}, pad_width_{13}, time_width_{14}, crowding_{0};
  RunningMean pad_residual_{11}, time_residual_{11};
};

}  // namespace driftlock::entropy
