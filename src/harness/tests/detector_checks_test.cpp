// A detector's data never reaches a back end that does not take it, and QA follows its rows.

#include "src/harness/detector_checks.hpp"

#include <driftlock/harness/modules.hpp>
#include <driftlock/harness/qa/quality.hpp>
#include <driftlock/harness/runner.hpp>
#include "src/core/detector/row_table.hpp"
#include "src/harness/stand_in.hpp"
#include "src/testing/support.hpp"

namespace driftlock::test::detectors {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

DetectorSettings with_first_rows(std::uint32_t count) {
  DetectorSettings detector;
  const RowTable all = spelled_out({});
  detector.rows.count = count;
  std::copy_n(all.rows.begin(), count, detector.rows.rows.begin());
  return detector;
}

struct CountingFinder final : Backend {
  bool takes_any = false;
  int calls = 0;

  [[nodiscard]] std::string device() const override { return "counting"; }
  [[nodiscard]] bool provides(Stage stage) const override { return stage == Stage::kClustering; }
  [[nodiscard]] bool takes_any_detector() const override { return takes_any; }
  Product<Clusters> cluster(const Product<Digits>& /*digits*/,
                            const Conditions& /*conditions*/) override {
    ++calls;
    return Clusters{};
  }
};

TEST(OtherDetector, ReachesOnlyABackEndThatTakesIt) {
  Frame frame{.digits = Digits{}};
  frame.conditions.settings.run.last_time_bin = 100;
  frame.conditions.settings.detector = with_first_rows(45);
  auto own = std::make_unique<CountingFinder>();
  CountingFinder& finder = *own;
  const auto completed = harness::with_stand_in(std::move(own), harness::Module("cpu").create());

  EXPECT_THAT([&] { harness::Runner(finder).run({Stage::kClustering}, frame); },
              ThrowsMessage<Declined>(HasSubstr("takes_any_detector()")));
  EXPECT_THROW(harness::Runner(finder).run_back_to_back({Stage::kClustering}, frame), Declined);
  EXPECT_THROW(completed->cluster(*frame.digits, frame.conditions), Declined);
  EXPECT_EQ(finder.calls, 0);

  finder.takes_any = true;
  harness::Runner(*completed).run({Stage::kClustering}, frame);
  EXPECT_EQ(finder.calls, 1);
}

TEST(OtherDetector, IsToldFromAnotherByTheFirstRowThatDiffers) {
  const DetectorSettings a = with_first_rows(45);
  DetectorSettings b = a;
  EXPECT_NO_THROW(harness::require_one_detector("A", a, "B", b));
  b.rows.rows[7].pads -= 2;
  EXPECT_THAT([&] { harness::require_one_detector("A", a, "B", b); },
              ThrowsMessage<InputError>(HasSubstr("row 7 of detector.rows")));
}

TEST(OtherDetector, ScalesTheCutsOfQualityDownToAFloor) {
  const harness::RowCuts cuts = harness::row_cuts_of(Detector(with_first_rows(45)));
  EXPECT_EQ(cuts.findable_crossings, 21);
  EXPECT_EQ(cuts.counted_clusters, 10);
  EXPECT_EQ(harness::row_cuts_of(Detector()).counted_clusters, 20);
}

}  // namespace
}  // namespace driftlock::test::detectors
