// The entropy encoder, a task per group of chunks. A chunk's raw bits run from its first word on,
// and its rANS words from its last word back, so neither needs a size.

#include <driftlock/core/entropy/chunk_model.hpp>
#include <driftlock/reference/parallel.hpp>
#include <driftlock/reference/stages.hpp>

#include <tbb/enumerable_thread_specific.h>

#include <numeric>
#include <utility>

namespace driftlock::reference {
namespace {

using namespace entropy;

constexpr std::size_t kChunksPerBatch = 16;
/// No cluster, with its chain's own numbers, gives more symbols or raw words.
constexpr std::size_t kMostPerCluster = 12;

/// A chunk's symbols, each as its place in the tables, and its raw bits.
struct Noted {
  std::uint32_t* symbols;
  std::uint32_t* symbols_end;
  std::vector<std::uint16_t> words;
};

/// rANS codes backwards, and needs all counts first. So one pass only notes and counts the symbols.
struct Notary {
  static constexpr bool kDecodes = false;

  std::uint32_t symbol(Field /*field*/, std::uint32_t table, std::uint32_t symbol) {
    ++counts[table * kSymbols + symbol];
    *next_symbol++ = table * kSymbols + symbol;
    return symbol;
  }
  std::uint32_t bits(Field /*field*/, std::uint32_t count, std::uint32_t value) {
    pending |= value << pending_bits;
    pending_bits += count;
    const std::uint32_t full = pending_bits / 16;
    *next_word = static_cast<std::uint16_t>(pending);
    next_word += full;
    pending >>= 16 * full;
    pending_bits %= 16;
    return value;
  }
  void finish_bits() {
    if (pending_bits > 0) *next_word++ = static_cast<std::uint16_t>(pending);
  }

  std::uint32_t* counts;
  std::uint32_t* next_symbol;
  std::uint16_t* next_word;
  std::uint32_t pending = 0, pending_bits = 0;
};

/// Codes a chunk's symbols from the last to the first.
class Backwards {
 public:
  Backwards(Noted& noted, const Range* ranges, HostArray<std::uint16_t>& scratch)
      : noted_(noted), ranges_(ranges), symbol_(noted.symbols_end) {
    scratch.resize(std::max<std::size_t>(scratch.size(), left() + kStateWords));
    first_word_ = word_ = scratch.data();
  }

  [[nodiscard]] std::size_t left() const { return symbol_ - noted_.symbols; }
  void step() {
    const Range range = ranges_[*--symbol_];
    const std::uint32_t full = state_ >> (32 - kFrequencyBits) >= range.frequency ? 1 : 0;
    *word_ = static_cast<std::uint16_t>(state_);
    word_ += full;
    const std::uint32_t kept = state_ >> 16 * full;
    state_ = std::exchange(
        other_, (kept / range.frequency << kFrequencyBits) + kept % range.frequency + range.start);
  }
  /// Adds the words to the chunk's raw bits.
  void finish() {
    for (std::size_t i = left(); i > 0; --i) step();
    for (const std::uint32_t each : {state_, other_}) {
      *word_++ = static_cast<std::uint16_t>(each);
      *word_++ = static_cast<std::uint16_t>(each >> 16);
    }
    noted_.words.insert(noted_.words.end(), first_word_, word_);
  }

