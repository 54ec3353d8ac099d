#include <driftlock/core/backend.hpp>
#include <driftlock/core/fragments.hpp>
#include "src/base/text.hpp"
#include "src/testing/support.hpp"

#include <set>
#include <sstream>

namespace driftlock::test {
namespace {

/// The numbers of a fixture, without its header.
std::vector<std::vector<float>> rows_of(const char* fixture) {
  const std::string text = read_file(source_path(fixture));
  std::vector<std::vector<float>> rows;
  for (const std::string_view line :
       split(trim(std::string_view(text).substr(text.find('\n'))), '\n')) {
    rows.emplace_back();
    for (const std::string_view cell : split(line, ','))
      rows.back().push_back(parse_number<float>(cell).value());
  }
  return rows;
}

TEST(Geometry, RowsAreThoseOfO2ToTheBit) {
  const auto rows = rows_of("fixtures/o2/geometry.csv");
  ASSERT_EQ(rows.size(), kRows);
  for (std::uint32_t i = 0; i < kRows; ++i) {
    const RowGeometry& row = row_geometry()[i];
    EXPECT_THAT(rows[i], ElementsAre(i, ::testing::_, row.x_cm, row.pads, row.pad_width_cm,
                                     row.pad_height_cm));
  }
  EXPECT_EQ(neighbour_sector(17, 1), 0);
  EXPECT_EQ(neighbour_sector(18, -1), 35);
}

TEST(Geometry, TheOverlookedPadsAreThoseOfO2) {
  std::vector<std::vector<float>> overlooked;
  for (std::uint32_t row = 0; row < kRows; ++row) {
    for (std::uint32_t pad = 0; pad < row_geometry()[row].pads; ++pad) {
      if (o2_overlooks_pad(row, pad))
        overlooked.push_back({static_cast<float>(row), static_cast<float>(pad)});
    }
  }
  std::vector<std::vector<float>> expected;
  for (const std::vector<float>& range : rows_of("fixtures/o2/unchecked_pads.csv")) {
    for (auto pad = static_cast<int>(range[1]); pad <= static_cast<int>(range[2]); ++pad)
      expected.push_back({range[0], static_cast<float>(pad)});
  }
  EXPECT_EQ(overlooked.size(), 458);
  EXPECT_EQ(overlooked, expected);
}

TEST(Fragments, HandOverEightBinsBeforeTheirEnd) {
  const Fragments fragments({.last_time_bin = 8191}, {});
  EXPECT_EQ(fragments.count(), 3);
  EXPECT_EQ(fragments.owner_of(3991), 0);
  EXPECT_EQ(fragments.owner_of(3992), 1);
  EXPECT_EQ(fragments.owned_begin(2), 7976);
  EXPECT_EQ(fragments.owned_end(2), 8192);
  EXPECT_EQ(Fragments({.last_time_bin = kTriggered}, {}).owned_end(0), 4000);
  EXPECT_THAT(refusal([] { std::ignore = Fragments({}, {}); }), HasSubstr("automatic"));
}

TEST(Calibration, AGainIsStoredAsItsClampedReciprocal) {
  Calibration calibration;
  const std::array gains{1.0F, 2.0F, 0.1F, 0.0F, 1.25F};
  for (std::uint32_t pad = 0; pad < gains.size(); ++pad) calibration.set_gain(pad, gains[pad]);
  EXPECT_THAT(std::vector(&calibration.gain_code[0], &calibration.gain_code[6]),
              ElementsAre(32767, 16384, 65534, 32767, 26214, 32767));
  EXPECT_EQ(gain_factor(kUnitGainCode), 1);
}

TEST(Lists, ACountThatOverflowsAnIndexIsRefused) {
  HostArray<std::uint32_t> counts{3000000000, 2000000000, 0};
  EXPECT_THAT(refusal([&] { counts_to_starts(counts); }), HasSubstr("5000000000 records exceed"));
}

TEST(SectorBuffer, RefusesWhatIsCutShortOrInconsistent) {
  EXPECT_EQ(sector_buffer_bytes(1U << 24, 1U << 30), 23152558104);  // Beyond 32 bits.
  HostArray<std::byte> bytes(sector_buffer_bytes(1, 2), std::byte{0});
  auto& header = *reinterpret_cast<SectorHeader*>(bytes.data());
  auto& track = *reinterpret_cast<OutputTrack*>(&bytes[sizeof header]);
  header = {1, 1, 2, 0, bytes.size()};
  track.cluster_count = 2;
  EXPECT_EQ(SectorBuffer(bytes).begin()->clusters().size(), 2);
  const auto fault = [](ConstSpan<std::byte> buffer) {
    return refusal([&] { std::ignore = SectorBuffer(buffer); });
  };
  EXPECT_THAT(fault({bytes.data(), bytes.size() - 1}), HasSubstr("cut short"));
  EXPECT_THAT(fault({bytes.data(), 23}), HasSubstr("too few"));
  EXPECT_THAT(fault({&bytes[4], 100}), HasSubstr("aligned"));
  for (const int count : {1, 3, -1}) {
    track.cluster_count = count;
    EXPECT_THAT(fault(bytes), HasSubstr("do not hold the header's 2 clusters"));
  }
  header.tracks = 2;
  EXPECT_THAT(fault(bytes), HasSubstr("contradicts"));
}

/// One chain of two clusters and one unattached cluster, after `change`.
HostArray<std::byte> small_buffer(
    const std::function<void(CompressedHeader&, const CompressedWriter&)>& change = {}) {
  CompressedHeader header = make_compressed_header(1, 2, 1, 7, {.last_time_bin = 100});
  HostArray<std::byte> bytes(header.total_bytes, std::byte{0});
  const CompressedWriter c = columns_at(bytes.data(), header);
  c.row_count[1] = 1;
  c.unattached.store(0, {3U << 24, 0, 7, 6, 2, 1});
  c.pad_difference[0] = 4;
  c.time_difference[0] = 5;
  c.chain_length[0] = 2;
  c.chain_curvature[0] = 127;
  c.chain_row[0] = 11;
  c.chain_sector[0] = 12;
  c.chain_time[0] = 13;
  c.chain_pad[0] = 14;
  c.attached.store(0, {23U << 24, 0, 25, 24, 22, 21});
  c.attached.store(1, {37U << 24, 0, 39, 38, 36, 35});
  c.row_step[0] = 31;
  c.sector_step[0] = 32;
  c.pad_residual[0] = 65535;
  c.time_residual[0] = 34;
  if (change) change(header, c);
  return CompressedClusters::seal(header, bytes).bytes();
}

TEST(CompressedClusters, ColumnsAreAlignedAndAbsentOnesHaveNoOffset) {
  const CompressedHeader all = make_compressed_header(1, 2, 1, 7, {.last_time_bin = 100});
  EXPECT_EQ(std::set(all.offset.begin(), all.offset.end()).size(), 23);
  for (const std::uint64_t offset : all.offset) EXPECT_EQ(offset % 64, 0);
  const CompressedHeader without_tracks =
      make_compressed_header(0, 0, 1, 3, {.last_time_bin = 100});
  EXPECT_EQ(std::count(without_tracks.offset.begin(), without_tracks.offset.end(), 0), 15);
}

TEST(CompressedClusters, AnyChangedByteOrCutIsRefused) {
  const HostArray<std::byte> good = small_buffer();
  EXPECT_EQ(CompressedClusters::open(good).size(), 3);
  for (std::size_t i = 0; i < good.size(); i += i < 1000 ? 1 : 61) {
    HostArray<std::byte> changed = good;
    changed[i] ^= std::byte{1};
    EXPECT_THROW(CompressedClusters::open(changed), InputError) << i;
    changed.resize(i);
    EXPECT_THROW(CompressedClusters::open(changed), InputError) << i;
  }
}

TEST(CompressedClusters, ContradictionsAreRefusedEvenWithAGoodChecksum) {
  const auto fault = [](const auto& change) {
    return refusal([&] { CompressedClusters::open(small_buffer(change)); });
  };
  EXPECT_THAT(fault([](auto& h, auto&) { h.version = 3; }), HasSubstr("format version 3"));
  EXPECT_THAT(fault([](auto& h, auto&) { h.offset[3] += 64; }), HasSubstr("offsets"));
  EXPECT_THAT(fault([](auto& h, auto&) { h.modes = 3; }), HasSubstr("without the track model"));
  EXPECT_THAT(fault([](auto&, auto& c) { c.row_count[9] = 1; }), HasSubstr("row counts"));
  EXPECT_THAT(fault([](auto&, auto& c) { c.chain_length[0] = 3; }), HasSubstr("chain lengths"));
  EXPECT_THAT(fault([](auto&, auto& c) { c.chain_row[0] = 152; }),
              HasSubstr("the row of chain 0 is 152"));
  EXPECT_THAT(fault([](auto&, auto& c) { c.sector_step[0] = 72; }),
              HasSubstr("sector step 0 is 72"));
}

TEST(CompressedClusters, AChainThatOutgrowsItsLengthIsRefusedAsItIsSealed) {
  const CompressedHeader header = make_compressed_header(1, 70000, 0, 7, {.last_time_bin = 100});
  HostArray<std::byte> bytes(header.total_bytes, std::byte{0});
  columns_at(bytes.data(), header).chain_length[0] = 70000 - 65536;
  EXPECT_THAT(refusal([&] { CompressedClusters::seal(header, bytes); }),
              HasSubstr("a chain has more than 65,535 clusters"));
}

TEST(CompressedClusters, TheDumpPrintsStoredValuesInOrder) {
  std::ostringstream dump;
  dump_text(CompressedClusters::open(small_buffer()), dump);
  EXPECT_THAT(dump.str(),
              AllOf(::testing::StartsWith("chains: 1\nunattached counts:\n  0 1 0 "),
                    HasSubstr("chain lengths:\n  2\n"),
                    HasSubstr("sector 0, row 1:\n  [1, 2, 3, 4, 5, 6, 7]\n"),
                    ::testing::EndsWith(
                        "chain 0: {127, 11, 12, 13, 14}\n"
                        "  [21, 22, 23, 24, 25] [31, 32, 65535, 34, 35, 36, 37, 38, 39]\n")));
}

}  // namespace
}  // namespace driftlock::test
