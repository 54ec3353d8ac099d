#pragma once

// One thread's walk along the headers within a page. It reads no sample, but tells where they are.

#include <driftlock/gpu/kernels/stages.hpp>
#include <driftlock/gpu/runtime/launch.hpp>

namespace driftlock::gpu {

struct PagesView {
  ConstSpan<std::uint8_t> bytes;
  ConstSpan<PageEntry> entries;
  ConstSpan<StreamLayout> layouts;
  std::uint32_t version;
};

/// Where a page's bytes lie among those of all pages. Beyond its end, a page goes on in the next
/// one's payload.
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

/// One thread's reads of bytes. It fetches as many at once as an instruction can, and keeps them.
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

/// Samples that follow one another in a page: a run of pads, or up to eight channels of a card.
struct SampleGroup {
  std::uint32_t first_sample;  ///< Among those of the page.
  std::uint32_t time_bin;
  std::uint16_t values;  ///< The offset of the bytes that it shares with its neighbours.
  std::uint16_t rank;    ///< Of its first sample among those bytes.
  std::uint16_t first;   ///< Its first pad, or the `channel_index` of the mask's lowest bit.
  std::uint8_t row;      ///< Of a run.
  std::uint8_t mask;     ///< Of channels; 0 for a run.
};

/// Calls `visit(group)` for each group of the page, up to its first fault.
template <class Visit>
class PageWalk {
 public:
  __device__ PageWalk(const PagesView& pages, Geometry geometry, std::uint32_t entry,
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
  static constexpr std::uint32_t kGroupsPerCard = kChannelsPerCard / 8;

  __device__ bool lacks(std::uint32_t bytes) const { return at_ + bytes > limit_; }
  __device__ std::uint32_t byte(std::uint32_t offset) { return window_[place_[offset]]; }
  __device__ std::uint32_t word(std::uint32_t offset) {
    const std::uint32_t low = byte(offset);
    return low | byte(offset + 1) << 8;
  }

  /// False if the bin is too late.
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
      const PageFault fault = row_record(layout_.first_row + __popc(~left & (left - 1)));
      if (fault != PageFault::kNone) return fault;
    }
    return PageFault::kNone;
  }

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
    at_ += round_up(rank * (pages_.version == 1 ? 10 : 12), 8U) / 8;
    return lacks(0) ? PageFault::kOverrun : PageFault::kNone;
  }

  __device__ PageFault judge_card(std::uint32_t card) const {
    if (card - layout_.first_card < layout_.cards) return PageFault::kNone;
    return card < layout_.cards_of_region ? PageFault::kWrongHalf : PageFault::kCardBeyond;
  }

  /// For the groups of a card that are `present`, whose masks start at `masks`. Returns the next
  /// rank.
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

  __device__ PageFault card_block() {
    if (lacks(16)) return PageFault::kOverrun;
    if (byte(at_ + 15) != 0xFC) return PageFault::kMarker;
    const std::uint32_t card = byte(at_ + 13);
    if (judge_card(card) != PageFault::kNone) return judge_card(card);
    std::uint32_t samples = 0;
    for (std::uint32_t i = 0; i < kGroupsPerCard; i += 2) samples += __popc(word(at_ + i));
    const std::uint32_t timing = word(at_ + kGroupsPerCard);
    if (10 * (timing >> 12) != round_up(samples, 10U)) return PageFault::kBlockLength;
    if (!set_time(timing & 0xFFF)) return PageFault::kLateBin;
    emit_card(card, ~0U, at_, at_ + 16, 0);
    at_ += 16 + 16 * (timing >> 12);
    return lacks(0) ? PageFault::kOverrun : PageFault::kNone;
  }

  /// Moves past the one or two bytes that tell which groups of a card are present.
  __device__ std::uint32_t take_presence() {
    const std::uint32_t lead = byte(at_++);
    return (lead & 32) != 0 ? (1U << kGroupsPerCard) - 1 : (lead & 0xC0) << 2 | byte(at_++);
  }

  /// The values start behind all the masks, so those are passed twice.
  __device__ PageFault dense_block() {
    if (lacks(2)) return PageFault::kOverrun;
    const std::uint32_t cards = byte(at_) & 15;
    if (!set_time(word(at_) >> 4)) return PageFault::kLateBin;
    const std::uint32_t first_card = at_ += 2;
    for (std::uint32_t i = 0; i < cards; ++i) {
      if (lacks(1)) return PageFault::kOverrun;
      const PageFault fault = judge_card(byte(at_) & 31);
      if (fault != PageFault::kNone) return fault;
      if ((byte(at_) & 32) == 0 && lacks(2)) return PageFault::kOverrun;
      const std::uint32_t present = take_presence();
      at_ += __popc(present);
      if (lacks(0)) return PageFault::kOverrun;
    }
    const std::uint32_t values = at_;
    std::uint32_t rank = 0;
    for (at_ = first_card; at_ < values;) {
      const std::uint32_t card = byte(at_) & 31;
      const std::uint32_t present = take_presence();
      rank = emit_card(card, present, at_, values, rank);
      at_ += __popc(present);
    }
    at_ += (3 * rank + 1) / 2;
    return lacks(0) ? PageFault::kOverrun : PageFault::kNone;
  }

  const PagesView& pages_;
  Geometry geometry_;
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
