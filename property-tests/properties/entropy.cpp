#include <driftlock/properties/properties/backend_test.hpp>

#include <random>

namespace driftlock::test {
namespace {

/// Columns of chains and rows, with values of every size, that depend on nothing but `chains`.
CompressedClusters made_up_columns(std::uint32_t chains) {
  constexpr std::uint32_t kLength = 100;
  const CompressedHeader header =
      make_compressed_header(chains, chains * kLength, chains, 7, {.last_time_bin = 100});
  HostArray<std::byte> bytes(header.total_bytes, std::byte{0});
  const CompressedWriter c = columns_at(bytes.data(), header);
  std::mt19937 random(1);  // Its sequence is standard, unlike those of the distributions.
  const auto fill = [&random]<class T>(Span<T> column, std::uint32_t usual, std::uint32_t step,
                                       std::uint32_t limit) {
    for (T& value : column) {
      const std::uint32_t bits = random();
      value = bits % 64 == 0 ? (bits >> 8) % limit
                             : (usual + (bits >> 8 & 7) * (bits >> 11 & 3) * step) % limit;
    }
  };
  for (const ShapeColumns<Span>& shapes : {c.attached, c.unattached}) {
    fill(shapes.qtot, 64, 32, 1 << 16);
    fill(shapes.qmax, 16, 4, 1 << 16);
    fill(shapes.flags, 0, 8, 256);
    fill(shapes.sigma_pad, 8, 2, 256);
    fill(shapes.sigma_time, 16, 4, 256);
  }
  fill(c.row_step, 1, 0, kRows);
  fill(c.sector_step, 0, 0, kSectors);
  fill(c.chain_curvature, 120, 1, 256);
  fill(c.chain_row, 0, 1, kRows);
  fill(c.chain_sector, 0, 1, kSectors);
  for (const auto& pads : {c.pad_residual, c.pad_difference, c.chain_pad})
    fill(pads, 65530, 1, 1 << 16);
  for (const auto& times : {c.time_residual, c.time_difference, c.chain_time})
    fill(times, 0, 3, 1 << 24);
  std::fill(c.chain_length.begin(), c.chain_length.end(), kLength);
  for (std::uint32_t i = 0; i < chains; ++i) ++c.row_count[i * i % kGlobalRows];
  return CompressedClusters::open(CompressedClusters::seal(header, std::move(bytes)).bytes());
}

/// A round trip would not notice a change to the model. The larger frame uses the finer contexts.
TEST_P(Codec, TheEntropyCodersBytesAreFrozen) {
  for (const auto& [chains, hash] :
       {std::pair{30U, "6961badf6fcb7c69"}, {2700U, "8afeed0a5d347637"}}) {
    const Frame frame =
        run({Stage::kEncoding, Stage::kDecoding}, {.compressed = made_up_columns(chains)});
    EXPECT_EQ(io::content_hash({io::tables_of(frame.encoded->host()).back()}), hash);
    EXPECT_TRUE(frame.decoded->host() == frame.compressed->host());
  }
}

TEST_P(Codec, AStreamThatIsCutOrHasAnyByteChangedIsRefused) {
  const HostArray<std::byte> good =
      run({Stage::kEncoding}, {.compressed = made_up_columns(3)}).encoded->host().bytes();
  const auto decode = [this](const HostArray<std::byte>& bytes) {
    return run({Stage::kDecoding}, {.encoded = EncodedClusters::open(bytes)})
        .decoded->host()
        .size();
  };
  EXPECT_EQ(decode(good), 303);
  for (std::size_t i = 0; i < good.size(); ++i) {
    HostArray<std::byte> changed = good;
    changed[i] ^= static_cast<std::byte>(1 << i % 8);
    EXPECT_THAT(refusal([&] { decode(changed); }), HasSubstr("compressed clusters")) << i;
    changed.assign(good.begin(), good.begin() + static_cast<std::ptrdiff_t>(i));
    EXPECT_THAT(refusal([&] { decode(changed); }), HasSubstr("corrupt compressed clusters")) << i;
  }
}

}  // namespace
}  // namespace driftlock::test
