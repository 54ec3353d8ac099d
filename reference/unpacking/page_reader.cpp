// Steps 3 and 4 of docs/raw-pages.md, which has the layout of each kind of block.

#include "reference/unpacking/page_reader.hpp"

#include <driftlock/core/detectors/alice.hpp>

#include <bitset>

namespace driftlock::reference {
namespace {

using enum PageFault;

void require(bool condition, PageFault fault) {
  if (!condition) throw PageFault{fault};
}

/// Step 4, samples: number i of a little-endian string of numbers that have `width` bits each.
std::uint16_t packed(const std::uint8_t* bytes, std::uint32_t i, std::uint32_t width) {
  const std::uint8_t* first = bytes + i * width / 8;
  return (first[0] | first[1] << 8) >> i * width % 8 & ((1U << width) - 1);
}

using Channels = std::bitset<kChannelsPerCard>;

/// Reads a raw page from front to back, and throws the first PageFault that it meets.
class PageReader {
 public:
  PageReader(const Pages& pages, std::uint32_t entry, const PageClock& clock,
             std::vector<Sample>& samples)
      : pages_(pages),
        index_(entry),
        page_(pages.entries()[entry]),
        layout_(stream_layouts()[page_.stream % kStreamsPerSector]),
        clock_(clock),
        samples_(samples),
        bytes_(bytes_of(page_)),
        position_(page_.begin),
        end_(page_.end) {}

  /// Step 3, blocks.
  void read() {
    require(page_.orbit >= clock_.first_orbit, kEarlyOrbit);
    const std::size_t before = samples_.size();
    for (std::uint32_t block = 0; block < page_.blocks; ++block) {
      if (page_.continues != 0 && block + 1 == page_.blocks) {
        read_cut_block();
      } else if (pages_.version() == 4) {
        read_dense_block();
      } else if (pages_.version() == 3) {
        read_card_block();
      } else {
        read_time_block(block);
      }
    }
    require(samples_.size() - before == page_.samples, kSampleCount);
  }

 private:
  // These numbers are part of the format.
  static constexpr std::uint32_t kVersion1SampleBits = 10;
  static constexpr std::uint32_t kLaterSampleBits = 12;
  static constexpr std::uint32_t kRowMaskBits = 15;  ///< The bit above them is the half.
  static constexpr std::uint32_t kCrossingBits = 12;
  static constexpr std::uint32_t kGroupsPerCard = kChannelsPerCard / 8;  ///< A byte masks a group.

  [[nodiscard]] const std::uint8_t* bytes_of(const PageEntry& page) const {
    return reinterpret_cast<const std::uint8_t*>(
        &pages_.bytes()[std::size_t{page.slot} * kPageBytes]);
  }
  /// Returns the next `count` bytes, and moves past them.
  const std::uint8_t* take(std::uint32_t count) {
    require(position_ + count <= end_,
            position_ + count > page_.end && !joined_.empty() ? kContinuation : kOverrun);
    return bytes_ + std::exchange(position_, position_ + count);
  }
  std::uint32_t take_word() { return packed(take(2), 0, 16); }

  /// The time bin of a bunch crossing that is counted from the raw page's start.
  [[nodiscard]] std::uint32_t bin_at(std::uint32_t crossing) const {
    const std::uint64_t orbits = page_.orbit - clock_.first_orbit;
    const std::uint64_t bin =
        (orbits * kCrossingsPerOrbit + page_.start + crossing) / kCrossingsPerBin;
    require(bin <= clock_.last_bin, kLateBin);
    return bin;
  }

  /// A block of version 1 or 2.
  void read_time_block(std::uint32_t block) {
    position_ += position_ % 2;
    const std::uint32_t mask = take_word();
    const std::bitset<kRowMaskBits> rows(mask);
    if (rows.none()) return;
    require(mask >> kRowMaskBits == page_.stream % 2, kWrongHalf);
    require((rows >> layout_.rows).none(), kRowBeyond);
    const std::uint32_t bin = bin_at(block * kCrossingsPerBin);
    const std::uint8_t* offsets = take(2 * (rows.count() - 1));
    for (std::uint32_t row = 0, read = 0; row < layout_.rows; ++row) {
      if (!rows[row]) continue;
      require(read == 0 || packed(offsets, read - 1, 16) == position_, kRowOffset);
      read_row(layout_.first_row + row, bin);
      ++read;
    }
  }

  /// A row record. Each run is its first pad, and the row's number of samples up to the run's end.
  void read_row(std::uint8_t row, std::uint32_t bin) {
    const std::uint32_t run_count = *take(1);
    require(run_count > 0, kRuns);
    const std::uint8_t* run = take(2 * run_count);
    const std::size_t first = samples_.size();
    std::uint32_t count = 0;
    for (std::uint32_t i = 0, free_pad = 0; i < run_count; ++i, run += 2) {
      require(run[0] >= free_pad && run[1] > count, kRuns);
      for (free_pad = run[0]; count < run[1]; ++count)
        samples_.push_back({make_cell(bin, free_pad++), index_, 0, row});
      require(free_pad <= geometry_[row].pads, kRuns);
    }
    fill_values(first, pages_.version() == 1 ? kVersion1SampleBits : kLaterSampleBits);
  }

