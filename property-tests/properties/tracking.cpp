#include "property-tests/properties/backend_test.hpp"

#include <algorithm>

namespace driftlock::test {
namespace {

TEST_P(Tracking, LinksTrackletsAndTracksEqualTheOracles) {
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

TEST_P(Tracking, OnAnyDetectorLinksTrackletsAndTracksEqualTheOracles) {
  for_all([this] {
    const Frame input = *gen::helix_frame(draw_detector(*this));
    const Frame actual = run_anyhow({Stage::kTracking}, input);
    const Clusters& clusters = input.clusters->host();
    const SectorTracks expected = oracle::track(clusters, input.conditions);
    RC_ASSERT(first_difference(Stage::kTracking, {.sector_tracks = expected}, actual) == "");

    const std::uint32_t last_row = input.conditions.detector().rows - 1;
    cover("tracks", 40, expected.size() > 0);
    cover("a track that reaches the last row", 25,
          std::ranges::any_of(expected.clusters.value, [&](ClusterId id) {
            return group_of(clusters.row_start, id) % kRows == last_row;
          }));
    cover("extrapolated tracks", 3, std::ranges::any_of(expected.records, [](const SectorTrack& t) {
            return t.extrapolated != 0;
          }));
  });
}

TEST_P(Tracking, TracksThatLeaveAtBothEndsEqualTheOracles) {
  for_all([this] {
    const Frame input = *gen::bowed_frame();
    const SectorTracks expected = oracle::track(input.clusters->host(), input.conditions);
    RC_ASSERT(first_difference(Stage::kTracking, {.sector_tracks = expected},
                               run_anyhow({Stage::kTracking}, input)) == "");
    const auto share_a_parent = [](const SectorTrack& a, const SectorTrack& b) {
      return a.extrapolated != 0 && b.extrapolated != 0 && a.id == b.id;
    };
    cover("two extrapolations of one track", 20,
          std::ranges::adjacent_find(expected.records, share_a_parent) != expected.records.end());
  });
}

TEST_P(Tracking, ATriggeredHitFarOutsideTheDetectorIsRefused) {
  // The first lies exactly on the limit.
  Frame input{.clusters = oracle::frame_of(
                  {{3, Cluster{64 * 1099}}, {200, Cluster{64 * 1100}}, {300, Cluster{64 * 1200}}})};
  input.conditions.settings.run = {
      .last_time_bin = kTriggered, .drift_per_bin = 0.5F, .time_origin = -1};
  EXPECT_THAT(refusal([&] { run({Stage::kTracking}, input); }),
              HasSubstr("cluster 1 (sector 1, row 48, time bin 1100) lies more than 300 cm"));
}

}  // namespace
}  // namespace driftlock::test
