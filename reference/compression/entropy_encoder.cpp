// Encoding, which is steps 1 to 6 of docs/entropy-coding.md. rANS needs the counts of the whole
// frame before it can start, and then codes each chunk backwards. So a first pass records and
// counts the symbols, and a second pass codes them. In both, a task takes a group of chunks.

#include "reference/compression/entropy_lanes.hpp"
#include "reference/parallel.hpp"
#include "reference/stages.hpp"

#include <tbb/enumerable_thread_specific.h>

#include <numeric>
#include <utility>

namespace driftlock::reference {
namespace {

using namespace entropy;

/// No cluster gives more symbols than this, nor more words of raw bits, even with its chain's
/// start.
constexpr std::size_t kMostPerCluster = 12;
/// Recorded symbols take about twice the memory of the columns. So the first pass keeps them only
/// for this many clusters, and the second pass records those of the remaining clusters again.
constexpr std::uint32_t kMostKeptClusters = 1 << 24;

/// A chunk's symbols, each as `table * kSymbols + symbol`. `words` has its raw bits, and later gets
/// its rANS words too.
struct RecordedChunk {
  std::uint32_t* symbols;
  std::uint32_t* symbols_end;
  std::vector<std::uint16_t> words;
};

/// The Coder of the first pass. It writes down the symbols, and packs the raw bits into words.
struct SymbolRecorder {
  static constexpr bool kDecodes = false;

  std::uint32_t symbol(Field /*field*/, std::uint32_t table, std::uint32_t symbol) {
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

  std::uint32_t* next_symbol;
  std::uint16_t* next_word;
  std::uint32_t pending = 0, pending_bits = 0;
};

// After its flags, a cluster has symbols for its charges and widths, and mostly for its position.
constexpr int kShapeSymbols = 4;
constexpr int kPositionSymbols = 2;

using RecordingCursor = ChunkCursor<SymbolRecorder, CompressedReader>;

/// Step 2, symbols, and step 3, contexts, with one chunk in each lane. First each lane finds the
/// symbols of its next cluster, and leaves room for them in its record. Then the tables of all
/// lanes are worked out together, and the room is filled.
void record_in_step(std::vector<RecordingCursor>& cursors, bool rich) {
  using Numbers = LaneNumbers<1>;
  LanePlaces<1> places(cursors);
  Contexts<Group> contexts(rich, places.in_chain.group(0));
  ClusterSymbols<Numbers> s{};
  std::array<std::uint32_t*, kGroupLanes> flags_entry{}, other_entries{};
  while (places.active_lanes != 0) {
    places.for_each_active([&](std::size_t lane) {
      RecordingCursor& cursor = cursors[lane];
      if (!places.advance(lane, cursor)) return;
      const Symbols own = cursor.symbols();
      flags_entry[lane] = cursor.coder().next_symbol++;
      cursor.code_step(own.flags);
      other_entries[lane] = cursor.coder().next_symbol;
      cursor.coder().next_symbol +=
          cursor.has_position() ? kShapeSymbols + kPositionSymbols : kShapeSymbols;
      cursor.finish(own);
      s.flags[lane] = own.flags;
      s.total[lane] = own.total;
      s.pad_width[lane] = own.pad_width;
      s.time_width[lane] = own.time_width;
      s.peak[lane] = own.peak;
      s.pad[lane] = own.pad;
      s.time[lane] = own.time;
    });

    const ClusterSymbols<Group> known{s.flags.group(0),      s.total.group(0), s.pad_width.group(0),
                                      s.time_width.group(0), s.peak.group(0),  s.pad.group(0),
                                      s.time.group(0)};
    contexts.restart(places.opens.group(0));
    contexts.set_row(places.row.group(0));
    contexts.set_flags(known.flags);
    using Entries = std::uint32_t __attribute__((vector_size(4 * kGroupLanes)));
    std::array<std::array<std::uint32_t, kGroupLanes>, 1 + kShapeSymbols + kPositionSymbols>
        entries;
    const auto record = [&entries](std::size_t i, Group table, Group symbol) {
      const Entries places_in_tables = __builtin_convertvector(table, Entries) * kSymbols +
                                       __builtin_convertvector(symbol, Entries);
      std::memcpy(entries[i].data(), &places_in_tables, sizeof places_in_tables);
    };
    record(0, contexts.of_flags(), known.flags);
    record(1, contexts.of_total(), known.total);
    record(2, contexts.of_pad_width(known), known.pad_width);
    record(3, contexts.of_time_width(known), known.time_width);
    record(4, contexts.of_peak(known), known.peak);
    record(5, contexts.of_pad(known), known.pad);
    record(6, contexts.of_time(known, places.unattached_table.group(0)), known.time);
    contexts.learn(known);
    // A cluster without a position has left no room for the last two entries. They are written
    // all the same, and whatever is recorded next overwrites them.
    places.for_each_active([&](std::size_t lane) {
      *flags_entry[lane] = entries[0][lane];
      for (std::size_t i = 1; i < entries.size(); ++i)
        other_entries[lane][i - 1] = entries[i][lane];
    });
  }
}

/// Step 5, rANS. Codes a chunk's symbols from the last to the first.
class RansWriter {
 public:
  RansWriter(RecordedChunk& chunk, const Range* ranges, HostArray<std::uint16_t>& scratch)
      : chunk_(chunk), ranges_(ranges), symbol_(chunk.symbols_end) {
    scratch.resize(std::max<std::size_t>(scratch.size(), left() + kStateWords));
    first_word_ = word_ = scratch.data();
  }

