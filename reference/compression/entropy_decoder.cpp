// The entropy decoder, a task per group of chunks.

#include <driftlock/core/entropy/chunk_model.hpp>
#include <driftlock/reference/parallel.hpp>
#include <driftlock/reference/stages.hpp>

#include <utility>

namespace driftlock::reference {
namespace {

using namespace entropy;

constexpr std::size_t kChunksPerBatch = 16;

/// The starts of the likeliest run of a table's symbols, in one cache line. The whole tables would
/// not fit the second-level cache.
struct alignas(64) Window {
  static constexpr std::uint32_t kStarts = 32;
  using Starts = std::int16_t __attribute__((vector_size(16), may_alias));

  /// How many starts are at or below `slot`.
  [[nodiscard]] DRIFTLOCK_FORMULA std::uint32_t count_up_to(std::uint32_t slot) const {
    const auto* const parts = reinterpret_cast<const Starts*>(start.data());
    const Starts limit = Starts{} + static_cast<std::int16_t>(slot + 1);
    const Starts counts =
        -((parts[0] < limit) + (parts[1] < limit)) - ((parts[2] < limit) + (parts[3] < limit));
    const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(counts);
    return (halves[0] + halves[1]) * 0x0001000100010001 >> 48;
  }

  std::array<std::int16_t, kStarts> start;
};

struct Windows {
  explicit Windows(const Tables& tables) : window(kTables), first_symbol(kTables, 0) {
    for (std::uint32_t table = 0; table < kTables; ++table) {
      const Range* const range = &tables.range[std::size_t{table} * kSymbols];
      const auto slots_from = [range](std::uint32_t first) {
        return range[first + Window::kStarts - 1].start - range[first].start;
      };
      std::uint8_t& best = first_symbol[table];
      for (std::uint32_t first = 1; first + Window::kStarts <= kSymbols; ++first) {
        if (slots_from(first) > slots_from(best)) best = first;
      }
      for (std::uint32_t i = 0; i < Window::kStarts; ++i)
        window[table].start[i] = static_cast<std::int16_t>(range[best + i].start);
    }
  }

  HostArray<Window> window;
  HostArray<std::uint8_t> first_symbol;
};

/// It never reads outside its chunk, whatever that holds.
class Decoder {
 public:
  static constexpr bool kDecodes = true;

  Decoder(const Tables& tables, const Windows& windows, ConstSpan<std::uint16_t> words)
      : tables_(tables),
        windows_(windows.window.data()),
        first_symbol_(windows.first_symbol.data()),
        words_(words.data()),
        last_(static_cast<std::int64_t>(words.size()) - 1),
        back_(last_ - kStateWords),
        state_(std::uint32_t{words[last_]} << 16 | words[last_ - 1]),
        other_(std::uint32_t{words[last_ - 2]} << 16 | words[last_ - 3]) {}

  DRIFTLOCK_FORMULA std::uint32_t symbol(Field /*field*/, std::uint32_t table,
                                         std::uint32_t /*given*/) {
    std::uint32_t state = state_;
    const std::uint32_t slot = state % (1U << kFrequencyBits);
    const Window& window = windows_[table];
    const std::uint32_t inside = window.count_up_to(slot) - 1;
    std::uint32_t symbol = first_symbol_[table] + inside;
    if (inside < Window::kStarts - 1) [[likely]] {
      const std::uint32_t start = window.start[inside];
      state = (window.start[inside + 1] - start) * (state >> kFrequencyBits) + slot - start;
    } else {
      const Range* const ranges = &tables_.range[std::size_t{table} * kSymbols];
      symbol = tables_.first_symbol[table * kSymbols + slot / kSlotsPerEntry];
      while (slot - ranges[symbol].start >= ranges[symbol].frequency) ++symbol;
      state = ranges[symbol].frequency * (state >> kFrequencyBits) + slot - ranges[symbol].start;
    }
    const std::uint32_t low = state < kLowestState ? 1 : 0;
    state_ = std::exchange(
        other_, state << 16 * low | (words_[std::max<std::int64_t>(back_, 0)] & (0 - low)));
    back_ -= low;
    return symbol;
  }
  DRIFTLOCK_FORMULA std::uint32_t bits(Field /*field*/, std::uint32_t count,
                                       std::uint32_t /*given*/) {
    const std::uint16_t* const pair = words_ + std::min(bits_read_ / 16, last_ - 1);
    const std::uint32_t value = (pair[0] | std::uint32_t{pair[1]} << 16) >> (bits_read_ & 15);
    bits_read_ += count;
    return value & ((1U << count) - 1);
  }

  [[nodiscard]] bool has_ended_well() const {
    return (bits_read_ + 15) / 16 == back_ + 1 && state_ == kLowestState && other_ == kLowestState;
  }

 private:
  const Tables& tables_;
  const Window* windows_;
  const std::uint8_t* first_symbol_;
  const std::uint16_t* words_;
  std::int64_t last_, back_, bits_read_ = 0;
  std::uint32_t state_, other_;
};

}  // namespace

CompressedClusters decode(const EncodedClusters& encoded) {
  const EncodedIndex& index = encoded.index();
  const ChunkLayout layout(index.columns);
  HostArray<std::byte> bytes(index.columns.total_bytes);
  const CompressedWriter columns = columns_at(bytes.data(), index.columns);
  const Windows windows(index.tables);
  std::vector<std::uint8_t> is_sound(layout.chunks);
  for_each_batch(layout.chunks, kChunksPerBatch, [&](std::size_t first, std::size_t last) {
    const auto words_of = [&](std::size_t chunk) {
      return encoded.words().slice(index.word_start[chunk], index.word_start[chunk + 1]);
    };
    // Two chunks at a time, as each symbol waits for the one before. An odd one is done twice.
    for (std::size_t chunk = first; chunk < last; chunk += 2) {
      const std::size_t second = std::min(chunk + 1, last - 1);
      Decoder decoder_a(index.tables, windows, words_of(chunk));
      Decoder decoder_b(index.tables, windows, words_of(second));
      ChunkModel a(decoder_a, columns, layout, chunk, index.cluster_start);
      ChunkModel b(decoder_b, columns, layout, second, index.cluster_start);
      bool more_in_a = a.advance();
      bool more_in_b = b.advance();
      for (; more_in_a && more_in_b; more_in_a = a.advance(), more_in_b = b.advance())
        code_clusters(a, b);
      for (; more_in_a; more_in_a = a.advance()) code_clusters(a);
      for (; more_in_b; more_in_b = b.advance()) code_clusters(b);
      is_sound[chunk] = a.is_sound() && decoder_a.has_ended_well() ? 1 : 0;
      is_sound[second] = b.is_sound() && decoder_b.has_ended_well() ? 1 : 0;
    }
  });
  const auto bad = std::find(is_sound.begin(), is_sound.end(), 0);
  if (bad != is_sound.end()) refuse_chunk(bad - is_sound.begin());
  return CompressedClusters::seal(index.columns, std::move(bytes));
}

}  // namespace driftlock::reference
