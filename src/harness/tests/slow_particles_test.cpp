#include <driftlock/harness/qa/slow_particles.hpp>

#include "src/testing/support.hpp"

namespace driftlock::test {
namespace {

using harness::Tally;

/// Gives the truth a particle that crosses these rows, in a time bin of its own for each.
void add_flight(Truth& truth, float pt_gev, const std::vector<std::uint16_t>& rows,
                std::uint32_t rows_crossed = 30, std::uint32_t primary = 1) {
  const auto id = static_cast<std::uint32_t>(truth.particles.size());
  truth.particles.push_back(
      {.charge = 1, .pt_gev = pt_gev, .rows_crossed = rows_crossed, .primary = primary});
  for (const std::uint16_t row : rows)
    truth.crossings.push_back(
        {id, 0, row, 20, 10 * static_cast<float>(truth.crossings.size() + 1)});
}

TEST(SlowParticles, ALaterLegBeginsWhereTheRowsTurnBack) {
  Truth truth;
  add_flight(truth, 1, {3, 4, 4, 5});
  add_flight(truth, 1, {});
  add_flight(truth, 1, {9, 7, 6, 8});
  add_flight(truth, 1, {8, 9});
  EXPECT_EQ(harness::later_leg_crossings(truth),
            (std::vector<bool>{false, false, true, true, false, false, false, true, false, false}));
}

TEST(SlowParticles, OnlyAGoodTrackFindsALooperOrASecondary) {
  Truth truth;
  add_flight(truth, 0.1F, {1, 2, 2});
  add_flight(truth, 0.03F, {1, 2, 1}, 30, 0);
  add_flight(truth, 0.03F, {1, 2, 3}, 30, 0);
  add_flight(truth, 0.01F, {1, 2, 3}, 30, 0);
  add_flight(truth, 0.01F, {1, 2, 2}, 29, 0);
  add_flight(truth, 0.03F, {}, 0, 0);
  truth.particles.back().charge = 0;
  const harness::TrackQuality quality{
      .owners = {{0, 0, true}, {1, 1, false}, {2, 2, true}, {3, 4, true}, {4, kNoIndex, false}}};
  const auto slow = score_slow_particles(quality, truth);
  EXPECT_EQ(slow.loopers, (Tally{1, 2}));
  EXPECT_EQ(slow.secondaries_20_to_50_mev, (Tally{1, 2}));
  EXPECT_EQ(slow.secondaries_below_20_mev, (Tally{0, 1}));
}

/// Scores three good tracks of particle 0, three of particle 1, and a short one of particle 0.
harness::LegQuality legs_with(const std::array<std::uint32_t, 7>& primaries) {
  Truth truth;
  add_flight(truth, 0.1F, {});
  add_flight(truth, 0.1F, {});
  MergedTracks tracks;
  harness::ClusterTruth matches;
  for (std::uint32_t i = 0; i < primaries.size(); ++i) {
    tracks.records.push_back({.leg = primaries[i] == i ? 0U : 1U, .primary = primaries[i]});
    std::vector<ClusterId> clusters(i < 6 ? 20 : 10);
    for (ClusterId& id : clusters) {
      id = matches.particles.start.size() - 1;
      matches.particles.push_back(std::array{i / 3 % 2});
    }
    tracks.clusters.push_back(clusters);
  }
  return score_legs(tracks, truth, matches);
}

TEST(SlowParticles, ALooperIsJoinedIfItHasOnePrimaryLegAndWholeIfAllItsTracksNameThat) {
  const auto joined = legs_with({0, 0, 0, 3, 3, 5, 0});
  EXPECT_EQ(joined.joined, (Tally{1, 2}));
  EXPECT_EQ(joined.wrong_joins, (Tally{0, 4}));
  EXPECT_EQ(joined.whole, (Tally{1, 2}));
  // A short track counts too.
  EXPECT_EQ(legs_with({0, 0, 0, 3, 4, 5, 6}).joined, (Tally{0, 2}));
  // Particle 0 has a single leg 0, but one of its legs hangs on the other particle.
  const auto astray = legs_with({0, 0, 3, 3, 4, 5, 0});
  EXPECT_EQ(astray.joined, (Tally{1, 2}));
  EXPECT_EQ(astray.whole, (Tally{0, 2}));
}

TEST(SlowParticles, JoiningEverythingShowsAsWrongJoins) {
  const auto legs = legs_with({0, 0, 0, 0, 0, 0, 0});
  EXPECT_EQ(legs.joined, (Tally{1, 2}));
  EXPECT_EQ(legs.wrong_joins, (Tally{3, 6}));
}

TEST(SlowParticles, AClusterIsRemovableOnlyIfAllItsCrossingsAre) {
  Truth truth;
  add_flight(truth, 0.3F, {1, 2, 2});  // Wanted, wanted and removable.
  add_flight(truth, 0.04F, {3, 4});    // Both are removable.
  add_flight(truth, 0.07F, {5});       // It is neither.
  std::vector<RowCluster> list;
  for (const Crossing& crossing : truth.crossings) {
    const auto time = static_cast<std::uint32_t>(crossing.time_bin) * kPositionUnits;
    list.push_back({{time, 20 * kPositionUnits}, crossing.row});
  }
  list.push_back({{0, 0}, 6});  // It matches nothing.
  // A fast particle makes the cluster in row 4 wanted.
  add_flight(truth, 1, {4});
  truth.crossings.back().time_bin = truth.crossings[4].time_bin;

  const std::vector<ClusterId> kept{0, 1, 3};
  harness::Plots plots;
  const auto dropped = score_rejection(sort_clusters(list), kept, truth, &plots);
  EXPECT_EQ(dropped.all, (Tally{4, 7}));
  EXPECT_EQ(dropped.removable, (Tally{1, 2}));
  EXPECT_EQ(dropped.wanted, (Tally{1, 3}));
  const harness::CurvePoint last = plots.curve("dropped/wanted/row").points.back();
  EXPECT_EQ(last.bin, 4U);
  EXPECT_EQ(last.estimate.value, 1);
}

}  // namespace
}  // namespace driftlock::test
