// A bundle holds one leg for each SIMD lane, so that the legs go through the rows together. Steps
// 1, 4 and 6 of docs/merging.md work on bundles.

#if defined(DRIFTLOCK_REFERENCE_BUNDLE) == defined(HWY_TARGET_TOGGLE)
#ifdef DRIFTLOCK_REFERENCE_BUNDLE
#undef DRIFTLOCK_REFERENCE_BUNDLE
#else
#define DRIFTLOCK_REFERENCE_BUNDLE
#endif

#include "reference/merging/leg.hpp"
#include "reference/simd/lanes.inl.hpp"

DRIFTLOCK_BEGIN_LANES

/// What the legs have in one row.
struct BundleRow {
  Floats sector;  ///< Negative where the leg has no cluster.
  FitHit<Floats> hit;
  Floats qmax, qtot, edge;
  Floats measured_z;  ///< With the distortion in it.

  // What the latest pass left.
  Prediction<Floats> prediction;
  Floats path_cm;
  Mask reached, fitted;
  Mask is_lone;  ///< Whether the cluster is narrow enough for a sample of dE/dx.
};

HWY_INLINE Mask is_side_c(Floats sector, const DetectorShape& shape) {
  return sector >= static_cast<float>(shape.sectors_per_side);
}

/// `kCount` bits of each word, from bit `kFirst` upward, as a number.
template <int kFirst, int kCount>
HWY_INLINE Floats bit_field(Ints words) {
  return to_floats(hn::And(hn::ShiftRight<kFirst>(words), ints((1 << kCount) - 1)));
}

/// One of the clusters' flags, as 0 or 1. The flags lie above the time.
template <std::uint32_t kFlag>
HWY_INLINE Floats cluster_flag(Ints time_and_flags) {
  return bit_field<std::popcount(kPackedTimeMask) + std::countr_zero(kFlag), 1>(time_and_flags);
}

struct Bundle {
  ConstSpan<Leg*> legs;
  std::uint32_t first_row, end_row;
  std::array<BundleRow, kRows> rows;
  Floats faintness;

  void load(ConstSpan<Leg*> chosen, const MergerInput& input) {
    legs = chosen;
    first_row = kRows;
    end_row = 0;
    for (const Leg* leg : legs) {
      first_row = std::min(first_row, leg->first_row);
      end_row = std::max(end_row, leg->end_row);
    }
    // All rows are fetched before any is read, so that the cache misses overlap.
    std::array<Words, kRows> words;
    for (std::uint32_t row = first_row; row < end_row; ++row) {
      words[row] = {};
      words[row].sector.fill(-1);
    }
    for (std::uint32_t lane = 0; lane < legs.size(); ++lane) {
      const Leg& leg = *legs[lane];
      for (std::uint32_t row = leg.first_row; row < leg.end_row; ++row) {
        if (leg.use[row] == RowUse::kEmpty) continue;
        const auto record =
            std::bit_cast<std::array<std::int32_t, 3>>(input.clusters.records[leg.cluster[row]]);
        words[row].time_and_flags[lane] = record[0];
        words[row].pad_and_widths[lane] = record[1];
        words[row].charges[lane] = record[2];
        words[row].sector[lane] = leg.sector[row];
      }
    }
    const std::array<RowGeometry, kRows>& geometry = input.detector.row;
    Floats sum = 0.0F, count = 0.0F;
    for (std::uint32_t row = first_row; row < end_row; ++row) {
      unpack(words[row], geometry[row], input.model, rows[row]);
      if (!input.calibration.distortion.empty()) undistort(row, input);
      const Mask present = rows[row].sector >= 0.0F;
      sum = sum + choose(present, faintness_of(rows[row].qtot, geometry[row]), 0.0F);
      count = count + choose(present, 1.0F, 0.0F);
    }
    faintness = sum / greater(count, 1.0F);
  }

  /// Tells each leg what the latest pass did with its clusters.
  void store_row_uses() const {
    for (std::uint32_t row = first_row; row < end_row; ++row) {
      const std::uint32_t present = lane_bits(rows[row].sector >= 0.0F);
      const std::uint32_t reached = lane_bits(rows[row].reached);
      const std::uint32_t fitted = lane_bits(rows[row].fitted);
      for (std::uint32_t lane = 0; lane < legs.size(); ++lane) {
        legs[lane]->use[row] = static_cast<RowUse>((present >> lane & 1) + (reached >> lane & 1) +
                                                   (fitted >> lane & 1));
      }
    }
  }

 private:
  /// The three 32-bit words of each lane's Cluster, and its sector.
  struct Words {
    std::array<std::int32_t, kLanes> time_and_flags, pad_and_widths, charges, sector;
  };

  /// Corrects a row's hits lane by lane, as each reads its own nodes of the map.
  void undistort(std::uint32_t row, const MergerInput& input) {
    FitHit<Floats>& hit = rows[row].hit;
    for (std::uint32_t lane = 0; lane < legs.size(); ++lane) {
      const Leg& leg = *legs[lane];
      if (leg.use[row] == RowUse::kEmpty) continue;
      const formulas::Point point = formulas::undistorted(
          {hit.x.lane(lane), hit.position.y.lane(lane), hit.position.z.lane(lane)}, leg.sector[row],
          leg.fit.inner.z_offset, input.calibration.distortion, input.detector);
      hit.x.set_lane(lane, point.x);
      hit.position.y.set_lane(lane, point.y);
      hit.position.z.set_lane(lane, point.z);
    }
  }

  /// Does what `fields_of` does, with the bit positions of the members of Cluster.
  static HWY_INLINE void unpack(const Words& words, const RowGeometry& geometry,
                                const MergingModel& model, BundleRow& row) {
    const Ints time = hn::LoadU(kInt, words.time_and_flags.data());
    const Ints pad = hn::LoadU(kInt, words.pad_and_widths.data());
    const Ints charges = hn::LoadU(kInt, words.charges.data());
    const ClusterFields<Floats> fields{bit_field<0, 16>(pad) * (1.0F / kPositionUnits),
                                       bit_field<0, 24>(time) * (1.0F / kPositionUnits),
                                       bit_field<24, 8>(pad) * (1.0F / kWidthUnits),
                                       bit_field<16, 8>(pad) * (1.0F / kWidthUnits),
                                       bit_field<0, 16>(charges),
                                       cluster_flag<kFlagSplitPad>(time),
                                       cluster_flag<kFlagSplitTime>(time),
                                       cluster_flag<kFlagEdge>(time),
                                       cluster_flag<kFlagSingle>(time)};
    row.sector = to_floats(hn::LoadU(kInt, words.sector.data()));
    row.hit = fit_hit(fields, geometry,
                      choose(is_side_c(row.sector, model.tracking.shape), -1.0F, 1.0F), model);
    row.qmax = fields.qmax;
    row.qtot = bit_field<16, 16>(charges);
    row.measured_z = row.hit.position.z;
    row.edge = fields.edge;
    row.prediction = no_prediction<Floats>();
  }
};

DRIFTLOCK_END_LANES

#endif
