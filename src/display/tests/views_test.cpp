// What the pages are drawn from: scenes and neighbourhoods.

#include <driftlock/harness/modules.hpp>
#include <driftlock/harness/runner.hpp>
#include <driftlock/simulator/simulator.hpp>
#include "src/display/html.hpp"
#include "src/display/scene.hpp"
#include "src/testing/support.hpp"
#include "src/verify/compare/comparison.hpp"

#include <algorithm>
#include <cmath>

namespace driftlock::test {
namespace {

using display::LayerData;
using display::Spot;
using reco::Layer;

Frame reconstructed(const char* preset = "gun") {
  Settings settings = simulator::preset(preset);
  settings.sim.tracks = 40;
  settings.processing.trace = true;
  Frame frame = simulator::simulate(settings);
  harness::resolve_settings(frame);
  const auto backend = harness::Module("cpu").create(settings.processing);
  harness::Runner(*backend).run({Stage::kClustering, Stage::kTracking, Stage::kMerging}, frame);
  return frame;
}

TEST(Html, DataCannotEndItsScriptElement) {
  const std::string page = page_of(display::Page::kQa, R"({"input":"</script><!--{{scripts}}"})");
  EXPECT_THAT(page, HasSubstr(R"({"input":"\u003c/script>\u003c!--{{scripts}}"}</script>)"));
}

TEST(Scenes, TheLimitEndsALayerAtAWholeTimeBin) {
  const std::vector<Digit> digits{
      {0, 0, 1, 5, 9}, {1, 0, 1, 5, 9}, {1, 0, 2, 7, 9}, {1, 3, 1, 7, 9}, {1, 0, 1, 9, 9}};
  const Frame frame{.digits = sort_digits(digits)};
  display::Selection selection{.max_spots = 3};
  LayerData layer = *make_layer(Layer::kDigits, frame, selection);
  EXPECT_EQ(layer.spots.size(), 2U);
  EXPECT_EQ(layer.cut_time_bin, 7U);
  EXPECT_EQ(layer.selected, 5U);

  selection.sectors.reset(0);
  selection.last_time_bin = 7;
  layer = *make_layer(Layer::kDigits, frame, selection);
  EXPECT_THAT(layer.id, ElementsAre(1, 2, 4));
  EXPECT_FALSE(layer.cut_time_bin);
  EXPECT_EQ(layer.total, 5U);
  EXPECT_FALSE(make_layer(Layer::kTracks, frame, selection));
}

TEST(Scenes, ATrackletsHelixPassesItsStartHit) {
  for (const char* preset : {"gun", "benchmark"}) {
    const Frame frame = reconstructed(preset);
    const LayerData layer = *display::make_layer(Layer::kTracklets, frame, {});
    ASSERT_GT(layer.id.size(), 30U);
    std::size_t passing = 0;
    for (std::size_t i = 0; i < layer.id.size(); ++i) {
      const Spot hit =
          display::spot_of(frame.clusters->host(),
                           frame.sector_tracks->host().trace->tracklets[layer.id[i]].start_hit);
      const std::size_t end = i + 1 < layer.start.size() ? layer.start[i + 1] : layer.spots.size();
      const auto is_near = [&](const Spot& spot) {
        return spot.global_row == hit.global_row &&
               std::hypot(spot.pad - hit.pad, spot.time_bin - hit.time_bin) < 1.5F;
      };
      const bool passes =
          std::any_of(layer.spots.begin() + layer.start[i], layer.spots.begin() + end, is_near);
      passing += passes && end - layer.start[i] > 1 ? 1 : 0;
    }
    EXPECT_GT(10 * passing, 9 * layer.id.size()) << preset;
  }
}

TEST(Neighbourhoods, HoldBothSidesOfAChangedCluster) {
  const Frame a = reconstructed();
  Frame b = a;
  Clusters changed = a.clusters->host();
  changed.records[100].qtot += 7;
  b.clusters = changed;
  EXPECT_FALSE(verify::StageComparer().compare(Stage::kClustering, a, a).neighbourhood);
  const auto near = verify::StageComparer().compare(Stage::kClustering, a, b).neighbourhood.value();

  const std::size_t qtot =
      std::find(near.fields.begin(), near.fields.end(), "qtot") - near.fields.begin();
  EXPECT_EQ(near.first_record, 96U);
  ASSERT_EQ(near.b.records.size(), 9U);
  EXPECT_EQ(std::stoi(near.b.records[4].at(qtot)) - std::stoi(near.a.records[4].at(qtot)), 7);
  EXPECT_EQ(near.a.records[3], near.b.records[3]);
  EXPECT_EQ(near.centre.value().global_row, group_of(changed.row_start, 100));
  EXPECT_THAT(near.b.clusters,
              ::testing::Contains(::testing::Field(&Spot::charge_adc, changed.records[100].qtot)));
  EXPECT_FALSE(near.digits.empty());
}

TEST(Neighbourhoods, CentreOnTheClusterThatATrackLacks) {
  const Frame a = reconstructed();
  Frame b = a;
  MergedTracks changed = a.tracks->host();
  const ClusterId lost = std::exchange(changed.clusters.value[5], kNoIndex);  // Names no cluster.
  b.tracks = changed;
  const auto near = verify::StageComparer().compare(Stage::kMerging, a, b).neighbourhood.value();
  EXPECT_EQ(near.a.track.size(), near.b.track.size() + 1);
  EXPECT_EQ(near.centre.value().global_row, group_of(a.clusters->host().row_start, lost));
}

TEST(Neighbourhoods, ShowASideThatHasNothing) {
  const Frame a = reconstructed();
  Frame b = a;
  b.clusters = Clusters{};
  const auto near = verify::StageComparer().compare(Stage::kClustering, a, b).neighbourhood.value();
  EXPECT_EQ(near.a.records.size(), 5U);
  EXPECT_FALSE(near.a.clusters.empty());
  EXPECT_TRUE(near.b.records.empty() && near.b.clusters.empty());
}

}  // namespace
}  // namespace driftlock::test
