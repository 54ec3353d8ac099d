#include <driftlock/properties/properties/backend_test.hpp>

namespace driftlock::test {
namespace {

TEST_P(EveryBackend, LinksTrackletsAndTracksEqualTheOracles) {
  for_all([this] {
    const Frame input = *gen::helix_frame();
    const SectorTracks expected = oracle::track(input.clusters->host(), input.conditions);
    const Frame actual = run_anyhow({Stage::kTracking}, input);
    RC_ASSERT(actual.sector_tracks->host().trace.has_value());
    RC_ASSERT(first_difference(Stage::kTracking, {.sector_tracks = expected}, actual) == "");

    const auto& tracklets = expected.trace->tracklets;
    cover("tracks", 60, expected.size() > 0);
    cover("more tracklets than a block has threads", 10, tracklets.size() > 64);
    cover("rejected tracklets", 30,
          std::any_of(tracklets.begin(), tracklets.end(),
                      [](const Tracklet& t) { return t.hits == 0; }));
    cover("extrapolated tracks", 25,
          std::any_of(expected.records.begin(), expected.records.end(),
                      [](const SectorTrack& t) { return t.extrapolated != 0; }));
  });
}

TEST_P(EveryBackend, AFarAwayHitChangesNoTrack) {
  for_all([this] {
    Frame input = *gen::helix_frame();
    RC_PRE(input.conditions.settings.run.last_time_bin != kTriggered);
    const SectorTracks before = run_anyhow({Stage::kTracking}, input).sector_tracks->host();

    // The last of each row, which stretches every row's index.
    std::vector<std::pair<std::uint32_t, Cluster>> list;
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

TEST_P(EveryBackend, ATriggeredHitFarOutsideTheDetectorIsRefused) {
  Frame input{.clusters = oracle::frame_of(
                  {{3, Cluster{64 * 500}}, {200, Cluster{64 * 1100}}, {300, Cluster{64 * 1200}}})};
  input.conditions.settings.run.last_time_bin = kTriggered;
  EXPECT_THAT(refusal([&] { run({Stage::kTracking}, input); }),
              HasSubstr("cluster 1 (sector 1, row 48, time bin 1100) lies more than 300 cm"));
}

}  // namespace
}  // namespace driftlock::test
