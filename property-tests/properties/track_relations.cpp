// Claims about tracks that need no oracle. All of them are exact.

#include <driftlock/core/formulas/tracklet.hpp>
#include <driftlock/properties/draw.hpp>
#include "property-tests/properties/backend_test.hpp"

#include <set>

namespace driftlock::test {
namespace {

/// A track by its sector, its length and the bits of its state, which do not depend on any index.
using TrackKey =
    std::tuple<std::uint32_t, std::size_t, std::array<std::uint32_t, kStateNames.size()>>;

/// `change` may alter each track's sector and state first.
template <class Change>
std::multiset<TrackKey> keys_of(const SectorTracks& tracks, Change change) {
  std::multiset<TrackKey> keys;
  for (std::uint32_t i = 0; i < tracks.size(); ++i) {
    std::uint32_t sector = group_of(tracks.sector_start, i);
    TrackState state = tracks.records[i].state;
    change(sector, state);
    keys.emplace(sector, tracks.clusters[i].size(),
                 std::bit_cast<std::tuple_element_t<2, TrackKey>>(state));
  }
  return keys;
}

std::multiset<TrackKey> keys_of(const SectorTracks& tracks) {
  return keys_of(tracks, [](std::uint32_t&, TrackState&) {});
}

/// Dead pads belong to a place, so there are none.
TEST_P(Tracking, TurningTheClustersByWholeSectorsTurnsTheirTracks) {
  for_all([this] {
    Frame input = *gen::helix_frame();
    input.conditions.calibration = {};
    const int sectors = gen::between(1, 17);
    const SectorTracks here = run_anyhow({Stage::kTracking}, input).sector_tracks->host();
    input.clusters = gen::moved(input.clusters->host(), sectors, 0);
    const SectorTracks there = run_anyhow({Stage::kTracking}, input).sector_tracks->host();
    RC_ASSERT((keys_of(there) == keys_of(here, [&](std::uint32_t& sector, TrackState&) {
                 sector = neighbour_sector(sector, sectors);
               })));
    cover("extrapolated tracks", 20, std::ranges::any_of(here.records, [](const SectorTrack& t) {
            return t.extrapolated != 0;
          }));
  });
}

/// Pads count the other way on the other side, and ties go by the pad, so only the first cluster of
/// each row and time is kept. The field cage has a spot on side C alone, which a fast decay removes
/// unless a row lies right on it.
TEST_P(Tracking, MirroringTheClustersAtTheElectrodeMirrorsTheirTracks) {
  for_all([this] {
    Frame input = *gen::helix_frame();
    input.conditions.calibration = {};
    input.conditions.settings.error.cage_decay = 100;
    gen::ClusterList list = gen::listed(input.clusters->host());
    std::erase_if(list, [](const auto& entry) {
      return entry.second.pad() > static_cast<float>(row_geometry()[entry.first % kRows].pads - 1);
    });
    const auto repeats = std::ranges::unique(list, {}, [](const auto& entry) {
      return std::pair(entry.first, entry.second.time_packed());
    });
    list.erase(repeats.begin(), repeats.end());
    input.clusters = oracle::frame_of(list);
    const SectorTracks here = run_anyhow({Stage::kTracking}, input).sector_tracks->host();

    for (auto& [row, cluster] : list) {
      row = (row + kGlobalRows / 2) % kGlobalRows;
      cluster.pad_packed =
          (row_geometry()[row % kRows].pads - 1) * kPositionUnits - cluster.pad_packed;
    }
    input.clusters = oracle::frame_of(list);
    const SectorTracks there = run_anyhow({Stage::kTracking}, input).sector_tracks->host();
    RC_ASSERT((keys_of(there) == keys_of(here, [](std::uint32_t& sector, TrackState& state) {
                 sector = (sector + kSectorsPerSide) % kSectors;
                 state = formulas::unmirror(state, -1);
               })));
    cover("tracks", 50, here.size() > 0);
  });
}

/// z counts from the frame's end, which is delayed with the clusters. With a time origin of whole
/// 64ths of a bin, nothing rounds before that difference is taken.
void assert_a_delay_changes_nothing(EveryBackend& test, Stage stage, Frame input) {
  RunSettings& run = input.conditions.settings.run;
  const int own_end = run.last_time_bin;
  run.last_time_bin = 899;
  if (own_end == kMaxLastTimeBin)
    input.clusters = gen::moved(input.clusters->host(), 0, 899 - own_end);
  run.time_origin = 1;
  if (stage == Stage::kMerging) input = run_reference({Stage::kTracking}, input);
  const Frame early = test.run_anyhow({stage}, input);
  const int bins = gen::between(1, kMaxLastTimeBin - 899);
  input.conditions.settings.run.last_time_bin += bins;
  input.clusters = gen::moved(input.clusters->host(), 0, bins);
  RC_ASSERT(first_difference(stage, early, test.run_anyhow({stage}, input)) == "");
  test.cover("tracks", 50, early.sector_tracks->host().size() > 0);
}

TEST_P(Tracking, DelayingTheClustersAndTheFramesEndChangesNoTrack) {
  for_all([this] { assert_a_delay_changes_nothing(*this, Stage::kTracking, *gen::helix_frame()); });
}

TEST_P(Merging, DelayingTheClustersAndTheFramesEndChangesNoTrack) {
  for_all([this] { assert_a_delay_changes_nothing(*this, Stage::kMerging, *gen::flight_frame()); });
}

TEST_P(Tracking, AFarAwayHitChangesNoTrack) {
  for_all([this] {
    Frame input = *gen::helix_frame();
    RC_PRE(input.conditions.settings.run.last_time_bin != kTriggered);
    const SectorTracks before = run_anyhow({Stage::kTracking}, input).sector_tracks->host();

    // The last of each row, which stretches every row's index.
    gen::ClusterList list;
    for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
      const ConstSpan<Cluster> clusters = input.clusters->host().row(row);
      for (const Cluster& cluster : clusters) list.emplace_back(row, cluster);
      if (!clusters.empty())
        list.emplace_back(row, Cluster{kPackedTimeMask - row % 5 * 1000000, 0, 0, 0, 0, 0});
    }
    input.clusters = oracle::frame_of(list);
    const SectorTracks after = run_anyhow({Stage::kTracking}, input).sector_tracks->host();
    RC_ASSERT(before.records == after.records);
    RC_ASSERT(before.clusters.start == after.clusters.start);
    cover("tracks", 50, before.size() > 0);
  });
}

}  // namespace
}  // namespace driftlock::test
