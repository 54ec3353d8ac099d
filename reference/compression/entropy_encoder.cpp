// The entropy encoder, a task per group of chunks. A chunk's raw bits run from its first word on,
// and its rANS words from its last word back, so neither needs a size.

#include <driftlock/reference/compression/entropy_lanes.hpp>
#include <driftlock/reference/parallel.hpp>
#include <driftlock/reference/stages.hpp>

#include <tbb/enumerable_thread_specific.h>

#include <numeric>
#include <utility>

namespace driftlock::reference {
namespace {

using namespace entropy;

/// No cluster, with its chain's own numbers, gives more symbols or raw words.
constexpr std::size_t kMostPerCluster = 12;
/// Notes take twice the memory of the columns, so those of any further clusters are made twice.
constexpr std::uint32_t kMostKeptClusters = 1 << 24;

/// A chunk's symbols, each as its place in the tables, and its raw bits.
struct Noted {
  std::uint32_t* symbols;
  std::uint32_t* symbols_end;
  std::vector<std::uint16_t> words;
};

/// rANS codes backwards, and needs all counts first. So one pass only notes the symbols.
struct Notary {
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

using Cursor = ChunkCursor<Notary, CompressedReader>;

/// First each lane finds its cluster's symbols, and leaves room for them. Then the tables of all
/// lanes are worked out together.
void note_in_step(std::vector<Cursor>& cursors, bool rich) {
  using Numbers = LaneNumbers<1>;
  LanePlaces<1> places(cursors);
  Contexts<Group> contexts(rich, places.in_chain.group(0));
  ClusterSymbols<Numbers> s{};
  std::array<std::uint32_t*, kGroupLanes> flags_note{}, other_notes{};
  while (places.active_lanes != 0) {
    places.for_each_active([&](std::size_t lane) {
      Cursor& cursor = cursors[lane];
      if (!places.advance(lane, cursor)) return;
      const Symbols own = cursor.symbols();
      flags_note[lane] = cursor.coder().next_symbol++;
      cursor.code_step(own.flags);
      other_notes[lane] = cursor.coder().next_symbol;
      cursor.coder().next_symbol += cursor.has_position() ? 6 : 4;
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
    using Notes = std::uint32_t __attribute__((vector_size(4 * kGroupLanes)));
    std::array<std::array<std::uint32_t, kGroupLanes>, 7> notes;
    const auto note = [&notes](std::size_t i, Group table, Group symbol) {
      const Notes places_in_tables =
          __builtin_convertvector(table, Notes) * kSymbols + __builtin_convertvector(symbol, Notes);
      std::memcpy(notes[i].data(), &places_in_tables, sizeof places_in_tables);
    };
    note(0, contexts.of_flags(), known.flags);
    note(1, contexts.of_total(), known.total);
    note(2, contexts.of_pad_width(known), known.pad_width);
    note(3, contexts.of_time_width(known), known.time_width);
    note(4, contexts.of_peak(known), known.peak);
    note(5, contexts.of_pad(known), known.pad);
    note(6, contexts.of_time(known, places.unattached_table.group(0)), known.time);
    contexts.learn(known);
    // Without a position, the last two are not counted, and the next cluster's take their place.
    places.for_each_active([&](std::size_t lane) {
      *flags_note[lane] = notes[0][lane];
      for (std::size_t i = 1; i < notes.size(); ++i) other_notes[lane][i - 1] = notes[i][lane];
    });
  }
}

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
  /// Keeps a copy, in large blocks: fresh small pages would cost as much as the coding.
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
using NotesByThread = tbb::enumerable_thread_specific<Notes>;

/// Fills a group's `chunks`, whose symbols last until the thread notes another.
void note_group(const CompressedReader& columns, const ChunkLayout& layout,
                ConstSpan<std::uint32_t> cluster_start, std::size_t first, Notes& notes,
                Span<Noted> chunks) {
  std::vector<Cursor> cursors;
  cursors.reserve(chunks.size());
  for (std::size_t chunk = first, i = 0; i < chunks.size(); ++chunk, ++i) {
    const std::size_t room = kMostPerCluster * (cluster_start[chunk + 1] - cluster_start[chunk]) +
                             std::size_t{2} * layout.rows_per_chunk + 2;
    notes.symbols[i].resize(room);
    notes.raw[i].resize(room);
    cursors.emplace_back(Notary{notes.symbols[i].data(), notes.raw[i].data()}, columns, layout,
                         chunk, cluster_start);
  }
  note_in_step(cursors, layout.rich);
  for (std::size_t i = 0; i < cursors.size(); ++i) {
    Notary& notary = cursors[i].coder();
    notary.finish_bits();
    chunks[i] = {
        notes.symbols[i].data(), notary.next_symbol, {notes.raw[i].data(), notary.next_word}};
  }
}

Tables tables_of(const NotesByThread& by_thread) {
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
  const auto note = [&](std::size_t first, std::size_t last) {
    const Span<Noted> group = Span<Noted>(chunks).slice(first, last);
    note_group(columns, layout, index.cluster_start, first, notes.local(), group);
    return group;
  };
  const auto is_kept = [&](std::size_t last) {
    return index.cluster_start[last] <= kMostKeptClusters;
  };

  for_each_batch(layout.chunks, kGroupLanes, [&](std::size_t first, std::size_t last) {
    Notes& own = notes.local();
    for (Noted& chunk : note(first, last)) {
      for (const std::uint32_t* symbol = chunk.symbols; symbol != chunk.symbols_end; ++symbol)
        ++own.counts[*symbol];
      if (!is_kept(last)) continue;
      chunk.symbols = own.keep(chunk.symbols, chunk.symbols_end);
      chunk.symbols_end = own.next;
    }
  });
  index.tables = tables_of(notes);
  for_each_batch(layout.chunks, kGroupLanes, [&](std::size_t first, std::size_t last) {
    code_backwards(is_kept(last) ? Span<Noted>(chunks).slice(first, last) : note(first, last),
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
  return EncodedClusters::seal(std::move(index), words);
}

}  // namespace driftlock::reference