  [[nodiscard]] std::size_t left() const { return symbol_ - chunk_.symbols; }
  void step() {
    const Range range = ranges_[*--symbol_];
    const std::uint32_t full = state_ >> (32 - kFrequencyBits) >= range.frequency ? 1 : 0;
    *word_ = static_cast<std::uint16_t>(state_);
    word_ += full;
    const std::uint32_t kept = state_ >> 16 * full;
    state_ = std::exchange(
        other_, (kept / range.frequency << kFrequencyBits) + kept % range.frequency + range.start);
  }
  /// Codes the symbols that are left, and appends all rANS words and the states to the raw bits.
  void finish() {
    for (std::size_t i = left(); i > 0; --i) step();
    for (const std::uint32_t each : {state_, other_}) {
      *word_++ = static_cast<std::uint16_t>(each);
      *word_++ = static_cast<std::uint16_t>(each >> 16);
    }
    chunk_.words.insert(chunk_.words.end(), first_word_, word_);
  }

 private:
  RecordedChunk& chunk_;
  const Range* ranges_;
  const std::uint32_t* symbol_;
  std::uint16_t *first_word_, *word_;
  std::uint32_t state_ = kLowestState, other_ = kLowestState;
};

/// Codes two chunks at a time, so that one has work to do while the other waits for its division.
void code_backwards(Span<RecordedChunk> chunks, const Range* ranges) {
  std::array<HostArray<std::uint16_t>, 2> scratch;
  for (std::size_t chunk = 0; chunk < chunks.size(); chunk += 2) {
    RecordedChunk none{};
    RansWriter one(chunks[chunk], ranges, scratch[0]);
    RansWriter other(chunk + 1 < chunks.size() ? chunks[chunk + 1] : none, ranges, scratch[1]);
    for (std::size_t i = std::min(one.left(), other.left()); i > 0; --i) {
      one.step();
      other.step();
    }
    one.finish();
    other.finish();
  }
}

/// Step 1, chunks. Returns each chunk's first cluster, and the total.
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

/// One thread's counts of symbols, the records that it keeps, and its room for a group's records.
struct ThreadRecords {
  /// Copies a chunk's symbols to where they last until the second pass. After the first few chunks
  /// it allocates large blocks, since the page faults of small ones would cost as much as the
  /// coding.
  std::uint32_t* keep(const std::uint32_t* first, const std::uint32_t* last) {
    constexpr std::ptrdiff_t kBlockSymbols = 1 << 21;
    if (end - next < last - first) {
      HostArray<std::uint32_t>& block = blocks.emplace_back(
          std::max(last - first, blocks.size() < kGroupLanes ? 0 : kBlockSymbols));
      next = block.data();
      end = next + block.size();
    }
    return std::exchange(next, std::copy(first, last, next));
  }