 private:
  Noted& noted_;
  const Range* ranges_;
  const std::uint32_t* symbol_;
  std::uint16_t *first_word_, *word_;
  std::uint32_t state_ = kLowestState, other_ = kLowestState;
};

/// Two at a time, as each step waits for a division.
void code_backwards(Span<Noted> chunks, const Range* ranges) {
  std::array<HostArray<std::uint16_t>, 2> scratch;
  for (std::size_t chunk = 0; chunk < chunks.size(); chunk += 2) {
    Noted none{};
    Backwards one(chunks[chunk], ranges, scratch[0]);
    Backwards other(chunk + 1 < chunks.size() ? chunks[chunk + 1] : none, ranges, scratch[1]);
    for (std::size_t i = std::min(one.left(), other.left()); i > 0; --i) {
      one.step();
      other.step();
    }
    one.finish();
    other.finish();
  }
}

HostArray<std::uint32_t> cluster_starts(const CompressedReader& columns,
                                        const ChunkLayout& layout) {
  HostArray<std::uint32_t> start(layout.chunks + 1);
  for (std::uint32_t chunk = 0; chunk < layout.chunks; ++chunk) {
    const auto sum = [&](auto column) {
      return std::accumulate(&column[layout.first_of(chunk)], column.data() + layout.end_of(chunk),
                             0U);
    };
    start[chunk] = chunk < layout.chain_chunks ? sum(columns.chain_length) : sum(columns.row_count);
  }
  counts_to_starts(start);
  return start;
}

/// What one thread has noted.
struct Notes {
  /// Room for `count` more symbols at `next`. Fresh pages cost as much as the coding, so none is
  /// wasted.
  void reserve(std::size_t count) {
    constexpr std::size_t kBlockSymbols = std::size_t{1} << 21;
    if (blocks.empty() || next + count > blocks.back().data() + blocks.back().size()) {
      next = blocks.emplace_back(std::max(count, blocks.empty() ? 0 : kBlockSymbols)).data();
    }
    raw.resize(std::max(raw.size(), count + 1));
  }

  std::vector<std::uint32_t> counts = std::vector<std::uint32_t>(std::size_t{kTables} * kSymbols);
  std::vector<HostArray<std::uint32_t>> blocks;
  std::uint32_t* next = nullptr;
  HostArray<std::uint16_t> raw;
};
using NotesByThread = tbb::enumerable_thread_specific<Notes>;

Tables note_symbols(const CompressedReader& columns, const ChunkLayout& layout,
                    ConstSpan<std::uint32_t> cluster_start, NotesByThread& by_thread,
                    std::vector<Noted>& chunks) {
  for_each_batch(layout.chunks, kChunksPerBatch, [&](std::size_t first, std::size_t last) {
    Notes& notes = by_thread.local();
    for (std::size_t chunk = first; chunk < last; ++chunk) {
      notes.reserve(kMostPerCluster * (cluster_start[chunk + 1] - cluster_start[chunk]) +
                    std::size_t{2} * layout.rows_per_chunk);
      Notary notary{notes.counts.data(), notes.next, notes.raw.data()};
      code_chunk(notary, columns, layout, chunk, cluster_start);
      notary.finish_bits();
      chunks[chunk] = {notes.next, notary.next_symbol, {notes.raw.data(), notary.next_word}};
      notes.next = notary.next_symbol;
    }
  });
  std::vector<std::uint32_t> total(std::size_t{kTables} * kSymbols);
  for (const Notes& notes : by_thread)
    std::transform(total.begin(), total.end(), notes.counts.begin(), total.begin(), std::plus());
  return Tables::from_counts(total);
}

}  // namespace

EncodedClusters encode(const CompressedClusters& compressed) {
  const CompressedReader columns = compressed.columns();
  const ChunkLayout layout(compressed.header());
  EncodedIndex index{compressed.header(),
                     {},
                     cluster_starts(columns, layout),
                     HostArray<std::uint32_t>(layout.chunks + 1)};
  NotesByThread notes;
  std::vector<Noted> chunks(layout.chunks);
  index.tables = note_symbols(columns, layout, index.cluster_start, notes, chunks);

  for_each_batch(layout.chunks, kChunksPerBatch, [&](std::size_t first, std::size_t last) {
    code_backwards(Span<Noted>(chunks).slice(first, last), index.tables.range.data());
  });
  for (std::uint32_t chunk = 0; chunk < layout.chunks; ++chunk)
    index.word_start[chunk] = chunks[chunk].words.size();
  counts_to_starts(index.word_start);
  HostArray<std::uint16_t> words(index.word_start.back());
  for_each_index(layout.chunks, [&](std::uint32_t chunk) {
    std::copy(chunks[chunk].words.begin(), chunks[chunk].words.end(),
              &words[index.word_start[chunk]]);
  });
  return EncodedClusters::seal(std::move(index), words);
}

}  // namespace driftlock::reference
