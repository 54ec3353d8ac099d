// What is derived from the table of stages, against lists that are spelled out here.

#include <driftlock/core/stages.hpp>

#include "src/testing/support.hpp"

#include <map>

namespace driftlock::test::stages {
namespace {

using reco::Step;
using SlotList = std::vector<Slot>;
using enum Slot;

const SlotList every_slot{kPages,  kDigits,     kClusters, kSectorTracks, kSectorOutput,
                          kTracks, kCompressed, kEncoded,  kDecoded,      kDecompressed};

/// Its products throw if anything fetches them.
Frame frame_with(const SlotList& slots) {
  const auto fill = []<class T>(std::optional<Product<T>>& product) {
    product = deferred<T>([]() -> T { throw std::logic_error("a product was fetched"); });
  };
  Frame frame;
  for (const Slot slot : slots) visit_slot(slot, fill, frame);
  return frame;
}

SlotList missing_in(const Frame& frame) {
  SlotList missing = every_slot;
  std::erase_if(missing, [&](Slot slot) { return filled_slots(frame).has(slot); });
  return missing;
}

TEST(Stages, EachSlotIsAMemberOfItsOwn) {
  for (const Slot slot : every_slot) EXPECT_EQ(filled_slots(frame_with({slot})), Slots{slot});
}

TEST(Stages, EachMakesStaleItsResultAndAllThatWasMadeFromIt) {
  const std::map<Stage, SlotList> stale{
      {Stage::kUnpacking,
       {kDigits, kClusters, kSectorTracks, kSectorOutput, kTracks, kCompressed, kEncoded, kDecoded,
        kDecompressed}},
      {Stage::kClustering,
       {kClusters, kSectorTracks, kSectorOutput, kTracks, kCompressed, kEncoded, kDecoded,
        kDecompressed}},
      {Stage::kTracking,
       {kSectorTracks, kSectorOutput, kTracks, kCompressed, kEncoded, kDecoded, kDecompressed}},
      {Stage::kSectorOutput, {kSectorOutput}},
      {Stage::kMerging, {kTracks, kCompressed, kEncoded, kDecoded, kDecompressed}},
      {Stage::kCompression, {kCompressed, kEncoded, kDecoded, kDecompressed}},
      {Stage::kEncoding, {kEncoded, kDecoded, kDecompressed}},
      {Stage::kDecoding, {kDecoded, kDecompressed}},
      {Stage::kDecompression, {kDecompressed}}};
  ASSERT_EQ(stale.size(), stage_table().size());
  for (const auto& [stage, expected] : stale) {
    Frame frame = frame_with(every_slot);
    drop_replaced_products(stage, frame);
    EXPECT_EQ(missing_in(frame), expected) << name_of(stage);
  }
}

TEST(Stages, AStageMakesStaleWhatLiesBetweenItsSubstagesAndASubstageOnlyWhatFollowsIt) {
  const SlotList all{kClusters,  kSectorTracks, kPeakCells, kLinks,
                     kTracklets, kLocalTracks,  kDropped,   kChains};
  for (const auto& [stage, left] :
       {std::pair(Stage::kClustering, Slots{}),
        {Stage::kClusterBuilder, {kPeakCells}},
        {Stage::kTracking, {kClusters, kPeakCells}},
        {Stage::kTrackletSelector, {kClusters, kPeakCells, kLinks, kTracklets}}}) {
    Frame frame = frame_with(all);
    drop_replaced_products(stage, frame);
    EXPECT_EQ(filled_slots(frame), left) << name_of(stage);
  }
}

TEST(Stages, AProductIsStaleEvenIfThoseBetweenAreMissing) {
  Frame frame = frame_with({kDigits, kEncoded});
  drop_replaced_products(Stage::kClustering, frame);
  EXPECT_EQ(filled_slots(frame), Slots{kDigits});
}

TEST(Stages, KeepingSomeProductsKeepsTheTruthToo) {
  Frame frame = frame_with({kDigits, kClusters, kTracks});
  frame.truth = Truth{};
  keep_only({kClusters, kEncoded}, frame);
  EXPECT_EQ(filled_slots(frame), Slots{kClusters});
  EXPECT_TRUE(frame.truth.has_value());
}

TEST(Stages, AStepConsistsOfItsStagesInTheOrderInWhichTheyRun) {
  EXPECT_THAT(stages_of({}), ::testing::IsEmpty());
  EXPECT_THAT(stages_of({Step::kClustering}), ElementsAre(Stage::kUnpacking, Stage::kClustering));
  EXPECT_THAT(stages_of({Step::kMerging, Step::kTracking}),
              ElementsAre(Stage::kTracking, Stage::kSectorOutput, Stage::kMerging));
  // Decompression ends the chain, but as a step it gives the clusters that later steps start from.
  EXPECT_THAT(
      stages_of({Step::kCompression, Step::kDecompression}),
      ElementsAre(Stage::kDecoding, Stage::kDecompression, Stage::kCompression, Stage::kEncoding));
  EXPECT_THAT(stages_from(Stage::kEncoding),
              ElementsAre(Stage::kEncoding, Stage::kDecoding, Stage::kDecompression));
}

TEST(Stages, ByDefaultOnlyAFrameWithClustersAndNoDigitsSkipsClustering) {
  reco::SetOf<Step> steps{Step::kTracking, Step::kMerging, Step::kCompression};
  EXPECT_EQ(default_steps(frame_with({kClusters})), steps);
  EXPECT_EQ(default_steps(frame_with({kClusters, kTracks, kEncoded})), steps);
  steps.insert(Step::kClustering);
  for (const SlotList& slots :
       {SlotList{}, {kDigits}, {kPages}, {kDigits, kClusters}, {kPages, kClusters}, {kEncoded}})
    EXPECT_EQ(default_steps(frame_with(slots)), steps) << ::testing::PrintToString(slots);
}

TEST(Stages, AGroupOfSettingsIsFoundByItsWholeName) {
  for (const auto& [group, stage] :
       {std::pair("nn", Stage::kClustering), {"track", Stage::kTracking}, {"fit", Stage::kMerging}})
    EXPECT_EQ(reader_of(group), &row_of(stage)) << group;
  for (const char* group : {"run", "sim", "clust"}) EXPECT_EQ(reader_of(group), nullptr) << group;
}

}  // namespace
}  // namespace driftlock::test::stages
