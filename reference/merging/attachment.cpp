// Step 8 of docs/merging.md, attachment. While claims compete, their low bits hold the track's rank
// by momentum and index, so that the greater number wins. At the end the index replaces the rank.

#include "reference/merging/steps.hpp"
#include "reference/parallel.hpp"
#include "reference/time_order.hpp"

#include <tbb/parallel_sort.h>

#include <atomic>

namespace driftlock::reference {
namespace {

using formulas::squared;
using Position = formulas::YZ<float>;

/// Where a leg crosses a row between two of its fitted clusters.
struct Gap {
  Position place;
  std::uint32_t global_row, claim;
};

void list_gaps(const Leg& leg, std::uint32_t claim, const MergerInput& input,
               std::vector<Gap>& gaps) {
  const RunSettings& run = input.model.tracking.run;
  // The rows on either side of each gap are listed first, so that their clusters can be prefetched.
  std::array<std::pair<std::uint8_t, std::uint8_t>, kRows> ends;
  std::uint32_t count = 0;
  for (std::uint32_t after = leg.first_row, before = kRows; after < leg.end_row; ++after) {
    if (leg.use[after] != RowUse::kFitted) continue;
    if (before + 1 < after && leg.sector[before] == leg.sector[after]) {
      ends[count++] = {before, after};
      __builtin_prefetch(&input.clusters.records[leg.cluster[before]]);
      __builtin_prefetch(&input.clusters.records[leg.cluster[after]]);
    }
    before = after;
  }
  for (const auto& [before, after] : ConstSpan<decltype(ends)::value_type>(ends.data(), count)) {
    const formulas::Point from = leg.point(before, input.clusters, run);
    const formulas::Point to = leg.point(after, input.clusters, run);
    for (std::uint32_t row = before + 1; row < after; ++row) {
      gaps.push_back({formulas::between(from, to, row_geometry()[row].x_cm),
                      leg.sector[after] * kRows + row, claim | kClaimTube});
    }
  }
}

class GapsByRow {
 public:
  explicit GapsByRow(ConstSpan<std::vector<Gap>> batches) {
    for (const std::vector<Gap>& batch : batches) {
      for (const Gap& gap : batch) ++start_[gap.global_row];
    }
    counts_to_starts(start_);
    gaps_.resize(start_.back());
    HostArray<std::uint32_t> next = start_;
    for (const std::vector<Gap>& batch : batches) {
      for (const Gap& gap : batch) gaps_[next[gap.global_row]++] = gap;
    }
  }

  ConstSpan<Gap> operator[](std::uint32_t row) const {
    return ConstSpan<Gap>(gaps_).slice(start_[row], start_[row + 1]);
  }

 private:
  HostArray<std::uint32_t> start_ = HostArray<std::uint32_t>(kGlobalRows + 1, 0);
  HostArray<Gap> gaps_;
};

/// The winning claims so far, with the ranks of their tracks.
class Claims {
 public:
  explicit Claims(const MergerInput& input)
      : clusters_(input.clusters),
        run_(input.model.tracking.run),
        radius2_(squared(input.model.tube.radius)),
        words_(clusters_.size(), 0) {}

  /// Claims the leg's own clusters, fitted or rejected. Several threads may do this at once.
  void claim_listed(const Leg& leg, std::uint32_t claim) {
    constexpr std::array<std::uint32_t, 4> kBitsOfUse{0, kClaimSteep, 0,
                                                      kClaimFitted};  // By RowUse.
    for (std::uint32_t row = leg.first_row; row < leg.end_row; ++row) {
      if (leg.use[row] != RowUse::kEmpty) __builtin_prefetch(&words_[leg.cluster[row]], 1);
    }
    for (std::uint32_t row = leg.first_row; row < leg.end_row; ++row) {
      if (leg.use[row] == RowUse::kEmpty) continue;
      raise(leg.cluster[row], claim | kBitsOfUse[static_cast<std::size_t>(leg.use[row])]);
    }
  }

  /// Claims the tube in a gap. All listed clusters must have been claimed, and no other thread may
  /// work on the gap's row.
  void claim_around(const Gap& gap) {
    const ConstSpan<Cluster> row = clusters_.row(gap.global_row);
    const Cluster* split = std::partition_point(row.begin(), row.end(), [&](const Cluster& c) {
      return formulas::hit_z(c.time_bin(), run_) > gap.place.z;
    });
    for_each_near(gap.global_row, gap.place, split - clusters_.records.data(), [&](ClusterId id) {
      if (!is_listed(words_[id])) words_[id] = std::max(words_[id], gap.claim);
    });
  }

