#include "src/io/hdf5/excerpt.hpp"

#include <driftlock/core/events.hpp>
#include "src/io/hdf5/stored_records.hpp"
#include "src/io/table.hpp"

#include <algorithm>

namespace driftlock::io {
namespace {

constexpr std::size_t kRecordsAtOnce = 1 << 18;
constexpr std::size_t kTracksAtOnce = 1 << 12;

/// Calls `visit(block, first)` for each run of at most `most` records.
template <class Visit>
void for_each_block(const TableReader& table, std::size_t most, Visit visit) {
  for (std::size_t first = 0; first < table.size(); first += most)
    visit(table.part(first, std::min(first + most, table.size())), first);
}

std::uint32_t position_in(const Kept& kept, std::uint32_t index) {
  return std::ranges::lower_bound(kept.index, index) - kept.index.begin();
}

/// Adds the tracks for which `is_wanted(index, record, clusters)` holds. `fill(block, records)`
/// reads the members that are no part of the state.
template <class Tracks, class Fill, class IsWanted>
Kept keep_tracks(const TableReader& table, std::uint32_t cluster_count, Fill fill,
                 IsWanted is_wanted, Tracks& tracks) {
  Kept kept;
  for_each_block(table, kTracksAtOnce, [&](const TableReader& block, std::size_t first) {
    const Lists lists = block.lists("clusters");
    if (!lists.present()) throw InputError("the tracks have no column 'clusters'");
    decltype(tracks.records) records;
    fill(block, records);
    for (std::size_t m = 0; m < kStateNames.size(); ++m) {
      block.fill(
          records, [m](auto& track) -> float& { return track.state.*kStateMembers<float>[m]; },
          kStateNames[m]);
    }
    for (std::size_t i = 0; i < block.size(); ++i) {
      for (const ClusterId id : lists[i]) {
        if (id < cluster_count) continue;
        throw InputError(fmt::format("track {} names cluster {}, but there are {}", first + i, id,
                                     cluster_count));
      }
      kept.total += lists[i].empty() ? 0 : 1;
      if (!is_wanted(first + i, records[i], lists[i])) continue;
      kept.index.push_back(first + i);
      tracks.records.push_back(records[i]);
      tracks.clusters.push_back(lists[i]);
    }
  });
  return kept;
}

/// An extrapolated track goes only with its parent, so that all ids stay true.
Kept keep_sector_tracks(hid_t file, Sectors sectors, std::uint32_t cluster_count,
                        SectorTracks& tracks) {
  const TableReader table(file, "sector_tracks", "id");
  tracks.sector_start = table.starts(1);
  const auto fill = [](const TableReader& block, HostArray<SectorTrack>& records) {
    block.fill(records, &SectorTrack::id, "id");
    block.fill(records, &SectorTrack::extrapolated, "extrapolated");
  };
  const auto is_wanted = [&](std::uint32_t index, const SectorTrack& track, auto /*clusters*/) {
    const std::uint32_t parent = track.id >> kTrackIdBits;
    return sectors[group_of(tracks.sector_start, index)] &&
           (track.extrapolated == 0 || parent >= kSectors || sectors[parent]);
  };
  Kept kept = keep_tracks(table, cluster_count, fill, is_wanted, tracks);
  for (std::uint32_t& start : tracks.sector_start) start = position_in(kept, start);
  return kept;
}

Kept keep_merged_tracks(hid_t file, const std::vector<bool>& is_in_sectors, MergedTracks& tracks) {
  const auto fill = [](const TableReader& block, HostArray<MergedTrack>& records) {
    block.fill(records, &MergedTrack::sector, "sector");
  };
  const auto is_wanted = [&](std::uint32_t /*index*/, const MergedTrack& /*track*/, auto clusters) {
    return std::ranges::any_of(clusters, [&](ClusterId id) { return is_in_sectors[id]; });
  };
  return keep_tracks(TableReader(file, "tracks", "sector"), is_in_sectors.size(), fill, is_wanted,
                     tracks);
}

/// The clusters come with the file's row index.
Kept keep_clusters(const TableReader& table, const std::vector<bool>& is_wanted,
                   Clusters& clusters) {
  Kept kept{table.size(), {}};
  for_each_block(table, kRecordsAtOnce, [&](const TableReader& block, std::size_t first) {
    const std::size_t before = kept.index.size();
    for (std::size_t id = first; id < first + block.size(); ++id) {
      if (is_wanted[id]) kept.index.push_back(id);
    }
    if (kept.index.size() == before) return;
    const HostArray<Cluster> records = cluster_records(block);
    for (std::size_t i = before; i < kept.index.size(); ++i)
      clusters.records.push_back(records[kept.index[i] - first]);
  });
  for (std::uint32_t& start : clusters.row_start) start = position_in(kept, start);
  return kept;
}

/// Calls `visit` with each crossing, all of which name one of so many particles and a sector.
template <class Visit>
void for_each_crossing(hid_t file, std::size_t particles, Visit visit) {
  const TableReader table(file, "truth_hits", "id");
  for_each_block(table, kRecordsAtOnce, [&](const TableReader& block, std::size_t first) {
    const HostArray<Crossing> crossings = crossing_records(block);
    for (std::size_t i = 0; i < crossings.size(); ++i) {
      if (crossings[i].particle >= particles || crossings[i].sector >= kSectors) {
        throw InputError(fmt::format("crossing {}: there is no particle {} or no sector {}",
                                     first + i, crossings[i].particle, crossings[i].sector));
      }
      visit(crossings[i]);
    }
  });
}

}  // namespace

KeptReconstruction keep_reconstruction(const std::filesystem::path& path, Sectors sectors,
                                       Frame& frame) {
  return in_context(path.string(), [&] {
    const hdf5::Handle file = hdf5::open_file(path);
    const TableReader table(file, "clusters", "qtot");
    Clusters clusters{table.starts(kRows)};
    std::vector<bool> is_wanted(table.size());
    for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
      std::fill(is_wanted.begin() + clusters.row_start[row],
                is_wanted.begin() + clusters.row_start[row + 1], sectors.test(row / kRows));
    }

    KeptReconstruction kept;
    SectorTracks sector_tracks;
    MergedTracks tracks;
    if (frame.sector_tracks)
      kept.sector_tracks = keep_sector_tracks(file, sectors, table.size(), sector_tracks);
    if (frame.tracks) kept.tracks = keep_merged_tracks(file, is_wanted, tracks);
    const std::array on_tracks{&sector_tracks.clusters.value, &tracks.clusters.value};
    for (const auto* ids : on_tracks) {
      for (const ClusterId id : *ids) is_wanted[id] = true;
    }
    kept.clusters = keep_clusters(table, is_wanted, clusters);
    const Detector detector = frame.conditions.detector();
    validate(clusters, detector);
    validate(sector_tracks, table.size(), detector);
    for (const MergedTrack& track : tracks.records) {
      if (track.sector >= detector.sectors())
        throw InputError(fmt::format("a merged track names sector {}, but there are {}",
                                     track.sector, detector.sectors()));
    }
    for (auto* ids : on_tracks) {
      for (ClusterId& id : *ids) id = position_in(kept.clusters, id);
    }

    frame.clusters = std::move(clusters);
    if (frame.sector_tracks) frame.sector_tracks = std::move(sector_tracks);
    if (frame.tracks) frame.tracks = std::move(tracks);
    return kept;
  });
}