  std::vector<std::uint32_t> counts = std::vector<std::uint32_t>(std::size_t{kTables} * kSymbols);
  std::vector<HostArray<std::uint32_t>> blocks;
  std::uint32_t *next = nullptr, *end = nullptr;
  std::array<HostArray<std::uint32_t>, kGroupLanes> symbols;
  std::array<HostArray<std::uint16_t>, kGroupLanes> raw;
};
using RecordsByThread = tbb::enumerable_thread_specific<ThreadRecords>;

/// Records the `chunks` from number `first` on. Their symbols last until the thread records another
/// group.
void record_group(const CompressedReader& columns, const ChunkLayout& layout,
                  ConstSpan<std::uint32_t> cluster_start, std::size_t first, ThreadRecords& records,
                  Span<RecordedChunk> chunks) {
  std::vector<RecordingCursor> cursors;
  cursors.reserve(chunks.size());
  for (std::size_t chunk = first, i = 0; i < chunks.size(); ++chunk, ++i) {
    // Even an empty row has a count, and `record_in_step` may write two entries beyond the end.
    const std::size_t room = kMostPerCluster * (cluster_start[chunk + 1] - cluster_start[chunk]) +
                             std::size_t{2} * layout.rows_per_chunk + 2;
    records.symbols[i].resize(room);
    records.raw[i].resize(room);
    cursors.emplace_back(SymbolRecorder{records.symbols[i].data(), records.raw[i].data()}, columns,
                         layout, chunk, cluster_start);
  }
  record_in_step(cursors, layout.rich);
  for (std::size_t i = 0; i < cursors.size(); ++i) {
    SymbolRecorder& recorder = cursors[i].coder();
    recorder.finish_bits();
    chunks[i] = {records.symbols[i].data(),
                 recorder.next_symbol,
                 {records.raw[i].data(), recorder.next_word}};
  }
}

/// Step 4, tables.
Tables tables_of(const RecordsByThread& by_thread) {
  std::vector<std::uint32_t> total(std::size_t{kTables} * kSymbols);
  for (const ThreadRecords& records : by_thread)
    std::transform(total.begin(), total.end(), records.counts.begin(), total.begin(), std::plus());
  return Tables::from_counts(total);
}

}  // namespace

EncodedClusters encode(const CompressedClusters& compressed) {
  const CompressedReader columns = compressed.columns();
  const ChunkLayout layout(compressed.header());
  EncodedIndex index{compressed.header(),
                     {},
                     cluster_starts(columns, layout),
                     HostArray<std::uint32_t>(layout.chunks + 1),
                     compressed.detector()};
  RecordsByThread records;
  std::vector<RecordedChunk> chunks(layout.chunks);
  const auto record = [&](std::size_t first, std::size_t last) {
    const Span<RecordedChunk> group = Span<RecordedChunk>(chunks).slice(first, last);
    record_group(columns, layout, index.cluster_start, first, records.local(), group);
    return group;
  };
  const auto is_kept = [&](std::size_t last) {
    return index.cluster_start[last] <= kMostKeptClusters;
  };

  for_each_batch(layout.chunks, kGroupLanes, [&](std::size_t first, std::size_t last) {
    ThreadRecords& own = records.local();
    for (RecordedChunk& chunk : record(first, last)) {
      for (const std::uint32_t* symbol = chunk.symbols; symbol != chunk.symbols_end; ++symbol)
        ++own.counts[*symbol];
      if (!is_kept(last)) continue;
      chunk.symbols = own.keep(chunk.symbols, chunk.symbols_end);
      chunk.symbols_end = own.next;
    }
  });
  index.tables = tables_of(records);
  for_each_batch(layout.chunks, kGroupLanes, [&](std::size_t first, std::size_t last) {
    code_backwards(
        is_kept(last) ? Span<RecordedChunk>(chunks).slice(first, last) : record(first, last),
        index.tables.range.data());
  });
  for (std::uint32_t chunk = 0; chunk < layout.chunks; ++chunk)
    index.word_start[chunk] = chunks[chunk].words.size();
  counts_to_starts(index.word_start);
  HostArray<std::uint16_t> words(index.word_start.back());
  for_each_index(layout.chunks, [&](std::uint32_t chunk) {
    std::copy(chunks[chunk].words.begin(), chunks[chunk].words.end(),
              &words[index.word_start[chunk]]);
  });
  // Step 6, stream.
  return EncodedClusters::seal(std::move(index), words);
}

}  // namespace driftlock::reference
