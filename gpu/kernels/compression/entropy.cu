// Encoding and decoding, which are steps 1 to 7 of docs/entropy-coding.md, with a thread for each
// chunk. The encoder counts the symbols and has the host make the tables. It then records each
// chunk's symbols, codes them backwards into scratch memory, and gathers the chunks.

#include <driftlock/gpu/primitives/primitives.hpp>
#include <driftlock/gpu/runtime/launch.hpp>
#include "gpu/kernels/stages.hpp"
#include "src/core/entropy/chunk_model.hpp"

namespace driftlock::gpu {
namespace {

using namespace entropy;

struct Chunks {
  ChunkLayout layout;
  ConstSpan<std::uint32_t> cluster_start;
};

/// Step 1, chunks.
__global__ void count_chunk_clusters(CompressedReader columns, ChunkLayout layout,
                                     Span<std::uint32_t> counts) {
  const std::size_t chunk = global_thread_index();
  if (chunk >= layout.chunks) return;
  std::uint32_t count = 0;
  for (std::uint32_t i = layout.first_of(chunk); i < layout.end_of(chunk); ++i) {
    count += chunk < layout.chain_chunks ? columns.chain_length[i] : columns.row_count[i];
  }
  counts[chunk] = count;
}

/// The Coder that counts each table's symbols, and the size of its own chunk.
struct Counter {
  static constexpr bool kDecodes = false;

  __device__ std::uint32_t symbol(Field /*field*/, std::uint32_t table, std::uint32_t symbol) {
    atomicAdd(&counts[table * kSymbols + symbol], 1U);
    ++symbols;
    return symbol;
  }
  __device__ std::uint32_t bits(Field /*field*/, std::uint32_t count, std::uint32_t value) {
    raw_bits += count;
    return value;
  }

  Span<std::uint32_t> counts;
  std::uint32_t symbols = 0;
  std::uint64_t raw_bits = 0;
};

/// Step 2, symbols, and step 3, contexts, as far as the tables need them. `room` gets the most
/// words that each chunk can take. That allows one for each symbol, so it also serves for the
/// record.
__global__ __launch_bounds__(kMaxBlockSize) void count_symbols(CompressedReader columns,
                                                               Chunks chunks,
                                                               Span<std::uint32_t> counts,
                                                               Span<std::uint32_t> room) {
  const std::size_t chunk = global_thread_index();
  if (chunk >= chunks.layout.chunks) return;
  Counter counter{counts};
  code_chunk(counter, columns, chunks.layout, chunk, chunks.cluster_start);
  room[chunk] = counter.symbols + (counter.raw_bits + 15) / 16 + kStateWords;
}

/// The Coder that records a chunk's symbols, each as `table * kSymbols + symbol`, and packs its raw
/// bits into words.
struct Encoder {
  static constexpr bool kDecodes = false;

  __device__ std::uint32_t symbol(Field /*field*/, std::uint32_t table, std::uint32_t symbol) {
    record[recorded++] = table * kSymbols + symbol;
    return symbol;
  }
  __device__ std::uint32_t bits(Field /*field*/, std::uint32_t count, std::uint32_t value) {
    pending |= value << pending_bits;
    pending_bits += count;
    if (pending_bits >= 16) flush_bits();
    return value;
  }
  __device__ void flush_bits() {
    put(pending);
    pending >>= 16;
    pending_bits -= 16;
  }
  __device__ void put(std::uint32_t word) { words[written++] = static_cast<std::uint16_t>(word); }

  /// The state after one more symbol. A word is written first if the state would overflow.
  __device__ std::uint32_t pushed(std::uint32_t state, Range range) {
    if (std::uint64_t{state} >= std::uint64_t{range.frequency} << (32 - kFrequencyBits)) {
      put(state);
      state >>= 16;
    }
    return (state / range.frequency << kFrequencyBits) + state % range.frequency + range.start;
  }