Kept keep_truth(const std::filesystem::path& path, Sectors sectors, Frame& frame) {
  return in_context(path.string(), [&] {
    const hdf5::Handle file = hdf5::open_file(path);
    const TableReader table(file, "truth", "id", kMaxParticles);
    table.require_order("id", std::identity());
    std::vector<bool> has_crossing(table.size()), is_wanted(table.size());
    for_each_crossing(file, table.size(), [&](const Crossing& crossing) {
      has_crossing[crossing.particle] = true;
      if (sectors[crossing.sector]) is_wanted[crossing.particle] = true;
    });

    Kept kept{static_cast<std::size_t>(std::ranges::count(has_crossing, true)), {}};
    Truth truth;
    for_each_block(table, kTracksAtOnce, [&](const TableReader& block, std::size_t first) {
      HostArray<Particle> particles;
      block.fill(particles, &Particle::charge, "charge");
      block.fill(particles, &Particle::pt_gev, "pt");
      block.fill(particles, &Particle::collision_time_bin, "t0");
      for (std::size_t i = 0; i < particles.size(); ++i) {
        if (!is_wanted[first + i]) continue;
        kept.index.push_back(first + i);
        truth.particles.push_back(particles[i]);
      }
    });
    for_each_crossing(file, table.size(), [&](Crossing crossing) {
      if (!is_wanted[crossing.particle]) return;
      crossing.particle = position_in(kept, crossing.particle);
      truth.crossings.push_back(crossing);
    });
    validate(truth, frame.conditions.detector());
    frame.truth = std::move(truth);
    return kept;
  });
}

}  // namespace driftlock::io
