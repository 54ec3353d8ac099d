#include <driftlock/reference/merging/steps.hpp>
#include <driftlock/reference/parallel.hpp>
#include <driftlock/reference/time_order.hpp>

#include <tbb/parallel_sort.h>

#include <atomic>

namespace driftlock::reference {
namespace {

using formulas::squared;
using Position = formulas::YZ<float>;

/// The winning claims so far, with the ranks of their tracks.
class Claims {
 public:
  explicit Claims(const MergerInput& input)
      : clusters_(input.clusters),
        run_(input.model.tracking.run),
        radius2_(squared(input.model.tube.radius)),
        words_(clusters_.size(), 0) {}

  void claim_listed(const Leg& leg, std::uint32_t claim) {
    constexpr std::array<std::uint32_t, 4> kBitsOfUse{0, kClaimSteep, 0, kClaimFitted};
    for (std::uint32_t row = leg.first_row; row < leg.end_row; ++row) {
      if (leg.use[row] == RowUse::kEmpty) continue;
      raise(leg.cluster[row], claim | kBitsOfUse[static_cast<std::size_t>(leg.use[row])]);
    }
  }

  /// The tube in the rows between two fitted clusters. All listed clusters have been claimed.
  void claim_gaps(const Leg& leg, std::uint32_t claim) {
    std::uint32_t before = kNoIndex;
    for (std::uint32_t after = leg.first_row; after < leg.end_row; ++after) {
      if (leg.use[after] != RowUse::kFitted) continue;
      if (before != kNoIndex && before + 1 < after && leg.sector[before] == leg.sector[after]) {
        const formulas::Point from = leg.point(before, clusters_, run_);
        const formulas::Point to = leg.point(after, clusters_, run_);
        for (std::uint32_t row = before + 1; row < after; ++row) {
          claim_around(leg.sector[after] * kRows + row,
                       formulas::between(from, to, row_geometry()[row].x_cm), claim | kClaimTube);
        }
      }
      before = after;
    }
  }

  /// The tubes around one row's fitted clusters. Few clusters are on no list, so it is they that
  /// look for a fitted neighbour, whose own claim already names the best of its tracks.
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
    if ((claim & kClaimTube) != 0 && is_listed(old)) return;
    while (old < claim && !word.compare_exchange_weak(old, claim, std::memory_order_relaxed)) {
    }
  }

  [[nodiscard]] Position position(std::uint32_t global_row, ClusterId id) const {
    const Cluster& c = clusters_.records[id];
    return {formulas::hit_y(c.pad(), geometry_[global_row % kRows], side_sign(global_row / kRows)),
            formulas::hit_z(c.time_bin(), run_)};
  }

  /// Visits the row's clusters within the radius. Those before `split` lie no lower than `centre`,
  /// and the others no higher.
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

  void claim_around(std::uint32_t global_row, Position centre, std::uint32_t claim) {
    const ConstSpan<Cluster> row = clusters_.row(global_row);
    const Cluster* split = std::partition_point(row.begin(), row.end(), [&](const Cluster& c) {
      return formulas::hit_z(c.time_bin(), run_) > centre.z;
    });
    for_each_near(global_row, centre, split - clusters_.records.data(),
                  [&](ClusterId id) { raise(id, claim); });
  }

  const Clusters& clusters_;
  const std::array<RowGeometry, kRows>& geometry_ = row_geometry();
  RunSettings run_;
  float radius2_;
  HostArray<std::uint32_t> words_;
};

}  // namespace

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
  for_each_index(legs.size(), [&](std::uint32_t k) {
    claims.claim_listed(*legs[order[k]], claim_of[order[k]]);
  });
  for_each_index(legs.size(),
                 [&](std::uint32_t k) { claims.claim_gaps(*legs[order[k]], claim_of[order[k]]); });
  HostArray<std::uint32_t>& words = claims.words();
  for_each_index(kGlobalRows, [&](std::uint32_t row) {
    claims.claim_beside_fitted(row);
    for (ClusterId id = input.clusters.row_start[row]; id < input.clusters.row_start[row + 1];
         ++id) {
      if (words[id] == 0) continue;
      words[id] = (words[id] & ~kClaimTrackMask) | by_rank[words[id] & kClaimTrackMask].second;
    }
  });
  return std::move(words);
}

}  // namespace driftlock::reference
