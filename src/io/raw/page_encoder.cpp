// Version 2 of the raw pages. They are divided and stamped as O2 does it, so the bytes are the
// same.

#include "src/io/raw/page_file.hpp"

#include <driftlock/core/detectors/alice.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace driftlock::io {
namespace {

constexpr std::uint32_t kSampleBits = 12;
constexpr float kLargestSample = (1 << kSampleBits) - 1;
constexpr std::uint32_t kMostBinsPerPage = 255;

constexpr std::uint32_t orbit_of(std::uint32_t time_bin) {
  return time_bin * kCrossingsPerBin / kCrossingsPerOrbit;
}

/// A row's record in one time block.
struct Record {
  std::uint32_t row;  ///< Within the half.
  std::vector<std::uint8_t> runs;
  std::vector<std::uint16_t> samples;

  [[nodiscard]] std::uint32_t bits() const {
    return 8 * (1 + runs.size()) + kSampleBits * samples.size();
  }
};

/// Takes a sector's runs in order of stream, time, row and pad.
class PageWriter {
 public:
  explicit PageWriter(std::uint32_t sector) : sector_(sector) {}

  void add_run(std::uint32_t stream, std::uint32_t time_bin, std::uint32_t row, std::uint32_t pad,
               ConstSpan<std::uint16_t> samples) {
    while (!samples.empty()) {
      std::uint32_t fitting = room_for(stream, time_bin, row);
      if (fitting == 0) {
        open_page(stream, time_bin);
        fitting = room_for(stream, time_bin, row);
      }
      fitting = std::min<std::uint32_t>(fitting, samples.size());
      while (first_bin_ + blocks_ < time_bin) close_block();
      if (block_.empty() || block_.back().row != row) block_.push_back({row});
      Record& record = block_.back();
      record.samples.insert(record.samples.end(), samples.begin(), samples.begin() + fitting);
      record.runs.insert(record.runs.end(), {static_cast<std::uint8_t>(pad),
                                             static_cast<std::uint8_t>(record.samples.size())});
      page_samples_ += fitting;
      pad += fitting;
      samples = samples.slice(fitting, samples.size());
    }
  }

  /// Appends the pages stream by stream, though the empty ones are numbered last.
  void finish(HostArray<std::byte>& bytes) {
    close_page(false);
    for (std::uint32_t stream = 0; stream < kStreamsPerSector; ++stream) {
      if (streams_[stream].empty()) add_header(stream, 0);
      bytes.insert(bytes.end(), streams_[stream].begin(), streams_[stream].end());
    }
  }

 private:
  void put(std::uint32_t offset, std::uint32_t size, std::uint32_t value) {
    std::memcpy(page_ + offset, &value, size);
  }

  /// Where the open block ends, in bits.
  [[nodiscard]] std::uint32_t end_of_block() const {
    std::uint32_t bits = 8 * (round_up(position_, 2U) + 2 * block_.size());
    for (const Record& record : block_) bits = round_up(bits, 8U) + record.bits();
    return bits;
  }

  /// How many samples of a new run the open page takes.
  [[nodiscard]] std::uint32_t room_for(std::uint32_t stream, std::uint32_t time_bin,
                                       std::uint32_t row) const {
    if (stream != stream_ || orbit_of(time_bin) != orbit_of(first_bin_) ||
        time_bin - first_bin_ >= kMostBinsPerPage) {
      return 0;
    }
    constexpr std::uint32_t kRunBits = 16;
    constexpr std::uint32_t kRowBits =
        16 + 8;  // Its offset or the block's mask, and its run count.
    const std::uint32_t later_blocks = time_bin - first_bin_ - blocks_;
    std::uint32_t start = end_of_block() + kRunBits;
    std::uint32_t least = start;
    if (block_.empty() || later_blocks > 0) {
      const std::uint32_t empty_blocks = later_blocks - (block_.empty() ? 0 : 1);
      least = start = round_up(end_of_block(), 16U) + 16 * empty_blocks + kRowBits + kRunBits;
    } else if (block_.back().row != row) {
      least = start + kRowBits + 16;  // O2's cautious test.
      start = round_up(start, 8U) + kRowBits;
    }
    return least + kSampleBits > 8 * kPageBytes ? 0 : (8 * kPageBytes - start) / kSampleBits;
  }

  void add_header(std::uint32_t stream, std::uint32_t orbit) {
    std::vector<std::byte>& pages = streams_[stream];
    pages.resize(pages.size() + kPageBytes);
    page_ = &pages[pages.size() - kPageBytes];
    put(0, 1, 7);
    put(1, 1, kTransportHeaderBytes);
    put(2, 2, 64 * (sector_ * kStreamsPerSector + stream) + kRowLink);
    put(10, 2, kTransportHeaderBytes);
    put(12, 1, kRowLink);
    put(13, 1, packets_++);
    put(20, 4, orbit);
    put(36, 2, pages_of_orbit_++);
    put(48, 4, 2);
  }

  void open_page(std::uint32_t stream, std::uint32_t time_bin) {
    const std::uint32_t orbit = orbit_of(time_bin);
    const bool same_orbit = orbit == orbit_of(first_bin_);
    close_page(same_orbit);
    if (!same_orbit) pages_of_orbit_ = 0;
    if (streams_[stream].empty() && orbit > 0) add_header(stream, 0);
    add_header(stream, orbit);
    stream_ = stream;
    first_bin_ = time_bin;
    blocks_ = page_samples_ = 0;
    position_ = kRowPayloadStart;
  }