  std::uint32_t* record;
  std::uint16_t* words;
  std::uint32_t recorded = 0, written = 0, pending = 0, pending_bits = 0;
};

/// Step 5, rANS. It finds the chunk's symbols again, and codes them from the last to the first.
__global__ __launch_bounds__(kMaxBlockSize) void encode_chunks(
    CompressedReader columns, Chunks chunks, ConstSpan<Range> ranges,
    ConstSpan<std::uint32_t> room_start, Span<std::uint32_t> record, Span<std::uint16_t> scratch,
    Span<std::uint32_t> word_counts) {
  const std::size_t chunk = global_thread_index();
  if (chunk >= chunks.layout.chunks) return;
  Encoder encoder{&record[room_start[chunk]], &scratch[room_start[chunk]]};
  code_chunk(encoder, columns, chunks.layout, chunk, chunks.cluster_start);
  if (encoder.pending_bits > 0) encoder.flush_bits();

  std::uint32_t first = kLowestState;
  std::uint32_t second = kLowestState;
  for (std::uint32_t i = encoder.recorded; i-- > 0;) {
    const std::uint32_t state = encoder.pushed(second, ranges[encoder.record[i]]);
    second = first;
    first = state;
  }
  encoder.put(second);
  encoder.put(second >> 16);
  encoder.put(first);
  encoder.put(first >> 16);
  word_counts[chunk] = encoder.written;
}

/// Step 6, stream. Puts the chunks end to end, with a warp for each.
__global__ void gather_chunks(ConstSpan<std::uint16_t> scratch, ConstSpan<std::uint32_t> room_start,
                              ConstSpan<std::uint32_t> word_start, Span<std::uint16_t> words) {
  for (std::size_t chunk = global_warp_index(); chunk + 1 < word_start.size();
       chunk += warp_count()) {
    const std::uint32_t from = room_start[chunk];
    const std::uint32_t to = word_start[chunk];
    const std::uint32_t count = word_start[chunk + 1] - to;
    for (std::uint32_t i = lane_index(); i < count; i += warp_size())
      words[to + i] = scratch[from + i];
  }
}

/// The Coder that decodes. Raw bits come from the front of the chunk's words, and rANS words from
/// the back, until the two meet.
struct Decoder {
  static constexpr bool kDecodes = true;

  __device__ std::uint32_t take(bool from_front) {
    overrun |= front == back;
    return front == back ? 0 : words[from_front ? front++ : --back];
  }
  __device__ std::uint32_t take_state() {
    const std::uint32_t high = take(false);
    return high << 16 | take(false);
  }

  __device__ std::uint32_t symbol(Field /*field*/, std::uint32_t table, std::uint32_t /*given*/) {
    std::uint32_t state = first;
    const std::uint32_t slot = state & ((1U << kFrequencyBits) - 1);
    std::uint32_t symbol = first_symbol[table * kSymbols + slot / kSlotsPerEntry];
    Range range = ranges[table * kSymbols + symbol];
    while (slot >= std::uint32_t{range.start} + range.frequency)
      range = ranges[table * kSymbols + ++symbol];
    state = range.frequency * (state >> kFrequencyBits) + slot - range.start;
    if (state < kLowestState) state = state << 16 | take(false);
    first = second;
    second = state;
    return symbol;
  }
  __device__ std::uint32_t bits(Field /*field*/, std::uint32_t count, std::uint32_t /*given*/) {
    if (pending_bits < count) {
      pending |= take(true) << pending_bits;
      pending_bits += 16;
    }
    const std::uint32_t value = pending & ((1U << count) - 1);
    pending >>= count;
    pending_bits -= count;
    return value;
  }

