// Step 6 of docs/entropy-coding.md, stream: the header, the tables and the directory of chunks.

#include <driftlock/core/encoded.hpp>

#include <driftlock/base/errors.hpp>
#include "src/core/compressed_detector.hpp"
#include "src/core/entropy/chunk_model.hpp"
#include "src/core/entropy/side_bits.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace driftlock {
namespace {

using entropy::kSymbols;

struct Header {
  std::uint32_t magic, version;
  std::uint64_t checksum;  ///< XXH3 of every byte after this field.
  std::uint64_t total_bytes;
  std::uint32_t chains, attached, unattached, modes;
  float bz;
  std::int32_t last_time_bin;
};
static_assert(sizeof(Header) == 48);

// The orders of the Exp-Golomb codes for a table's first symbol, for the differences of its
// weights, and for a chunk's sizes. A code of order n is shortest for numbers below 2^n.
constexpr unsigned kSymbolOrder = 3;
constexpr unsigned kWeightOrder = 1;
constexpr unsigned kSizeOrder = 10;

std::uint64_t checksum_of(const HostArray<std::byte>& bytes) {
  constexpr std::size_t kStart = offsetof(Header, total_bytes);
  return XXH3_64bits(bytes.data() + kStart, bytes.size() - kStart);
}

/// A table is stored without the zeros at its two ends. First comes the number of weights that
/// remain, then the symbol of the first, and then each weight's difference from the one before.
void write_tables(const HostArray<std::uint8_t>& weight, entropy::SideWriter& side) {
  for (std::size_t table = 0; table < weight.size(); table += kSymbols) {
    std::uint32_t first = 0;
    std::uint32_t end = kSymbols;
    while (end > 0 && weight[table + end - 1] == 0) --end;
    while (first < end && weight[table + first] == 0) ++first;
    side.put(end - first, 0);
    if (end > 0) side.put(first, kSymbolOrder);
    for (std::uint32_t s = first, previous = 0; s < end; previous = weight[table + s++]) {
      side.put(entropy::folded<8>((weight[table + s] - previous) & 0xFF), kWeightOrder);
    }
  }
}

entropy::Tables read_tables(entropy::SideReader& side) {
  HostArray<std::uint8_t> weight(std::size_t{entropy::kTables} * kSymbols, 0);
  for (std::size_t table = 0; table < weight.size(); table += kSymbols) {
    const std::uint32_t count = side.get(0, kSymbols + 1);
    const std::uint32_t first = count > 0 ? side.get(kSymbolOrder, kSymbols - count + 1) : 0;
    for (std::uint32_t s = first, previous = 0; s < first + count; previous = weight[table + s++]) {
      weight[table + s] = previous + entropy::unfolded<8>(side.get(kWeightOrder, 256));
    }
  }
  return entropy::Tables::from_weights(std::move(weight));
}

void read_directory(entropy::SideReader& side, EncodedIndex& index) {
  const entropy::ChunkLayout layout(index.columns);
  index.cluster_start = index.word_start = {0};
  for (std::uint32_t chunk = 0; chunk < layout.chunks; ++chunk) {
    for (HostArray<std::uint32_t>* start : {&index.cluster_start, &index.word_start}) {
      start->push_back(start->back() + side.get(kSizeOrder, kNoIndex - start->back()));
    }
    require_sound(chunk >= layout.chain_chunks ||
                      index.cluster_start[chunk + 1] - index.cluster_start[chunk] >=
                          layout.end_of(chunk) - layout.first_of(chunk),
                  "a chunk has fewer clusters than chains");
    require_sound(index.word_start[chunk + 1] - index.word_start[chunk] >= entropy::kStateWords,
                  "a chunk lacks its states");
  }
  require_sound(index.cluster_start[layout.chain_chunks] == index.columns.attached &&
                    index.cluster_start.back() == index.columns.attached + index.columns.unattached,
                "the chunks' clusters do not add up");
}

/// Adds up what the coder spends, by field.
struct Meter {
  static constexpr bool kDecodes = false;

  std::uint32_t symbol(entropy::Field field, std::uint32_t table, std::uint32_t symbol) {
    spent[static_cast<std::size_t>(field)] += cost[table * kSymbols + symbol];
    return symbol;
  }
  std::uint32_t bits(entropy::Field field, std::uint32_t count, std::uint32_t value) {
    spent[static_cast<std::size_t>(field)] += count;
    return value;
  }

  ConstSpan<double> cost;
  std::array<double, entropy::kFields> spent{};
};

}  // namespace

