#pragma once

// Step 3 of docs/raw-pages.md, which has the layout of each kind of block. One thread walks along
// the blocks of one raw page. It reads no sample, but tells where the samples are.

#include <driftlock/gpu/runtime/launch.hpp>
#include "gpu/kernels/stages.hpp"

namespace driftlock::gpu {

/// The bits of a sample in a version of the format.
__device__ inline std::uint32_t sample_bits(std::uint32_t version) {
  return version == 1 ? 10 : 12;
}

struct PagesView {
  ConstSpan<std::uint8_t> bytes;
  ConstSpan<PageEntry> entries;
  ConstSpan<StreamLayout> layouts;
  std::uint32_t version;
};

/// Turns an offset in a raw page into an index among the bytes of all raw pages. An offset beyond
/// the end of its blocks leads into the next raw page, where a cut block goes on.
class PagePlace {
 public:
  __device__ PagePlace(ConstSpan<PageEntry> entries, std::uint32_t entry)
      : slot_(entries[entry].slot),
        next_slot_(entries[entry + entries[entry].continues].slot),
        end_(entries[entry].end) {}

  __device__ std::size_t operator[](std::uint32_t offset) const {
    if (offset < end_) return std::size_t{slot_} * kPageBytes + offset;
    return std::size_t{next_slot_} * kPageBytes + kTransportHeaderBytes + (offset - end_);
  }

 private:
  std::uint32_t slot_, next_slot_, end_;
};

/// Reads single bytes for one thread. It fetches 16 at once, as one instruction can, and keeps them
/// for the next reads.
class ByteWindow {
 public:
  __device__ explicit ByteWindow(ConstSpan<std::uint8_t> bytes)
      : pieces_(reinterpret_cast<const Piece*>(bytes.data())) {}

  __device__ std::uint8_t operator[](std::size_t index) {
    if (index / sizeof(Piece) != held_) {
      held_ = index / sizeof(Piece);
      piece_ = pieces_[held_];
    }
    return static_cast<std::uint8_t>(piece_ >> 8 * (index % sizeof(Piece)));
  }

 private:
  using Piece = __uint128_t;

  const Piece* pieces_;
  std::size_t held_ = ~std::size_t{0};
  Piece piece_ = 0;
};

/// Samples that follow one another in a raw page: a run of pads, or up to eight channels of a card.
struct SampleGroup {
  std::uint32_t first_sample;  ///< Its first sample's index among those of the raw page.
  std::uint32_t time_bin;
  std::uint16_t values;  ///< The offset in the raw page of the packed string that has its values.
  std::uint16_t rank;    ///< Its first sample's index in that string.
  std::uint16_t first;   ///< Its first pad, or the `channel_index` of the mask's lowest bit.
  std::uint8_t row;      ///< Only a run has one.
  std::uint8_t mask;     ///< The channels that have a sample, or 0 for a run.
};

/// Step 3, blocks. `run` calls `visit(group)` for each SampleGroup of a raw page, and stops at the
/// first fault.
template <class Visit>
class PageWalk {
 public:
  __device__ PageWalk(const PagesView& pages, ConstSpan<RowGeometry> geometry, std::uint32_t entry,
                      PageClock clock, Visit visit)
      : pages_(pages),
        geometry_(geometry),
        entry_(entry),
        page_(pages.entries[entry]),
        place_(pages.entries, entry),
        window_(pages.bytes),
        layout_(pages.layouts[page_.stream % kStreamsPerSector]),
        clock_(clock),
        visit_(visit),
        at_(page_.begin),
        limit_(page_.end) {}

  __device__ PageFault run() {
    if (page_.orbit < clock_.first_orbit) return PageFault::kEarlyOrbit;
    for (std::uint32_t block = 0; block < page_.blocks; ++block) {
      const bool is_cut = page_.continues != 0 && block + 1 == page_.blocks;
      if (is_cut) limit_ += pages_.entries[entry_ + 1].begin - kTransportHeaderBytes;
      const PageFault fault = pages_.version == 4   ? dense_block()
                              : pages_.version == 3 ? card_block()
                                                    : time_block(block);
      if (is_cut && fault == PageFault::kOverrun) return PageFault::kContinuation;
      if (fault != PageFault::kNone) return fault;
      if (is_cut && at_ < limit_ && pages_.entries[entry_ + 1].blocks > 0)
        return PageFault::kContinuation;
    }
    return samples_ == page_.samples ? PageFault::kNone : PageFault::kSampleCount;
  }