  ConstSpan<Range> ranges;
  ConstSpan<std::uint8_t> first_symbol;
  ConstSpan<std::uint16_t> words;
  std::uint32_t front, back;
  std::uint32_t first = 0, second = 0, pending = 0, pending_bits = 0;
  bool overrun = false;
};

/// Step 7, decoding.
__global__ __launch_bounds__(kMaxBlockSize) void decode_chunks(
    Chunks chunks, ConstSpan<Range> ranges, ConstSpan<std::uint8_t> first_symbol,
    ConstSpan<std::uint32_t> word_start, ConstSpan<std::uint16_t> words, CompressedWriter columns,
    Span<std::uint32_t> first_bad) {
  const std::size_t chunk = global_thread_index();
  if (chunk >= chunks.layout.chunks) return;
  Decoder decoder{ranges, first_symbol, words, word_start[chunk], word_start[chunk + 1]};
  decoder.first = decoder.take_state();
  decoder.second = decoder.take_state();
  if (!code_chunk(decoder, columns, chunks.layout, chunk, chunks.cluster_start) ||
      decoder.overrun || decoder.front != decoder.back || decoder.first != kLowestState ||
      decoder.second != kLowestState) {
    atomicMin(&first_bad[0], static_cast<std::uint32_t>(chunk));
  }
}

}  // namespace

DeviceEncoded encode(Stream& stream, const DeviceCompressed& compressed) {
  const CompressedReader columns = columns_at(compressed.bytes.data(), compressed.header);
  const ChunkLayout layout(compressed.header);
  const Grid grid = one_thread_per(layout.chunks);
  DeviceEncoded encoded{compressed.header,
                        compressed.detector,
                        {},
                        make_counts(stream, layout.chunks, "chunk cluster starts"),
                        make_counts(stream, layout.chunks, "chunk word starts")};
  launch(count_chunk_clusters, grid, stream, columns, layout, encoded.cluster_start);
  exclusive_sum(stream, encoded.cluster_start);
  const Chunks chunks{layout, encoded.cluster_start};

  auto counts = zeroed<std::uint32_t>(stream, std::size_t{kTables} * kSymbols, "symbol counts");
  auto room_start = make_counts(stream, layout.chunks, "chunk scratch starts");
  launch(count_symbols, grid, stream, columns, chunks, counts, room_start);
  const HostArray<std::uint32_t> counted = counts.download();
  encoded.tables = Tables::from_counts(counted);  // Step 4, tables.

  const DeviceArray<Range> ranges(stream, encoded.tables.range, "symbol ranges");
  DeviceArray<std::uint32_t> record(stream, scan_to_starts(stream, room_start), "recorded symbols");
  DeviceArray<std::uint16_t> scratch(stream, record.size(), "chunk scratch");
  launch(encode_chunks, grid, stream, columns, chunks, ranges, room_start, record, scratch,
         encoded.word_start);
  encoded.words = {stream, scan_to_starts(stream, encoded.word_start), "chunk words"};
  launch(gather_chunks, about_one_warp_per(layout.chunks), stream, scratch, room_start,
         encoded.word_start, encoded.words);
  return encoded;
}

DeviceCompressed decode(Stream& stream, const DeviceEncoded& encoded) {
  const Chunks chunks{ChunkLayout(encoded.header), encoded.cluster_start};
  const DeviceArray<Range> ranges(stream, encoded.tables.range, "symbol ranges");
  const DeviceArray<std::uint8_t> first_symbol(stream, encoded.tables.first_symbol,
                                               "first symbols");
  DeviceCompressed compressed{
      encoded.header, encoded.detector,
      zeroed<std::byte>(stream, encoded.header.total_bytes, "decoded columns")};
  auto first_bad = no_indices(stream, 1, "first bad chunk");
  launch(decode_chunks, one_thread_per(chunks.layout.chunks), stream, chunks, ranges, first_symbol,
         encoded.word_start, encoded.words, columns_at(compressed.bytes.data(), encoded.header),
         first_bad);
  if (const std::uint32_t chunk = first_bad.read(0); chunk != kNoIndex) refuse_chunk(chunk);
  return compressed;
}

}  // namespace driftlock::gpu