  /// Reads the values of the samples from `first` on, which come next as one string of bits.
  void fill_values(std::size_t first, std::uint32_t width) {
    const std::uint32_t count = samples_.size() - first;
    const std::uint8_t* values = take((count * width + 7) / 8);
    for (std::uint32_t i = 0; i < count; ++i) samples_[first + i].value = packed(values, i, width);
  }

  void check_card(std::uint32_t card) const {
    require(card < layout_.cards_of_region, kCardBeyond);
    require(card >= layout_.first_card && card < layout_.first_card + layout_.cards, kWrongHalf);
  }

  void add_channels(std::uint32_t card, const Channels& channels, std::uint32_t bin) {
    const PadAddress* pads = &pad_map()[channel_index(page_.stream / 2 % kRegions, card, 0)];
    for (std::uint32_t channel = 0; channel < kChannelsPerCard; ++channel) {
      if (!channels[channel]) continue;
      samples_.push_back({make_cell(bin, pads[channel].pad), index_, 0, pads[channel].row});
    }
  }

  /// A block of version 3.
  void read_card_block() {
    constexpr std::uint32_t kWordBytes = 16;  // The header is one word, and the samples fill more.
    constexpr std::uint32_t kSamplesPerWord = 10;
    constexpr std::uint32_t kSamplesPerHalfWord = kSamplesPerWord / 2;
    constexpr std::size_t kTimingByte = 10;
    constexpr std::size_t kCardByte = 13;
    constexpr std::size_t kMarkerByte = 15;
    constexpr std::uint8_t kMarkerValue = 0xFC;
    const std::uint8_t* header = take(kWordBytes);
    require(header[kMarkerByte] == kMarkerValue, kMarker);
    check_card(header[kCardByte]);
    Channels channels;
    for (std::size_t byte = 0; byte < kGroupsPerCard; ++byte)
      channels |= Channels(header[byte]) << 8 * byte;
    const std::uint32_t words = packed(header + kTimingByte, 0, 16) >> kCrossingBits;
    require(words == (channels.count() + kSamplesPerWord - 1) / kSamplesPerWord, kBlockLength);
    const std::size_t first = samples_.size();
    add_channels(header[kCardByte], channels,
                 bin_at(packed(header + kTimingByte, 0, kCrossingBits)));
    const std::uint8_t* values = take(kWordBytes * words);
    for (std::size_t i = 0; first + i < samples_.size(); ++i)
      samples_[first + i].value = packed(values + i / kSamplesPerHalfWord * (kWordBytes / 2),
                                         i % kSamplesPerHalfWord, kLaterSampleBits);
  }

  /// A block of version 4.
  void read_dense_block() {
    constexpr std::uint32_t kCardCountBits = 4;  // The crossing lies above them.
    // The fields of a card's first byte.
    constexpr std::uint32_t kCardNumber = 0x1F;
    constexpr std::uint32_t kHasAllGroups = 0x20;
    constexpr std::uint32_t kLastGroupsShift = 6;  // The bits of groups 8 and 9.
    const std::uint32_t header = take_word();
    const std::uint32_t bin = bin_at(header >> kCardCountBits);
    const std::size_t first = samples_.size();
    for (std::uint32_t cards = header % (1U << kCardCountBits); cards > 0; --cards) {
      const std::uint32_t lead = *take(1);
      check_card(lead & kCardNumber);
      const std::bitset<kGroupsPerCard> groups((lead & kHasAllGroups) != 0
                                                   ? (1U << kGroupsPerCard) - 1
                                                   : (lead >> kLastGroupsShift << 8) | *take(1));
      Channels channels;
      for (std::size_t group = 0; group < groups.size(); ++group) {
        if (groups[group]) channels |= Channels(*take(1)) << 8 * group;
      }
      add_channels(lead & kCardNumber, channels, bin);
    }
    fill_values(first, kLaterSampleBits);
  }

  /// A block of version 4 that goes on in the next raw page.
  void read_cut_block() {
    const PageEntry& next = pages_.entries()[index_ + 1];
    joined_.assign(bytes_, bytes_ + end_);
    joined_.insert(joined_.end(), bytes_of(next) + kTransportHeaderBytes,
                   bytes_of(next) + next.begin);
    bytes_ = joined_.data();
    end_ = joined_.size();
    read_dense_block();
    require(position_ == end_ || next.blocks == 0, kContinuation);
  }

  const Pages& pages_;
  std::uint32_t index_;
  const PageEntry& page_;
  const StreamLayout& layout_;
  const std::array<RowGeometry, kRows>& geometry_ = row_geometry();
  const PageClock& clock_;
  std::vector<Sample>& samples_;
  const std::uint8_t* bytes_;
  std::uint32_t position_, end_;
  std::vector<std::uint8_t> joined_;  // The raw page, followed by the rest of its cut block.
};

}  // namespace

PageFault read_page(const Pages& pages, std::uint32_t entry, const PageClock& clock,
                    std::vector<Sample>& samples) {
  const std::size_t before = samples.size();
  try {
    PageReader(pages, entry, clock, samples).read();
    return kNone;
  } catch (const PageFault& fault) {
    samples.resize(before);
    return fault;
  }
}

}  // namespace driftlock::reference