 private:
  // These numbers are part of the format.
  static constexpr std::uint32_t kGroupsPerCard = kChannelsPerCard / 8;  ///< A byte masks a group.
  // The fields of a card's first byte in version 4.
  static constexpr std::uint32_t kCardNumber = 0x1F;
  static constexpr std::uint32_t kHasAllGroups = 0x20;
  static constexpr std::uint32_t kHasLastGroups = 0xC0;  ///< The bits of groups 8 and 9.

  /// Whether fewer than `bytes` are left. `lacks(0)` tells whether the walk has passed the end.
  __device__ bool lacks(std::uint32_t bytes) const { return at_ + bytes > limit_; }
  __device__ std::uint32_t byte(std::uint32_t offset) { return window_[place_[offset]]; }
  __device__ std::uint32_t word(std::uint32_t offset) {
    const std::uint32_t low = byte(offset);
    return low | byte(offset + 1) << 8;
  }

  /// Sets the time bin from a crossing that is counted from the raw page's start. It returns false
  /// if that bin is too late.
  __device__ bool set_time(std::uint32_t crossing) {
    const std::uint64_t since_start =
        std::uint64_t{page_.orbit - clock_.first_orbit} * kCrossingsPerOrbit + page_.start +
        crossing;
    time_bin_ = static_cast<std::uint32_t>(since_start / kCrossingsPerBin);
    return since_start < (clock_.last_bin + std::uint64_t{1}) * kCrossingsPerBin;
  }

  __device__ void emit(std::uint32_t values, std::uint32_t rank, std::uint32_t first,
                       std::uint32_t row, std::uint32_t mask, std::uint32_t samples) {
    if (samples == 0) return;
    visit_(SampleGroup{samples_, time_bin_, static_cast<std::uint16_t>(values),
                       static_cast<std::uint16_t>(rank), static_cast<std::uint16_t>(first),
                       static_cast<std::uint8_t>(row), static_cast<std::uint8_t>(mask)});
    samples_ += samples;
  }

  /// A block of version 1 or 2. It starts with a mask of 15 rows, whose top bit is the half.
  __device__ PageFault time_block(std::uint32_t block) {
    at_ = round_up(at_, 2U);
    if (lacks(2)) return PageFault::kOverrun;
    const std::uint32_t rows = word(at_) & 0x7FFF;
    const std::uint32_t half = byte(at_ + 1) >> 7;
    std::uint32_t offsets = at_;
    at_ += 2;
    if (rows == 0) return PageFault::kNone;
    if (half != page_.stream % 2) return PageFault::kWrongHalf;
    if (rows >= 1U << layout_.rows) return PageFault::kRowBeyond;
    if (!set_time(kCrossingsPerBin * block)) return PageFault::kLateBin;
    at_ += 2 * (__popc(rows) - 1);
    if (lacks(0)) return PageFault::kOverrun;
    for (std::uint32_t left = rows; left != 0; left &= left - 1, offsets += 2) {
      if (left != rows && word(offsets) != at_) return PageFault::kRowOffset;
      // The number of zeros below the lowest set bit is the next row's number in the stream.
      const PageFault fault = row_record(layout_.first_row + __popc(~left & (left - 1)));
      if (fault != PageFault::kNone) return fault;
    }
    return PageFault::kNone;
  }

  /// Each run is its first pad, and the row's number of samples up to the run's end.
  __device__ PageFault row_record(std::uint32_t row) {
    if (lacks(1)) return PageFault::kOverrun;
    const std::uint32_t runs = byte(at_++);
    if (runs == 0) return PageFault::kRuns;
    if (lacks(2 * runs)) return PageFault::kOverrun;
    const std::uint32_t values = at_ + 2 * runs;
    std::uint32_t rank = 0;
    for (std::uint32_t end_pad = 0; at_ < values; at_ += 2) {
      const std::uint32_t pad = byte(at_);
      const std::uint32_t end_rank = byte(at_ + 1);
      if (end_rank <= rank || pad < end_pad) return PageFault::kRuns;
      end_pad = pad + end_rank - rank;
      if (end_pad > geometry_[row].pads) return PageFault::kRuns;
      emit(values, rank, pad, row, 0, end_rank - rank);
      rank = end_rank;
    }
    at_ += round_up(rank * sample_bits(pages_.version), 8U) / 8;
    return lacks(0) ? PageFault::kOverrun : PageFault::kNone;
  }

  __device__ PageFault judge_card(std::uint32_t card) const {
    if (card - layout_.first_card < layout_.cards) return PageFault::kNone;
    return card < layout_.cards_of_region ? PageFault::kWrongHalf : PageFault::kCardBeyond;
  }

