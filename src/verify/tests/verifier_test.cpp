#include "src/verify/verifier.hpp"
#include <driftlock/harness/modules.hpp>
#include <driftlock/simulator/simulator.hpp>
#include "src/testing/support.hpp"

#include <cmath>

namespace driftlock::test {
namespace {

using verify::Verdict;
constexpr Verdict kSame = Verdict::kIdentical;
constexpr Verdict kClose = Verdict::kWithinTolerance;

/// The reference, with faults to order.
struct Faulty final : Backend {
  std::unique_ptr<Backend> inner = harness::Module("cpu").create();
  std::function<void(Clusters&)> spoil_clusters = [](Clusters&) {};
  std::function<void(SectorTracks&)> spoil_tracks = [](SectorTracks&) {};
  std::function<void(Conditions&)> spoil_compression = [](Conditions&) {};
  /// Set to lose a track only on clusters that it made itself.
  bool fails_in_a_chain = false;
  std::optional<Product<Clusters>> own_clusters;

  [[nodiscard]] std::string device() const override { return "faulty"; }
  [[nodiscard]] bool provides(Stage stage) const override {
    return stage != Stage::kSectorOutput && stage != Stage::kMerging &&
           stage <= Stage::kCompression;
  }
  Product<Clusters> cluster(const Product<Digits>& digits, const Conditions& conditions) override {
    Clusters clusters = inner->cluster(digits, conditions).host();
    spoil_clusters(clusters);
    return own_clusters.emplace(clusters);
  }
  Product<SectorTracks> track(const Product<Clusters>& clusters,
                              const Conditions& conditions) override {
    SectorTracks tracks = inner->track(clusters, conditions).host();
    spoil_tracks(tracks);
    if (fails_in_a_chain && &clusters.host() == &own_clusters->host())
      tracks.records[0].state.chi2 = 0;
    return tracks;
  }
  Product<CompressedClusters> compress(const Product<Clusters>& clusters,
                                       const Product<MergedTracks>& tracks,
                                       const Conditions& conditions) override {
    Conditions spoiled = conditions;
    spoil_compression(spoiled);
    return inner->compress(clusters, tracks, spoiled);
  }
};

verify::Verification verification_of(Faulty& candidate, const verify::Tolerance& tolerance = {}) {
  Settings settings = simulator::preset("gun");
  settings.sim.tracks = 20;
  const auto reference = [] { return harness::Module("cpu").create(); };
  return verify::Verifier(reference, simulator::simulate(settings), tolerance).check(candidate);
}

/// Of clustering, tracking and compression. The other stages must be reported as skipped.
std::vector<Verdict> verdicts(const std::vector<verify::Comparison>& stages) {
  EXPECT_EQ(stages[2].verdict, Verdict::kSkipped);
  EXPECT_EQ(stages[3].verdict, Verdict::kSkipped);
  return {stages[0].verdict, stages[1].verdict, stages[4].verdict};
}

void drop_first_cluster(Clusters& clusters) {
  clusters.records.erase(clusters.records.begin());
  for (std::uint32_t& start : clusters.row_start) start -= start > 0 ? 1 : 0;
}

TEST(Verify, APartialBackEndPassesWithItsMissingStagesSkipped) {
  Faulty sound;
  const verify::Verification result = verification_of(sound);
  EXPECT_THAT(verdicts(result.isolated), ElementsAre(kSame, kSame, kSame));
  EXPECT_THAT(verdicts(result.chained), ElementsAre(kSame, kSame, kSame));
  EXPECT_GT(result.isolated[0].records(), 2000);
}

TEST(Verify, OneUlpIsFoundAtItsRecordAndField) {
  Faulty candidate;
  candidate.spoil_tracks = [](SectorTracks& tracks) {
    for (const int i : {9, 7})
      tracks.records[i].state.dz_ds = std::nextafter(tracks.records[i].state.dz_ds, 9.0F);
    tracks.records[8].state.x = 0;
  };
  const verify::Verification result = verification_of(candidate);
  EXPECT_THAT(verdicts(result.isolated), ElementsAre(kSame, Verdict::kDiffers, kSame));
  EXPECT_EQ(result.isolated[1].first_failure()->table, "local_tracks");
  const verify::TableComparison& table = result.isolated[1].tables.back();
  EXPECT_EQ(table.differing, 3);
  EXPECT_EQ(table.first->record, 7);
  EXPECT_EQ(table.first->field, "dz_ds");
  EXPECT_EQ(table.first->ulps, 1);
  EXPECT_NE(table.first->value_a, table.first->value_b);
}

TEST(Verify, IsolationKeepsAFaultInItsStageAndTheChainFindsWhatIsolationCannot) {
  Faulty early;
  early.spoil_clusters = drop_first_cluster;
  const verify::Verification result = verification_of(early);
  EXPECT_THAT(verdicts(result.isolated), ElementsAre(Verdict::kDiffers, kSame, kSame));
  EXPECT_THAT(verdicts(result.chained), ::testing::Each(Verdict::kDiffers));

  Faulty late;
  late.fails_in_a_chain = true;
  EXPECT_THAT(verdicts(verification_of(late).isolated), ::testing::Each(kSame));
  EXPECT_EQ(verification_of(late).verdict(), Verdict::kDiffers);
}

TEST(Verify, AThrowOrAMalformedProductIsAFailedStage) {
  Faulty throwing;
  throwing.spoil_tracks = [](SectorTracks&) { throw DeviceFault("lost the device"); };
  const verify::Verification result = verification_of(throwing);
  EXPECT_THAT(verdicts(result.chained), ElementsAre(kSame, Verdict::kFailed, Verdict::kSkipped));
  EXPECT_EQ(result.isolated[1].note, "lost the device");

  Faulty malformed;
  malformed.spoil_tracks = [](SectorTracks& tracks) { tracks.clusters.start[3] = 4000000000; };
  EXPECT_EQ(verification_of(malformed).isolated[1].verdict, Verdict::kFailed);
}

TEST(Tolerance, MatchesAcrossShiftedIdsAndBoundsTheUnmatchedShare) {
  Faulty candidate;
  candidate.spoil_clusters = drop_first_cluster;
  const verify::Tolerance loose{{{0.001, {}}}, {{0.2, {}}}};
  EXPECT_THAT(verdicts(verification_of(candidate, loose).chained),
              ElementsAre(kClose, kClose, kSame));
  EXPECT_EQ(verification_of(candidate, {{{0.0001, {}}}, loose.sector_tracks}).verdict(),
            Verdict::kDiffers);

  candidate.spoil_compression = [](Conditions& conditions) {
    conditions.settings.compress.width_bits = 2;
  };
  EXPECT_EQ(verification_of(candidate, loose).chained[4].verdict, Verdict::kDiffers);
}

TEST(Tolerance, IsPerFieldAndNeverPassesNan) {
  Faulty candidate;
  float factor = 1.001F;
  candidate.spoil_tracks = [&](SectorTracks& tracks) {
    tracks.records[2].state.q_over_pt *= factor;
  };
  const auto verdict_with = [&](const char* field, verify::FieldTolerance limit) {
    return verification_of(candidate, {.sector_tracks = {{0, {{field, limit}}}}})
        .isolated[1]
        .verdict;
  };
  EXPECT_EQ(verdict_with("q_over_pt", {0, 0.0011}), kClose);
  EXPECT_EQ(verdict_with("q_over_pt", {0, 0.0009}), Verdict::kDiffers);
  EXPECT_EQ(verdict_with("y", {1, 1}), Verdict::kDiffers);
  factor = NAN;
  EXPECT_EQ(verdict_with("q_over_pt", {1e30, 1e30}), Verdict::kDiffers);
}

TEST(Tolerance, PairsRecordsOneToOne) {
  Clusters twins{.records = {Cluster{640, 64}, Cluster{641, 64}}};
  std::fill(twins.row_start.begin() + 1, twins.row_start.end(), 2);
  Clusters single{.records = {Cluster{640, 64}}};
  std::fill(single.row_start.begin() + 1, single.row_start.end(), 1);
  const verify::TableTolerance tolerance{0, {{"time_packed", {5, 0}}}};
  EXPECT_EQ(verify::match(twins, single, tolerance).comparison.differing, 1);
  EXPECT_EQ(verify::match(single, twins, tolerance).comparison.differing, 1);
}

TEST(Tolerance, AMisspeltOrEmptyPromiseIsRefused) {
  const TemporaryFolder folder;
  const auto fault = [&](const std::string& rest) {
    return refusal(
        [&] { verify::read_tolerance(folder.write("t.json", "{\"version\": 1, " + rest + "}")); });
  };
  EXPECT_THAT(fault(R"("clusters": {"fields": {"qtott": {}}})"),
              HasSubstr("t.json: clusters: unknown key 'qtott'"));
  EXPECT_THAT(fault(R"("clusters": {"fields": {"qtot": {"absolute": -1}}})"),
              HasSubstr("qtot: absolute is '-1'"));
  EXPECT_THAT(fault(R"("clusters": {"unmatched_share": 1})"), HasSubstr("lets anything pass"));
}

TEST(Difference, UlpsCountTheFloatsBetween) {
  EXPECT_EQ(verify::ulps_between(1, 2), 1 << 23);
  EXPECT_EQ(verify::ulps_between(0.0F, -0.0F), 1);
  EXPECT_EQ(verify::ulps_between(-1e-45F, 1e-45F), 3);
}

/// One peak for each score, in one row. A score above 0 is accepted.
nn::Peaks peaks_with(const HostArray<float>& scores) {
  nn::Peaks peaks{.scores = scores};
  for (const float score : scores)
    peaks.records.push_back({peaks.size(), 100, score > 0 ? nn::kOneCluster : nn::kRejected});
  std::fill(peaks.row_start.begin() + 1, peaks.row_start.end(), peaks.size());
  return peaks;
}

TEST(PeakTolerance, OnlyABorderlineDecisionMayChangeAndEachIsCounted) {
  const nn::Peaks a = peaks_with({-3, -0.05F, 0.05F, 3});
  const auto against = [&](const nn::Peaks& b) {
    return verify::match(a, b, {.scores = {0.1}}, {});
  };
  const verify::PeakMatching near = against(peaks_with({-3.05F, 0.02F, 0.1F, 3}));
  EXPECT_TRUE(near.comparison.passed());
  EXPECT_EQ(near.comparison.decisions->borderline, 2);
  EXPECT_EQ(near.comparison.decisions->changed, 1);
  EXPECT_THAT(near.changed, ElementsAre(1));
  EXPECT_FALSE(verify::match(peaks_with({INFINITY}), peaks_with({1}), {.scores = {0, 0.1}}, {})
                   .comparison.passed());
  nn::Peaks against_its_score = a;
  against_its_score.records[1].label = nn::kOneCluster;
  EXPECT_FALSE(against(against_its_score).comparison.passed());

  nn::Peaks mislabelled = a;
  mislabelled.records[3].label = nn::kRejected;
  nn::Peaks moved = a;
  ++moved.records[3].cell;
  for (const auto& [b, field] : {std::pair(mislabelled, "label"),
                                 {moved, "pad"},
                                 {peaks_with({-3, -0.05F, 0.05F, 3.2F}), "score_0"},
                                 {peaks_with({-3, -0.05F, 0.05F, NAN}), "score_0"}}) {
    const verify::TableComparison result = against(b).comparison;
    EXPECT_FALSE(result.passed());
    EXPECT_EQ(result.first->field, field);
    EXPECT_EQ(result.first->record, 3);
  }
}

TEST(PeakTolerance, AChangedDecisionExcusesOnlyItsOwnCluster) {
  const auto verdict = [](std::uint16_t pad_of_the_extra_cluster) {
    Clusters b{.records = {{.pad_packed = static_cast<std::uint16_t>(pad_of_the_extra_cluster *
                                                                     kPositionUnits)}},
               .peaks = peaks_with({0.01F})};
    b.row_start = b.peaks->row_start;
    return verify::StageComparer({.peaks = verify::PeakTolerance{.scores = {0.1}}})
        .compare(Stage::kClustering, {.clusters = Clusters{.peaks = peaks_with({-0.01F})}},
                 {.clusters = b})
        .verdict;
  };
  EXPECT_EQ(verdict(1), verify::Verdict::kWithinTolerance);
  EXPECT_EQ(verdict(30), verify::Verdict::kDiffers);
}

}  // namespace
}  // namespace driftlock::test