EncodedClusters EncodedClusters::seal(EncodedIndex index, ConstSpan<std::uint16_t> words) {
  DRIFTLOCK_CHECK(words.size() == index.word_start.back());
  require_version_of(index.detector, index.columns);
  const HostArray<std::byte> record = record_of(index.detector);
  HostArray<std::byte> bytes(sizeof(Header) + record.size());
  std::copy(record.begin(), record.end(), bytes.data() + sizeof(Header));
  entropy::SideWriter side(bytes);
  write_tables(index.tables.weight, side);
  for (std::size_t chunk = 0; chunk + 1 < index.word_start.size(); ++chunk) {
    side.put(index.cluster_start[chunk + 1] - index.cluster_start[chunk], kSizeOrder);
    side.put(index.word_start[chunk + 1] - index.word_start[chunk], kSizeOrder);
  }
  const std::size_t first_word = round_up(bytes.size(), 2);
  bytes.resize(first_word, std::byte{0});
  bytes.resize(first_word + 2 * words.size());
  std::copy_n(reinterpret_cast<const std::byte*>(words.data()), 2 * words.size(),
              bytes.data() + first_word);

  index.columns.checksum = 0;
  const CompressedHeader& c = index.columns;
  const std::uint32_t version = record.empty() ? kEncodedVersion : kEncodedVersionWithDetector;
  Header header{kEncodedMagic, version,      0,       bytes.size(), c.chains,
                c.attached,    c.unattached, c.modes, c.bz,         c.last_time_bin};
  std::memcpy(bytes.data(), &header, sizeof header);
  header.checksum = checksum_of(bytes);
  std::memcpy(bytes.data(), &header, sizeof header);
  return {std::move(index), std::move(bytes)};
}

EncodedClusters EncodedClusters::open(HostArray<std::byte> bytes) {
  require_sound(bytes.size() >= sizeof(Header), "shorter than the header");
  Header header{};
  std::memcpy(&header, bytes.data(), sizeof header);
  require_sound(header.magic == kEncodedMagic, "wrong magic number");
  if (header.version != kEncodedVersion && header.version != kEncodedVersionWithDetector) {
    throw InputError(
        fmt::format("compressed clusters of stream version {}; this build reads {} and {}",
                    header.version, kEncodedVersion, kEncodedVersionWithDetector));
  }
  require_sound(header.total_bytes == bytes.size(),
                fmt::format("{} bytes where the header says {}", bytes.size(), header.total_bytes));
  require_sound(header.checksum == checksum_of(bytes), "the checksum does not match");
  require_sound(header.modes <= std::uint32_t{kAllCompressModes} && header.last_time_bin >= 0,
                "its header is out of range");

  const auto bytes_from = [&bytes](std::size_t first) {
    return ConstSpan<std::byte>(bytes).slice(first, bytes.size());
  };
  const DetectorSettings detector = header.version == kEncodedVersionWithDetector
                                        ? read_detector_record(bytes_from(sizeof header))
                                        : DetectorSettings{};
  const std::size_t first_side_byte = sizeof header + record_of(detector).size();
  EncodedIndex index{make_compressed_header(
      header.chains, header.attached, header.unattached, static_cast<int>(header.modes),
      {.bz = header.bz, .last_time_bin = header.last_time_bin}, detector)};
  index.detector = detector;
  validate(index.columns);
  entropy::SideReader side(bytes_from(first_side_byte));
  index.tables = read_tables(side);
  read_directory(side, index);
  require_sound(
      round_up(first_side_byte + side.bytes_used(), 2) + std::size_t{2} * index.word_start.back() ==
          bytes.size(),
      "the chunks' sizes do not add up");
  return {std::move(index), std::move(bytes)};
}

ConstSpan<std::uint16_t> EncodedClusters::words() const {
  const std::size_t count = index_.word_start.back();
  return {reinterpret_cast<const std::uint16_t*>(bytes_.data() + bytes_.size() - 2 * count), count};
}

void refuse_chunk(std::uint32_t chunk) {
  throw InputError(fmt::format("corrupt compressed clusters: chunk {} does not decode", chunk));
}

std::vector<ColumnBits> bits_by_column(const EncodedClusters& encoded,
                                       const CompressedClusters& columns) {
  constexpr std::array<std::string_view, entropy::kFields> kNames{
      "flags",        "qtot",       "qmax",           "sigma_pad",
      "sigma_time",   "steps",      "pad_residual",   "time_residual",
      "chain_starts", "row_counts", "pad_difference", "time_difference"};
  const EncodedIndex& index = encoded.index();
  std::vector<double> cost;
  cost.reserve(index.tables.range.size());
  for (const entropy::Range range : index.tables.range) {
    cost.push_back(range.frequency > 0 ? entropy::kFrequencyBits - std::log2(range.frequency) : 0);
  }
  Meter meter{cost};
  const entropy::ChunkLayout layout(index.columns);
  const CompressedReader reader = columns.columns();
  for (std::uint32_t chunk = 0; chunk < layout.chunks; ++chunk) {
    entropy::code_chunk(meter, reader, layout, chunk, index.cluster_start);
  }

  std::vector<ColumnBits> bits;
  const auto chunk_bits = 16 * static_cast<double>(encoded.words().size());
  double overhead = chunk_bits;
  for (std::size_t field = 0; field < entropy::kFields; ++field) {
    bits.push_back({kNames[field], meter.spent[field]});
    overhead -= meter.spent[field];
  }
  bits.push_back({"tables", 8 * static_cast<double>(encoded.bytes().size()) - chunk_bits});
  bits.push_back({"chunk_ends", overhead});
  return bits;
}

}  // namespace driftlock