  /// Emits those of a card's groups that have a bit in `present`. Their masks start at the offset
  /// `masks`. It returns the rank of the sample after them.
  __device__ std::uint32_t emit_card(std::uint32_t card, std::uint32_t present, std::uint32_t masks,
                                     std::uint32_t values, std::uint32_t rank) {
    for (std::uint32_t group = 0; group < kGroupsPerCard; ++group) {
      if ((present >> group & 1) == 0) continue;
      const std::uint32_t mask = byte(masks++);
      emit(values, rank, channel_index(page_.stream / 2 % kRegions, card, 8 * group), 0, mask,
           __popc(mask));
      rank += __popc(mask);
    }
    return rank;
  }

  /// A block of version 3.
  __device__ PageFault card_block() {
    constexpr std::uint32_t kWordBytes = 16;  // The header is one word, and the samples fill more.
    constexpr std::uint32_t kSamplesPerWord = 10;
    constexpr std::uint32_t kCrossingBits = 12;  // The number of words lies above them.
    constexpr std::uint32_t kCardByte = 13;
    constexpr std::uint32_t kMarkerByte = 15;
    constexpr std::uint32_t kMarkerValue = 0xFC;
    if (lacks(kWordBytes)) return PageFault::kOverrun;
    if (byte(at_ + kMarkerByte) != kMarkerValue) return PageFault::kMarker;
    const std::uint32_t card = byte(at_ + kCardByte);
    if (judge_card(card) != PageFault::kNone) return judge_card(card);
    std::uint32_t samples = 0;
    for (std::uint32_t i = 0; i < kGroupsPerCard; i += 2) samples += __popc(word(at_ + i));
    const std::uint32_t timing = word(at_ + kGroupsPerCard);
    const std::uint32_t words = timing >> kCrossingBits;
    if (kSamplesPerWord * words != round_up(samples, kSamplesPerWord))
      return PageFault::kBlockLength;
    if (!set_time(timing % (1U << kCrossingBits))) return PageFault::kLateBin;
    emit_card(card, ~0U, at_, at_ + kWordBytes, 0);
    at_ += kWordBytes + kWordBytes * words;
    return lacks(0) ? PageFault::kOverrun : PageFault::kNone;
  }

  /// Moves past a card's first one or two bytes, and returns a bit for each group that is present.
  __device__ std::uint32_t take_presence() {
    const std::uint32_t lead = byte(at_++);
    return (lead & kHasAllGroups) != 0 ? (1U << kGroupsPerCard) - 1
                                       : (lead & kHasLastGroups) << 2 | byte(at_++);
  }

  /// A block of version 4. Its values lie behind the masks of all its cards, so a first pass finds
  /// where they start, and a second emits the groups.
  __device__ PageFault dense_block() {
    constexpr std::uint32_t kCardCountBits = 4;  // The crossing lies above them.
    if (lacks(2)) return PageFault::kOverrun;
    const std::uint32_t cards = byte(at_) % (1U << kCardCountBits);
    if (!set_time(word(at_) >> kCardCountBits)) return PageFault::kLateBin;
    const std::uint32_t first_card = at_ += 2;
    for (std::uint32_t i = 0; i < cards; ++i) {
      if (lacks(1)) return PageFault::kOverrun;
      const PageFault fault = judge_card(byte(at_) & kCardNumber);
      if (fault != PageFault::kNone) return fault;
      if ((byte(at_) & kHasAllGroups) == 0 && lacks(2)) return PageFault::kOverrun;
      const std::uint32_t present = take_presence();
      at_ += __popc(present);
      if (lacks(0)) return PageFault::kOverrun;
    }
    const std::uint32_t values = at_;
    std::uint32_t rank = 0;
    for (at_ = first_card; at_ < values;) {
      const std::uint32_t card = byte(at_) & kCardNumber;
      const std::uint32_t present = take_presence();
      rank = emit_card(card, present, at_, values, rank);
      at_ += __popc(present);
    }
    at_ += (3 * rank + 1) / 2;  // Two samples take three bytes.
    return lacks(0) ? PageFault::kOverrun : PageFault::kNone;
  }

  const PagesView& pages_;
  ConstSpan<RowGeometry> geometry_;
  std::uint32_t entry_;
  PageEntry page_;
  PagePlace place_;
  ByteWindow window_;
  StreamLayout layout_;
  PageClock clock_;
  Visit visit_;
  std::uint32_t at_, limit_;
  std::uint32_t time_bin_ = 0, samples_ = 0;
};

}  // namespace driftlock::gpu
