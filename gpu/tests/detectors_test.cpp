// Our kernels and the stored formats, on a detector that is not ALICE's.

#include "gpu/backend.hpp"
#include "src/testing/support.hpp"

namespace driftlock::test {
namespace {

constexpr std::uint32_t kFewSectors = 12, kFewRows = 12;

/// A detector with few sectors and rows, and the widest rows that there may be.
Conditions wide_rows() {
  Conditions conditions;
  conditions.settings.run.last_time_bin = 100;
  DetectorSettings& detector = conditions.settings.detector;
  detector.sectors_per_side = kFewSectors / 2;
  detector.drift_length = 120;
  detector.rows.count = kFewRows;
  for (std::uint32_t row = 0; row < kFewRows; ++row)
    detector.rows.rows[row] = {0, 100 + 2 * static_cast<float>(row), kMostPadsInRow, 0.4F, 1};
  return conditions;
}

Conditions alices_rows() {
  Conditions conditions;
  conditions.settings.run.last_time_bin = 100;
  return conditions;
}

Digits one_digit(std::uint32_t sector, std::uint32_t row, std::uint32_t pad) {
  const std::vector<Digit> list{{sector, row, pad, 20, 100}};
  return sort_digits(list);
}

/// The columns of one unattached cluster.
CompressedClusters one_cluster(const Conditions& conditions, std::uint32_t global_row,
                               std::uint32_t pad) {
  const Settings& settings = conditions.settings;
  const CompressedHeader header =
      make_compressed_header(0, 0, 1, kAllCompressModes, settings.run, settings.detector);
  HostArray<std::byte> bytes(header.total_bytes, std::byte{0});
  const CompressedWriter columns = columns_at(bytes.data(), header);
  columns.row_count[global_row] = 1;
  columns.pad_difference[0] = static_cast<std::uint16_t>(pad * kPositionUnits);
  return CompressedClusters::seal(header, std::move(bytes), settings.detector);
}

TEST(AnotherDetector, OneBackEndFollowsEachCallsRows) {
  const auto backend = gpu::make_backend({});
  EXPECT_TRUE(backend->takes_any_detector());
  const Digits far_pad = one_digit(0, 0, 200);
  for (int round = 0; round < 2; ++round) {
    EXPECT_NO_THROW(backend->cluster(far_pad, wide_rows()));
    EXPECT_THROW(backend->cluster(far_pad, alices_rows()), BadDigit);
  }
  EXPECT_THROW(backend->cluster(one_digit(kFewSectors, 0, 0), wide_rows()), BadDigit);
  EXPECT_THROW(backend->cluster(one_digit(0, kFewRows, 0), wide_rows()), BadDigit);
}

TEST(AnotherDetector, ItsRowsAreUploadedOnce) {
  const auto backend = gpu::make_backend({});
  const auto uploaded_by_a_call = [&backend] {
    const std::uint64_t before = backend->counts().uploaded_bytes;
    backend->cluster(one_digit(0, 0, 5), wide_rows());
    return backend->counts().uploaded_bytes - before;
  };
  const std::uint64_t first = uploaded_by_a_call();
  EXPECT_EQ(first - uploaded_by_a_call(), kRows * sizeof(RowGeometry));
}

/// The tiles' borders move with the block size, so a halo that is too short changes the clusters.
TEST(AnotherDetector, FullRowsOfTheMostPadsGiveTheSameClustersInAnyTiles) {
  std::vector<Digit> list;
  for (std::uint32_t i = 0; i < 20 * kMostPadsInRow; ++i) {
    const auto charge = static_cast<float>(5 + i * i % 97);
    list.push_back({kFewSectors - 1, kFewRows - 1, i % kMostPadsInRow, i / kMostPadsInRow, charge});
  }
  const Digits digits = sort_digits(list);
  Conditions conditions = wide_rows();
  conditions.settings.cluster.noisy_occupancy = conditions.settings.cluster.noisy_run = 0;
  const auto clusters_with = [&](int block_size) {
    return gpu::make_backend({.block_size = block_size})
        ->cluster(digits, conditions)
        .host()
        .records;
  };
  const HostArray<Cluster> clusters = clusters_with(kMaxBlockSize);
  EXPECT_GT(clusters.size(), 100);
  EXPECT_EQ(clusters_with(64), clusters);
}

TEST(AnotherDetector, ItsStreamDecodesWithNothingButItsBytes) {
  const Conditions conditions = wide_rows();
  const CompressedClusters columns = one_cluster(conditions, kFewRows - 1, kMostPadsInRow - 1);
  EXPECT_EQ(CompressedClusters::open(columns.bytes()).detector().rows,
            conditions.settings.detector.rows);
  const EncodedClusters stream =
      EncodedClusters::open(gpu::make_backend({})->encode(columns).host().bytes());
  EXPECT_TRUE(is_same_detector(stream.detector(), conditions.settings.detector));

  const auto backend = gpu::make_backend({});
  const Product<CompressedClusters> decoded = backend->decode(stream);
  const Clusters clusters = backend->decompress(decoded, alices_rows()).host();
  ASSERT_EQ(clusters.size(), 1);
  EXPECT_EQ(clusters.records[0].pad(), kMostPadsInRow - 1);
  EXPECT_TRUE(decoded.host() == columns);
}

TEST(AnotherDetector, ClustersThatItCannotHaveAreRefused) {
  for (const std::uint32_t row : {kFewRows, kFewSectors * kRows}) {
    const CompressedClusters columns = one_cluster(wide_rows(), row, 0);
    EXPECT_THAT(refusal([&] { CompressedClusters::open(columns.bytes()); }),
                HasSubstr(describe_row(row)));
    EXPECT_THAT(refusal([&] { gpu::make_backend({})->decompress(columns, wide_rows()); }),
                HasSubstr(describe_row(row)));
  }
}

TEST(AnotherDetector, AnImpossibleOneIsRefusedEvenWithAGoodChecksum) {
  const auto fault = [](const auto& change) {
    Conditions conditions = wide_rows();
    change(conditions.settings.detector);
    const CompressedClusters columns = one_cluster(conditions, 0, 0);
    std::string cause = refusal([&] { CompressedClusters::open(columns.bytes()); });
    const EncodedClusters stream = gpu::make_backend({})->encode(columns).host();
    EXPECT_EQ(refusal([&] { EncodedClusters::open(stream.bytes()); }), cause);
    return cause;
  };
  EXPECT_THAT(fault([](auto& d) { d.sectors_per_side = 19; }), HasSubstr("sectors_per_side is 19"));
  EXPECT_THAT(fault([](auto& d) { d.drift_length = -1; }), HasSubstr("drift_length is -1"));
  EXPECT_THAT(fault([](auto& d) { d.rows.rows[3].pads = 251; }),
              HasSubstr("row 3 of its detector: pads is 251"));
}

TEST(AnotherDetector, ItsColumnsCannotBeSealedAsAlices) {
  const CompressedClusters columns = one_cluster(wide_rows(), 0, 0);
  EXPECT_THAT(refusal([&] { CompressedClusters::seal(columns.header(), columns.bytes()); }),
              HasSubstr("a header that was made for another"));
}

}  // namespace
}  // namespace driftlock::test