  void close_block() {
    position_ = round_up(position_, 2U);
    std::uint32_t mask = block_.empty() ? 0 : stream_ % 2 << 15;
    for (const Record& record : block_) mask |= 1U << record.row;
    put(position_, 2, mask);
    std::uint32_t offset = position_;
    position_ += 2 * std::max<std::size_t>(block_.size(), 1);
    for (const Record& record : block_) {
      if (&record != block_.data()) put(offset += 2, 2, position_);
      put(position_++, 1, record.runs.size() / 2);
      for (const std::uint8_t byte : record.runs) put(position_++, 1, byte);
      for (std::size_t i = 0; i < record.samples.size(); i += 2) {
        const bool is_pair = i + 1 < record.samples.size();
        put(position_, is_pair ? 3 : 2,
            record.samples[i] | (is_pair ? record.samples[i + 1] << kSampleBits : 0));
        position_ += is_pair ? 3 : 2;
      }
    }
    block_.clear();
    ++blocks_;
  }

  void close_page(bool orbit_goes_on) {
    if (stream_ == kNoIndex) return;
    close_block();
    put(10, 2, orbit_goes_on ? kPageBytes : round_up(position_, 16U));
    put(64, 1, 2);
    put(65, 1, blocks_);
    put(66, 2, sector_ * kRegions + stream_ / 2);
    put(68, 2, first_bin_ * kCrossingsPerBin % kCrossingsPerOrbit);
    put(70, 2, page_samples_);
  }

  std::uint32_t sector_;
  std::array<std::vector<std::byte>, kStreamsPerSector> streams_;
  std::uint32_t packets_ = 0, pages_of_orbit_ = 0;

  // The open page. Its closed blocks end at the position.
  std::byte* page_ = nullptr;
  std::uint32_t stream_ = kNoIndex, first_bin_ = 0, blocks_ = 0, page_samples_ = 0, position_ = 0;
  std::vector<Record> block_;
};

HostArray<std::uint16_t> samples_of(const Digits& digits, std::uint32_t sector,
                                    PagesWritten& written) {
  HostArray<std::uint16_t> samples(digits.size());
  for (std::uint32_t row = 0; row < kRows; ++row) {
    const std::uint32_t* start = &digits.row_start[std::size_t{sector} * kRows + row];
    const std::uint32_t pads = row_geometry()[row].pads;
    for (std::uint32_t i = start[0]; i < start[1]; ++i) {
      const Cell cell = digits.cell[i];
      const float charge = digits.charge_adc[i];
      if (!std::isfinite(charge) || charge < 0 || pad_of(cell) >= pads ||
          time_bin_of(cell) > kMaxLastTimeBin || (i > start[0] && cell <= digits.cell[i - 1])) {
        refuse_digit(digits, i, kMaxLastTimeBin + 1, Detector());
      }
      const float sample = std::floor(4 * charge + 0.5F);
      written.saturated += sample > kLargestSample ? 1 : 0;
      written.rounded += sample != 4 * charge && sample <= kLargestSample ? 1 : 0;
      samples[i] = static_cast<std::uint16_t>(std::min(sample, kLargestSample));
    }
  }
  return samples;
}

void add_stream(const Digits& digits, ConstSpan<std::uint16_t> samples, std::uint32_t sector,
                std::uint32_t stream, PageWriter& writer) {
  const StreamLayout& layout = stream_layouts()[stream];
  const std::uint32_t* start = &digits.row_start[std::size_t{sector} * kRows + layout.first_row];
  std::vector<std::uint32_t> next(start, start + layout.rows);
  const auto next_bin = [&](std::uint32_t row) {
    return next[row] < start[row + 1] ? time_bin_of(digits.cell[next[row]]) : kNoIndex;
  };
  for (std::uint32_t bin = 0; bin != kNoIndex;) {
    std::uint32_t following = kNoIndex;
    for (std::uint32_t row = 0; row < layout.rows; ++row) {
      while (next_bin(row) == bin) {
        const std::uint32_t first = next[row]++;
        while (next[row] < start[row + 1] &&
               digits.cell[next[row]] == digits.cell[next[row] - 1] + 1)
          ++next[row];
        writer.add_run(stream, bin, row, pad_of(digits.cell[first]),
                       samples.slice(first, next[row]));
      }
      following = std::min(following, next_bin(row));
    }
    bin = following;
  }
}

}  // namespace

void encode_pages(const Digits& digits, std::uint32_t sector, HostArray<std::byte>& bytes,
                  PagesWritten& written) {
  check_layout(digits);
  const std::size_t before = bytes.size();
  const HostArray<std::uint16_t> samples = samples_of(digits, sector, written);
  PageWriter writer(sector);
  for (std::uint32_t stream = 0; stream < kStreamsPerSector; ++stream)
    add_stream(digits, samples, sector, stream, writer);
  writer.finish(bytes);
  const std::uint32_t* start = &digits.row_start[std::size_t{sector} * kRows];
  written.digits += start[kRows] - start[0];
  written.pages += (bytes.size() - before) / kPageBytes;
}

}  // namespace driftlock::io
