#pragma once

// How many frequency tables there are of each kind, and so the number of each table. This belongs
// to step 3 of docs/entropy-coding.md, contexts. All numbers here are chosen by us. A stream stores
// its tables in this order, so none of them can change without a new kEncodedVersion.

#include <driftlock/core/entropy/symbols.hpp>

namespace driftlock::entropy {

/// Sorts values into `kCount` bins, each 2^kShift wide. The first is for `value >> kShift` up to
/// `kLow`, and the last takes all that lies beyond the others.
template <std::int16_t kShiftBits, std::int16_t kLowest, std::int16_t kBinCount>
struct ContextBins {
  static constexpr std::int16_t kShift = kShiftBits;
  static constexpr std::int16_t kLow = kLowest;
  static constexpr std::int16_t kCount = kBinCount;
};

// These sort the running means along a chain, which count in 32nds of a symbol.
using CrowdingBins = ContextBins<7, 0, 4>;
using MeanTotalBins = ContextBins<6, 14, 23>;
using MeanPadWidthBins = ContextBins<4, 22, 11>;
using MeanTimeWidthBins = ContextBins<4, 24, 11>;
/// It is given three times the mean, so that a bin is 4/3 of a symbol wide.
using TripledResidualBins = ContextBins<7, 5, 8>;
/// It sorts the previous cluster's pad width less the mean, in halves of a symbol.
using ExcessWidthBins = ContextBins<0, -2, 5>;

// These sort the cluster's own symbols, for the tables of its later symbols.
using ChargeBins = ContextBins<2, 7, 8>;
using PeakPadWidthBins = ContextBins<0, 10, 9>;
using PeakTimeWidthBins = ContextBins<0, 11, 7>;
using ResidualChargeBins = ContextBins<3, 4, 3>;
using ResidualWidthBins = ContextBins<0, 11, 8>;

/// A row's size class is the length in bits of its count of unattached clusters, up to 15.
inline constexpr std::uint32_t kSizeClasses = 16;
inline constexpr std::int16_t kInnerOrOuter = 2;
inline constexpr std::int16_t kContextChambers = 4;
/// A cluster is ordinary, or has a single pad or time bin, or is split or at an edge.
inline constexpr std::int16_t kClusterKinds = 3;
/// The previous cluster has four low flags, and a bit for an unusual step.
inline constexpr std::int16_t kLastFlagsValues = 32;
/// The previous cluster's pad width was below the mean, near it, or above it.
inline constexpr std::int16_t kWidthTrends = 3;
/// In this many steps at the start of a chain, the predictor is still finding the track's
/// direction.
inline constexpr std::int16_t kUnsettledSteps = 3;

// Each bin of a mean gives one expectation, and there is one more for the unattached clusters.
inline constexpr std::int16_t kTotalExpectations = 1 + MeanTotalBins::kCount;
inline constexpr std::int16_t kPadWidthExpectations = 1 + MeanPadWidthBins::kCount;
inline constexpr std::int16_t kTimeWidthExpectations = 1 + MeanTimeWidthBins::kCount;

// A rich frame divides each context into this many. Any other frame uses only the first of them.
inline constexpr std::int16_t kTotalDetails = kContextChambers * kClusterKinds;
inline constexpr std::int16_t kPadWidthDetails = ChargeBins::kCount / 2 * kWidthTrends;
/// A cluster is in the inner chamber, or in an outer one, or is split.
inline constexpr std::int16_t kTimeWidthDetails = 3;
/// The total charge lies in one of the four quarters of its octave.
inline constexpr std::int16_t kPeakDetails = 4 * kInnerOrOuter;
/// A cluster is in one of the bins of charge, or is split.
inline constexpr std::int16_t kResidualDetails = ResidualChargeBins::kCount + 1;

/// The first table of flags is for the unattached clusters.
inline constexpr std::uint32_t kFlagsTables =
    1 + kInnerOrOuter * CrowdingBins::kCount * kLastFlagsValues;
inline constexpr std::uint32_t kTotalTables = kTotalExpectations * kTotalDetails;
inline constexpr std::uint32_t kPadWidthTables =
    kClusterKinds * kInnerOrOuter * kPadWidthExpectations * kPadWidthDetails;
inline constexpr std::uint32_t kTimeWidthTables =
    kTimeWidthExpectations * ChargeBins::kCount * kTimeWidthDetails;
inline constexpr std::uint32_t kPeakTables =
    PeakPadWidthBins::kCount * PeakTimeWidthBins::kCount * kPeakDetails;
inline constexpr std::uint32_t kResidualTables =
    kUnsettledSteps + TripledResidualBins::kCount * ResidualWidthBins::kCount * kResidualDetails;

/// The first table of each kind, and the number of all tables. Rare numbers have one table each.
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
  kPadDifference = kRowCount + kSizeClasses,
  kTimeDifference,
  kFlags = kTimeDifference + kSizeClasses,
  kTotal = kFlags + kFlagsTables,
  kPadWidth = kTotal + kTotalTables,
  kTimeWidth = kPadWidth + kPadWidthTables,
  kPeak = kTimeWidth + kTimeWidthTables,
  kPadResidual = kPeak + kPeakTables,
  kTimeResidual = kPadResidual + kResidualTables,
  kTables = kTimeResidual + kResidualTables,
};

static_assert(kFlags == 41 && kTotal == 298 && kPadWidth == 586 && kTimeWidth == 1450 &&
                  kPeak == 1738 && kPadResidual == 2242 && kTimeResidual == 2501 && kTables == 2760,
              "stored streams rely on these numbers");

}  // namespace driftlock::entropy