  /// Claims the tubes around one row's fitted clusters. Few clusters are on no list, so each of
  /// those looks for fitted neighbours. A neighbour's own claim already names its best track.
  void claim_beside_fitted(std::uint32_t global_row) {
    const ClusterId first = clusters_.row_start[global_row];
    const ClusterId end = clusters_.row_start[global_row + 1];
    for (ClusterId id = first; id < end; ++id) {
      if (is_listed(words_[id])) continue;
      const Position own = position(global_row, id);
      for_each_near(global_row, own, id, [&](ClusterId other) {
        if ((words_[other] & kClaimFitted) == 0) return;
        words_[id] = std::max(words_[id], (words_[other] & ~kClaimFitted) | kClaimTube);
      });
    }
  }

  HostArray<std::uint32_t>& words() { return words_; }

 private:
  static bool is_listed(std::uint32_t word) { return word != 0 && (word & kClaimTube) == 0; }

  void raise(ClusterId id, std::uint32_t claim) {
    const std::atomic_ref word(words_[id]);
    std::uint32_t old = word.load(std::memory_order_relaxed);
    while (old < claim && !word.compare_exchange_weak(old, claim, std::memory_order_relaxed)) {
    }
  }

  [[nodiscard]] Position position(std::uint32_t global_row, ClusterId id) const {
    const Cluster& c = clusters_.records[id];
    return {formulas::hit_y(c.pad(), geometry_[global_row % kRows], side_sign(global_row / kRows)),
            formulas::hit_z(c.time_bin(), run_)};
  }

  /// Visits the row's clusters within the radius of `centre`. A row descends in z, so the search
  /// goes both ways from `split`, where the row passes the centre's z.
  template <class Visit>
  void for_each_near(std::uint32_t global_row, Position centre, ClusterId split,
                     Visit visit) const {
    const auto is_within_z = [&](ClusterId id) {
      const Position p = position(global_row, id);
      if (squared(p.y - centre.y) + squared(p.z - centre.z) < radius2_) visit(id);
      return squared(p.z - centre.z) < radius2_;
    };
    for (ClusterId id = split; id < clusters_.row_start[global_row + 1] && is_within_z(id);) ++id;
    for (ClusterId id = split; id > clusters_.row_start[global_row] && is_within_z(id - 1);) --id;
  }

  const Clusters& clusters_;
  const std::array<RowGeometry, kRows>& geometry_ = row_geometry();
  RunSettings run_;
  float radius2_;
  HostArray<std::uint32_t> words_;
};

}  // namespace

/// Step 8, attachment.
HostArray<std::uint32_t> attach_clusters(const MergerInput& input, ConstSpan<const Leg*> legs,
                                         ConstSpan<MergedTrack> tracks) {
  std::vector<std::pair<float, std::uint32_t>> by_rank(tracks.size());
  for (std::uint32_t i = 0; i < tracks.size(); ++i) {
    by_rank[i] = {-std::fabs(tracks[i].state.q_over_pt), i};
  }
  tbb::parallel_sort(by_rank);
  HostArray<std::uint32_t> claim_of(tracks.size());
  for (std::uint32_t rank = 0; rank < tracks.size(); ++rank) {
    const std::uint32_t i = by_rank[rank].second;
    claim_of[i] = kClaimAttached | (tracks[i].leg == 0 ? kClaimPrimaryLeg : 0) | rank;
  }

  Claims claims(input);
  const HostArray<std::uint32_t> order =
      in_time_order(input.clusters, legs.size(), [&](std::uint32_t i) {
        return legs[i]->first_row < kRows ? legs[i]->cluster[legs[i]->first_row] : kNoIndex;
      });
  constexpr std::size_t kLegsPerBatch = 256;
  std::vector<std::vector<Gap>> batches(round_up(legs.size(), kLegsPerBatch) / kLegsPerBatch);
  for_each_batch(legs.size(), kLegsPerBatch, [&](std::size_t first, std::size_t last) {
    for (const std::uint32_t i : ConstSpan<std::uint32_t>(order).slice(first, last)) {
      claims.claim_listed(*legs[i], claim_of[i]);
      list_gaps(*legs[i], claim_of[i], input, batches[first / kLegsPerBatch]);
    }
  });
  const GapsByRow gaps(batches);
  HostArray<std::uint32_t>& words = claims.words();
  // The tubes go row by row, so that each row's clusters are fetched once.
  for_each_index(kGlobalRows, [&](std::uint32_t row) {
    claims.claim_beside_fitted(row);
    for (const Gap& gap : gaps[row]) claims.claim_around(gap);
    for (ClusterId id = input.clusters.row_start[row]; id < input.clusters.row_start[row + 1];
         ++id) {
      if (words[id] == 0) continue;
      words[id] = (words[id] & ~kClaimTrackMask) | by_rank[words[id] & kClaimTrackMask].second;
    }
  });
  return std::move(words);
}

}  // namespace driftlock::reference
