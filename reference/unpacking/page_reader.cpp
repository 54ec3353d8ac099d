#include <driftlock/reference/unpacking/page_reader.hpp>

#include <bitset>

namespace driftlock::reference {
namespace {

using enum PageFault;

void require(bool condition, PageFault fault) {
  if (!condition) throw PageFault{fault};
}

/// Sample i of a little-endian string of bits.
std::uint16_t packed(const std::uint8_t* bytes, std::uint32_t i, std::uint32_t width) {
  const std::uint8_t* first = bytes + i * width / 8;
  return (first[0] | first[1] << 8) >> i * width % 8 & ((1U << width) - 1);
}

using Channels = std::bitset<kChannelsPerCard>;

/// Reads a page from front to back. Its faults are thrown.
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
  [[nodiscard]] const std::uint8_t* bytes_of(const PageEntry& page) const {
    return reinterpret_cast<const std::uint8_t*>(
        &pages_.bytes()[std::size_t{page.slot} * kPageBytes]);
  }
  const std::uint8_t* take(std::uint32_t count) {
    require(position_ + count <= end_,
            position_ + count > page_.end && !joined_.empty() ? kContinuation : kOverrun);
    return bytes_ + std::exchange(position_, position_ + count);
  }
  std::uint32_t take_word() { return packed(take(2), 0, 16); }

  [[nodiscard]] std::uint32_t bin_at(std::uint32_t crossing) const {
    const std::uint64_t orbits = page_.orbit - clock_.first_orbit;
    const std::uint64_t bin =
        (orbits * kCrossingsPerOrbit + page_.start + crossing) / kCrossingsPerBin;
    require(bin <= clock_.last_bin, kLateBin);
    return bin;
  }

  void read_time_block(std::uint32_t block) {
    position_ += position_ % 2;
    const std::uint32_t mask = take_word();
    const std::bitset<15> rows(mask);
    if (rows.none()) return;
    require(mask >> 15 == page_.stream % 2, kWrongHalf);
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
    fill_values(first, pages_.version() == 1 ? 10 : 12);
  }

  /// The samples from `first` on are next in the page, as one string of bits.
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

  void read_card_block() {
    const std::uint8_t* header = take(16);
    require(header[15] == 0xFC, kMarker);
    check_card(header[13]);
    Channels channels;
    for (std::size_t byte = 0; byte < 10; ++byte) channels |= Channels(header[byte]) << 8 * byte;
    const std::uint32_t words = header[11] >> 4;
    require(words == (channels.count() + 9) / 10, kBlockLength);
    const std::size_t first = samples_.size();
    add_channels(header[13], channels, bin_at(packed(header + 10, 0, 12)));
    const std::uint8_t* values = take(16 * words);
    for (std::size_t i = 0; first + i < samples_.size(); ++i)
      samples_[first + i].value = packed(values + i / 5 * 8, i % 5, 12);
  }

  void read_dense_block() {
    const std::uint32_t header = take_word();
    const std::uint32_t bin = bin_at(header >> 4);
    const std::size_t first = samples_.size();
    for (std::uint32_t cards = header & 15; cards > 0; --cards) {
      const std::uint32_t lead = *take(1);
      check_card(lead & 31);
      const std::bitset<10> groups((lead & 32) != 0 ? 0x3FF : (lead >> 6 << 8) | *take(1));
      Channels channels;
      for (std::size_t group = 0; group < groups.size(); ++group) {
        if (groups[group]) channels |= Channels(*take(1)) << 8 * group;
      }
      add_channels(lead & 31, channels, bin);
    }
    fill_values(first, 12);
  }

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
  std::vector<std::uint8_t> joined_;  // A cut block's page, and its rest.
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
