#include <driftlock/core/tracking_model.hpp>
#include <driftlock/reference/compression/chains.hpp>
#include <driftlock/reference/parallel.hpp>
#include <driftlock/reference/row_lookup.hpp>
#include <driftlock/reference/stages.hpp>
#include <driftlock/reference/time_order.hpp>

#include <cmath>

namespace driftlock::reference {
namespace {

enum Fate : std::uint8_t { kUnattached, kAttached, kDropped };

/// One chain per track, perhaps empty, in scratch slots that mirror the tracks' cluster lists.
struct Chains {
  std::vector<Chain> list;
  HostArray<ChainPoint> points;
  HostArray<ClusterId> members;
  HostArray<Fate> fate;  ///< For each cluster.
};

/// All clusters start out unattached or dropped.
HostArray<Fate> reject(const Clusters& clusters, const MergedTracks& tracks,
                       const Settings& settings) {
  HostArray<Fate> fate(clusters.size(), kUnattached);
  if (settings.compress.reject == 0) return fate;
  const float nominal_q = TrackingModel(settings).nominal_q;
  HostArray<Fate> by_track(tracks.size());
  for (std::uint32_t i = 0; i < tracks.size(); ++i) {
    const bool is_slow =
        std::fabs(tracks.records[i].state.q_over_pt) * nominal_q > settings.compress.reject_q;
    by_track[i] = is_slow ? kDropped : kUnattached;
  }
  constexpr std::size_t kClustersPerBatch = 65536;
  for_each_batch(tracks.attachment.size(), kClustersPerBatch,
                 [&](std::size_t first, std::size_t last) {
                   for (std::size_t id = first; id < last; ++id) {
                     const std::uint32_t claim = tracks.attachment[id];
                     if ((claim & (kClaimPrimaryLeg | kClaimSteep)) == kClaimPrimaryLeg) {
                       fate[id] = by_track[claim & kClaimTrackMask];
                     } else if (claim != 0 || settings.compress.reject == 2) {
                       fate[id] = kDropped;
                     }
                   }
                 });
  return fate;
}

Chains build_chains(const Clusters& clusters, const MergedTracks& tracks, const Settings& settings,
                    SimdTarget simd) {
  Chains chains{.fate = reject(clusters, tracks, settings)};
  if ((settings.compress.modes & kModeTrackModel) == 0) return chains;
  chains.list.resize(tracks.size());
  chains.points.resize(tracks.clusters.value.size());
  chains.members.resize(tracks.clusters.value.size());

  const HostArray<std::uint32_t> order = in_time_order(
      clusters, tracks.size(), [&](std::uint32_t i) { return first_of(tracks.clusters[i]); });
  for_each_batch(tracks.size(), kChainsPerBatch, [&](std::size_t first, std::size_t last) {
    RowLookup row_of(clusters);
    std::vector<Chain> batch;
    for (const std::uint32_t track : ConstSpan<std::uint32_t>(order).slice(first, last)) {
      const float code = formulas::curvature_code(tracks.records[track].state.q_over_pt);
      Chain chain{tracks.clusters.start[track], 0, static_cast<std::uint8_t>(code)};
      for (const ClusterId id : tracks.clusters[track]) {
        // Only the track that has won a cluster looks at its fate.
        if ((tracks.attachment[id] & (kClaimAttached | kClaimTrackMask)) !=
                (kClaimAttached | track) ||
            chains.fate[id] == kDropped || chain.length == kMaxChainLength) {
          continue;
        }
        const std::uint32_t slot = chain.first_point + chain.length++;
        chains.members[slot] = id;
        chains.points[slot] = {clusters.records[id].time_packed(), clusters.records[id].pad_packed,
                               static_cast<std::uint16_t>(row_of(id))};
      }
      batch.push_back(chain);
    }
    replay_chains(Replay::kPositionsToResiduals, batch, chains.points, settings.run.bz, simd);
    for (std::size_t i = first; i < last; ++i) {
      const Chain& chain = chains.list[order[i]] = batch[i - first];
      for (std::uint32_t j = 0; j < chain.length; ++j) {
        chains.fate[chains.members[chain.first_point + j]] = kAttached;
      }
    }
  });
  std::erase_if(chains.list, [](const Chain& chain) { return chain.length == 0; });
  return chains;
}

void write_chain(std::uint32_t index, std::uint32_t first_attached, const Chains& chains,
                 const Clusters& clusters, const CompressSettings settings,
                 const CompressedWriter out) {
  const Chain chain = chains.list[index];
  const ChainPoint* points = &chains.points[chain.first_point];
  const ClusterId* members = &chains.members[chain.first_point];
  out.chain_curvature[index] = chain.curvature_code;
  out.chain_row[index] = points[0].global_row % kRows;
  out.chain_sector[index] = points[0].global_row / kRows;
  out.chain_time[index] = points[0].time;
  out.chain_pad[index] = points[0].pad;
  out.chain_length[index] = chain.length;

  for (std::uint32_t j = 0; j < chain.length; ++j) {
    out.attached.store(first_attached + j,
                       formulas::truncated(clusters.records[members[j]], settings));
  }
  const bool differences = (settings.modes & kModeDifferences) != 0;
  for (std::uint32_t j = 1; j < chain.length; ++j) {
    const std::uint32_t step = first_attached - index + j - 1;
    const std::uint32_t base = differences ? points[j - 1].global_row : 0;
    out.row_step[step] = (points[j].global_row % kRows + kRows - base % kRows) % kRows;
    out.sector_step[step] = (points[j].global_row / kRows + kSectors - base / kRows) % kSectors;
    out.pad_residual[step] = points[j].pad;
    out.time_residual[step] = points[j].time;
  }
}

/// The input is in canonical order, so a stable sort leaves ties in that order.
void sort_unattached(std::vector<Cluster>& row, int order) {
  const auto sort_by = [&row](auto key) {
    std::stable_sort(row.begin(), row.end(),
                     [key](const Cluster& a, const Cluster& b) { return key(a) < key(b); });
  };
  if (order == 1) sort_by([](const Cluster& c) { return c.pad_packed; });
  if (order == 2)
    sort_by([](const Cluster& c) { return std::pair(c.time_packed() / 8, c.pad_packed); });
  if (order == 3) sort_by([](const Cluster& c) { return c.pad_packed / 8; });
}

void write_row(std::uint32_t row, std::uint32_t first_unattached, const Chains& chains,
               const Clusters& clusters, const CompressSettings& settings,
               const CompressedWriter& out) {
  std::vector<Cluster> kept;
  for (ClusterId id = clusters.row_start[row]; id < clusters.row_start[row + 1]; ++id) {
    if (chains.fate[id] == kUnattached) kept.push_back(clusters.records[id]);
  }
  const bool differences = (settings.modes & kModeDifferences) != 0;
  if (differences) sort_unattached(kept, settings.order);

  out.row_count[row] = kept.size();
  std::uint32_t slot = first_unattached;
  Cluster base{};
  for (const Cluster& cluster : kept) {
    out.unattached.store(slot, formulas::truncated(cluster, settings));
    out.pad_difference[slot] = cluster.pad_packed - base.pad_packed;
    out.time_difference[slot++] = (cluster.time_packed() - base.time_packed()) & kPackedTimeMask;
    if (differences) base = cluster;
  }
}

}  // namespace

CompressedClusters compress(const Clusters& clusters, const MergedTracks& tracks,
                            const Settings& settings, SimdTarget simd) {
  const Chains chains = build_chains(clusters, tracks, settings, simd);
  const auto chain_count = static_cast<std::uint32_t>(chains.list.size());

  HostArray<std::uint32_t> chain_start(chain_count + 1);
  for (std::uint32_t i = 0; i < chain_count; ++i) chain_start[i] = chains.list[i].length;
  counts_to_starts(chain_start);
  HostArray<std::uint32_t> row_start(kGlobalRows + 1);
  for_each_index(kGlobalRows, [&](std::uint32_t row) {
    row_start[row] = std::count(chains.fate.begin() + clusters.row_start[row],
                                chains.fate.begin() + clusters.row_start[row + 1], kUnattached);
  });
  counts_to_starts(row_start);

  const CompressedHeader header = make_compressed_header(
      chain_count, chain_start.back(), row_start.back(), settings.compress.modes, settings.run);
  HostArray<std::byte> bytes(header.total_bytes);
  const CompressedWriter out = columns_at(bytes.data(), header);
  const HostArray<std::uint32_t> order = in_time_order(clusters, chain_count, [&](std::uint32_t i) {
    return chains.members[chains.list[i].first_point];
  });
  for_each_index(chain_count, [&](std::uint32_t k) {
    write_chain(order[k], chain_start[order[k]], chains, clusters, settings.compress, out);
  });
  for_each_index(kGlobalRows, [&](std::uint32_t row) {
    write_row(row, row_start[row], chains, clusters, settings.compress, out);
  });
  return CompressedClusters::seal(header, std::move(bytes));
}

}  // namespace driftlock::reference
