// The arithmetic of the compressed format, against its definition.

#include "src/core/tests/helix_samples.hpp"

#include <set>

namespace driftlock::test {
namespace {

TEST(CodecFormulas, TruncationRoundsHalvesUpAndClampsOnlyWhatItRounds) {
  const std::vector<std::tuple<std::uint32_t, int, std::uint32_t, std::uint32_t>> table{
      {0, 4, 1024, 0},          {15, 4, 1024, 15},        {17, 4, 1024, 18},
      {31, 4, 1024, 32},        {99, 4, 1024, 96},        {100, 4, 1024, 104},
      {991, 4, 1024, 960},      {992, 4, 1024, 1023},     {2000, 4, 1024, 1023},
      {2000, 11, 1024, 2000},   {5000, 0, 1024, 5000},    {1000, 4, 25600, 1024},
      {25599, 4, 25600, 24576}, {25600, 4, 25600, 25599}, {65535, 4, 25600, 25599},
      {9, 3, 256, 10},          {239, 3, 256, 224},       {240, 3, 256, 255}};
  for (const auto& [value, bits, limit, result] : table) {
    EXPECT_EQ(f::truncated(value, bits, limit), result) << value << " to " << bits << " bits";
  }
  const auto distinct = [](std::uint32_t inputs, int bits, std::uint32_t limit) {
    std::set<std::uint32_t> results;
    for (std::uint32_t value = 0; value < inputs; ++value)
      results.insert(f::truncated(value, bits, limit));
    return results.size();
  };
  EXPECT_EQ(distinct(1024, 4, 1024), 65);
  EXPECT_EQ(distinct(65536, 4, 25600), 102);
  EXPECT_EQ(distinct(256, 3, 256), 29);
}

TEST(CodecFormulas, CurvatureCodesCoverTwentyEitherWay) {
  EXPECT_EQ(f::curvature_code(0.0F), 127);
  EXPECT_EQ(f::curvature_code(1.0F), 133);
  EXPECT_EQ(f::curvature_code(20.0F), 254);
  EXPECT_EQ(f::curvature_code(-1e9F), 0);
}

TEST(CodecFormulas, EachFieldKeepsItsOwnBitsAndAllWithoutTruncation) {
  const Cluster cluster{77, 99, 45, 91, 333, 7777};
  EXPECT_EQ(f::truncated(cluster, {.modes = kModeTruncation, .charge_bits = 4, .width_bits = 3}),
            (Cluster{77, 99, 48, 96, 320, 7680}));
  EXPECT_EQ(f::truncated(cluster, {.modes = kModeDifferences | kModeTrackModel}), cluster);
}

TEST(CodecFormulas, TheModelPredictsTheClustersOfAnIdealTrackIntoTheNextSector) {
  // From the beam line, with the curvature of code 159.
  const double curvature = -double{kField} * 32 * 20 / 127;
  const auto position_in = [&](std::uint32_t row, int sector) {
    const RowGeometry& g = row_geometry()[row];
    const double start = -0.25 - sector * std::numbers::pi / 9;
    const double phi = std::asin(std::sin(start) + curvature * g.x_cm);
    const double y = g.x_cm * std::tan((start + phi) / 2);
    return f::PackedPosition<float>{static_cast<float>(64 * (y / g.pad_width_cm + g.pads / 2.0)),
                                    static_cast<float>(-40 * (phi - start) / curvature)};
  };
  const f::PackedPosition<float> first = position_in(0, 0);
  TrackState t = f::start_chain(first.pad, 159.0F, f::model_row(row_geometry()[0], 0), kField);
  for (std::uint32_t row = 1; row < 90; ++row) {
    const int sector = row < 60 ? 0 : 1;
    const f::ModelRow<float> model = f::model_row(row_geometry()[row], sector);
    ASSERT_TRUE(f::advance_chain(t, model, row == 60 ? 1.0F : 0.0F, kField, true));
    f::PackedPosition<float> actual = position_in(row, sector);
    actual.time -= first.time;
    if (row > 20 && actual.pad > 0) {
      EXPECT_NEAR(f::predict(t, model).pad, actual.pad, 1.5) << row;
      EXPECT_NEAR(f::predict(t, model).time, actual.time, 1.5) << row;
    }
    ASSERT_TRUE(f::update_chain(t, model, actual, true));
  }
}

TEST(CodecFormulas, TheModelsErrorGrowsWithDriftAndAngleByChamber) {
  struct Chamber {
    float x;
    std::array<double, 3> y, z;
  };
  for (const Chamber& c :
       {Chamber{100, {0.04175, 1.876e-4, 0.05638}, {0.05963, 8.629e-5, 0.03618}},
        Chamber{150, {0.08294, 2.033e-4, 0.06815}, {0.06126, 7.239e-5, 0.03931}},
        Chamber{200, {0.08675, 2.107e-4, 0.13837}, {0.06585, 1.036e-4, 0.06076}}}) {
    TrackState t = some_track();
    t.x = c.x;
    const f::YZ<float> variance = f::model_variance(t);
    EXPECT_THAT(std::sqrt(variance.y), close_to(c.y[0] + c.y[1] * 209.725 + c.y[2] * 0.09 / 0.91));
    EXPECT_THAT(std::sqrt(variance.z), close_to(c.z[0] + c.z[1] * 209.725 + c.z[2] * 0.36 / 0.91));
  }
}

TEST(CodecFormulas, AChainStartsAwayFromTheBeamLineAndEndsWhereItCannotTurn) {
  const f::ModelRow<float> row{100, -0.5F, 30};
  const TrackState t = f::start_chain(64.0F * 10, 254.0F, row, kField);
  EXPECT_THAT(t.sin_phi, close_to(0.9));
  const f::YZ<float> variance = f::model_variance(t);
  EXPECT_EQ(t, (TrackState{100, 10, 0, 0.9F, 0, 20, 0, variance.y, 0, 0.02F, 0, 0, 1, variance.z, 0,
                           1, 0}));
  TrackState steep = some_track(0.99F, 0);
  EXPECT_FALSE(f::advance_chain(steep, row, -1.0F, kField, true));
}

TEST(CodecFormulas, TimesCountFromTheChainsFirstAndStayInsideTheFrame) {
  const f::PackedPosition<float> position = f::chain_position(8000, 7000100, 7000000);
  EXPECT_THAT((std::array{position.pad, position.time}), ElementsAre(8000, 100));
  EXPECT_EQ(f::predicted_time(7000000, -100000), 6900000);
  EXPECT_EQ(f::predicted_time(100, -99), 1);
  EXPECT_EQ(f::predicted_time(100, -101), 0);
  EXPECT_EQ(f::shifted_time(100000, 0, 900), 100000);
  EXPECT_EQ(f::shifted_time(100, -1, 900), 36);
  EXPECT_EQ(f::shifted_time(100, 1000, 900), 64 * 900);
  EXPECT_EQ(f::shifted_time(100, 1000, kTriggered), 64 * 600);
  EXPECT_EQ(f::shifted_time(7000000, 10000, kMaxLastTimeBin), 64 * kMaxLastTimeBin);
}

}  // namespace
}  // namespace driftlock::test
