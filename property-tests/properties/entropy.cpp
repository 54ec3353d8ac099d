#include <driftlock/properties/draw.hpp>
#include "property-tests/properties/backend_test.hpp"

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

/// With two kinds of cluster in equal numbers, frequencies are powers of two, and the coder's
/// states land exactly on their limits.
TEST_P(Codec, RunsOfTwoKindsOfClusterAreEncodedAsByTheReference) {
  for_all([this] {
    const int half = 1 << gen::between(0, 8);
    const int run_length = std::min(half, 1 << gen::between(0, 8));
    const Cluster usual{0, 0, 8, 8, 8, 8};
    const Cluster other = gen::one_of<Cluster>(
        {{0, 0, 8, 8, 7, 8}, {0, 0, 8, 8, 9, 8}, {0, 0, 7, 8, 8, 8}, {1U << 24, 0, 8, 8, 8, 8}});
    const bool starts_usual = gen::chance(50);
    const CompressedHeader header =
        make_compressed_header(0, 0, 2 * half, 3, {.last_time_bin = 100});
    HostArray<std::byte> bytes(header.total_bytes, std::byte{0});
    const CompressedWriter columns = columns_at(bytes.data(), header);
    columns.row_count[kGlobalRows - 1] = 2 * half;
    for (int i = 0; i < 2 * half; ++i)
      columns.unattached.store(i, (i / run_length % 2 == 0) == starts_usual ? usual : other);
    const Frame input{.compressed = CompressedClusters::seal(header, std::move(bytes))};
    const Frame actual = run_anyhow({Stage::kEncoding, Stage::kDecoding}, input);
    RC_ASSERT(
        first_difference(Stage::kEncoding, run_reference({Stage::kEncoding}, input), actual) == "");
    RC_ASSERT((actual.decoded->host() == input.compressed->host()));
    cover("long runs", 20, run_length >= 16);
  });
}

/// Raw bits and coded words must meet exactly, even if all that is read is right.
TEST_P(Codec, AChunkWithAWordMoreOrFewerIsRefused) {
  for (const std::uint16_t pad : {0, 256, 777}) {
    const EncodedClusters good =
        run_reference({Stage::kCompression, Stage::kEncoding},
                      {.conditions = {{.run = {.last_time_bin = 100}}},
                       .clusters = oracle::frame_of({{kGlobalRows - 1, Cluster{0, pad}}})})
            .encoded->host();
    ASSERT_EQ(good.index().word_start.size(), 2);
    for (std::ptrdiff_t place = 0; place < std::ssize(good.words()); ++place) {
      for (const bool more : {true, false}) {
        HostArray<std::uint16_t> words(good.words().begin(), good.words().end());
        more ? words.insert(words.begin() + place, 0) : words.erase(words.begin() + place);
        EncodedIndex index = good.index();
        index.word_start.back() = words.size();
        EXPECT_THAT(
            refusal([&] {
              run({Stage::kDecoding},
                  {.encoded = EncodedClusters::open(EncodedClusters::seal(index, words).bytes())});
            }),
            HasSubstr(words.size() >= entropy::kStateWords ? "chunk 0 does not decode"
                                                           : "lacks its states"))
            << pad << ", " << place;
      }
    }
  }
}

TEST_P(Codec, AChunkWithOtherClustersThanTheDirectorySaysIsRefused) {
  const EncodedClusters good =
      run_reference({Stage::kEncoding}, {.compressed = made_up_columns(30)}).encoded->host();
  EncodedIndex index = good.index();
  ++index.cluster_start[1];
  const Frame input{.encoded =
                        EncodedClusters::open(EncodedClusters::seal(index, good.words()).bytes())};
  EXPECT_THAT(refusal([&] { run({Stage::kDecoding}, input); }), HasSubstr("chunk 0 "));
}

}  // namespace
}  // namespace driftlock::test
