#include "src/io/o2/event_reader.hpp"

#include "src/core/digit_range.hpp"
#include "src/core/raw/page_sequence.hpp"
#include "src/io/raw/page_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace driftlock::io::o2 {
namespace {

bool is_spare(const DigitRecord& last, const DigitRecord& before) {
  return last.charge_adc == 0 && std::tie(last.time_bin, last.unit, last.row, last.pad) ==
                                     std::tie(before.time_bin, before.unit, before.row, before.pad);
}

std::string fault_of_record(const DigitRecord& record, const Digit& digit) {
  static const Detector alice;
  if (record.time_bin < 0) return fmt::format("its time bin, {}, is negative", record.time_bin);
  if (std::string fault = fault_of(digit, kMaxLastTimeBin + 1, alice); !fault.empty()) return fault;
  if (const std::uint16_t unit = unit_of(digit.sector, digit.row); unit != record.unit) {
    return fmt::format("it names read-out unit {}, but row {} belongs to unit {}", record.unit,
                       digit.row, unit);
  }
  return range_fault_of(digit.time_bin, digit.charge_adc, kMaxLastTimeBin);
}

class DumpedDigits final : public DigitSource {
 public:
  DumpedDigits(std::shared_ptr<const BinaryFile> file, std::vector<Block> blocks, std::string name)
      : file_(std::move(file)), blocks_(std::move(blocks)), name_(std::move(name)) {
    std::uint64_t total = 0;
    for (Block& block : blocks_) {
      if (block.count >= 2) {
        const auto last = file_->value_at<std::array<DigitRecord, 2>>(
            block.offset + (block.count - 2) * sizeof(DigitRecord));
        if (is_spare(last[1], last[0])) --block.count;
      }
      total += block.count;
    }
    if (total >= kNoIndex)
      throw InputError(fmt::format("{} digits exceed the limit of {}", total, kNoIndex - 1));
  }

  [[nodiscard]] std::size_t estimate(std::uint32_t sector) const override {
    return blocks_[sector].count;
  }
  [[nodiscard]] Digits sectors(std::uint32_t first, std::uint32_t end) const override {
    Digits digits;
    for (std::uint32_t sector = first; sector < end; ++sector) {
      if (blocks_[sector].count > 0)
        append_rows(digits, in_context(name_, [&] { return read_sector(sector); }));
    }
    return digits;
  }

 private:
  /// In pieces, so that what is no digit is refused before much memory is taken.
  [[nodiscard]] Digits read_sector(std::uint32_t sector) const {
    constexpr std::uint64_t kPiece = 1 << 16;
    const Block& block = blocks_[sector];
    HostArray<Digit> list;
    while (list.size() < block.count) {
      for (const DigitRecord& record :
           file_->array_at<DigitRecord>(block.offset + list.size() * sizeof(DigitRecord),
                                        std::min(kPiece, block.count - list.size()))) {
        const Digit digit{sector, record.row, record.pad,
                          static_cast<std::uint32_t>(record.time_bin), record.charge_adc};
        if (const std::string fault = fault_of_record(record, digit); !fault.empty()) {
          throw InputError(fmt::format("sector {}, digit {} (byte {}): {}", sector, list.size(),
                                       block.offset + list.size() * sizeof record, fault));
        }
        list.push_back(digit);
      }
    }
    Digits digits = sort_digits(list);
    check_digits(digits, kMaxLastTimeBin + 1, Detector());
    return digits;
  }

  std::shared_ptr<const BinaryFile> file_;
  std::vector<Block> blocks_;
  std::string name_;
};

/// Its counts must add up to `total`.
HostArray<std::uint32_t> read_trailer(const BinaryFile& file, const Section& section,
                                      std::uint32_t words, std::uint64_t total) {
  HostArray<std::uint32_t> counts = file.array_at<std::uint32_t>(section.trailer_offset, words);
  const std::uint64_t sum = std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
  if (sum == total) return counts;
  throw InputError(fmt::format("it has {} {}, but the counts at byte {} add up to {}", total,
                               section.content, section.trailer_offset, sum));
}

}  // namespace

Product<Digits> open_digit_section(std::shared_ptr<const BinaryFile> file, const Section& section,
                                   std::string name) {
  return Product<Digits>(
      std::make_shared<const DumpedDigits>(std::move(file), section.blocks, std::move(name)));
}

Clusters read_cluster_section(const BinaryFile& file, const Section& section, bool& were_sorted) {
  const Block& block = section.blocks[0];
  if (block.count >= kNoIndex)
    throw InputError(fmt::format("{} clusters exceed the limit of {}", block.count, kNoIndex - 1));
  const HostArray<std::uint32_t> counts = read_trailer(file, section, kGlobalRows, block.count);
  HostArray<RowCluster> list;
  list.reserve(block.count);
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    for (const Cluster& cluster :
         file.array_at<Cluster>(block.offset + list.size() * sizeof(Cluster), counts[row]))
      list.push_back({cluster, row});
  }
  HostArray<std::uint32_t> order;
  Clusters clusters = sort_clusters(list, Detector(), &order);
  were_sorted = std::ranges::is_sorted(order);
  return clusters;
}

Pages read_page_section(const BinaryFile& file, const Section& section) {
  const Block& block = section.blocks[0];
  if (block.count % kPageBytes != 0)
    throw InputError(fmt::format("{} bytes are no whole number of raw pages", block.count));
  if (block.count > kMaxPageFileBytes)
    throw InputError(fmt::format("its raw pages exceed {} GiB", kMaxPageFileBytes >> 30));
  const HostArray<std::uint32_t> counts =
      read_trailer(file, section, kSectors * kStreamsPerSector, block.count / kPageBytes);
  // What is no page is refused before memory is set aside for it.
  std::ignore = stamp_of(file.array_at<std::byte>(block.offset, kPageBytes), 0);
  HostArray<std::byte> bytes = file.array_at<std::byte>(block.offset, block.count);
  std::uint32_t number = 0;
  for (std::uint32_t stream = 0; stream < counts.size(); ++stream) {
    for (const std::uint32_t end = number + counts[stream]; number < end; ++number) {
      if (const std::uint32_t own = stamp_of(bytes, number).stream; own != stream) {
        refuse_page(number, own,
                    fmt::format("the dump counts it among the pages of sector {}, stream {}",
                                stream / kStreamsPerSector, stream % kStreamsPerSector));
      }
    }
  }
  return Pages::open(std::move(bytes));
}

std::optional<std::uint32_t> read_first_orbit(const BinaryFile& file, const Section& section) {
  const Block& block = section.blocks[0];
  if (block.count != 1)
    throw InputError(fmt::format("it has {} records of frame settings, not 1", block.count));
  const auto [is_valid, orbit] = file.value_at<FrameRecord>(block.offset).first_orbit;
  if (is_valid > 1) {
    throw InputError(fmt::format("byte {}: the first orbit's flag is {}; expected 0 or 1",
                                 block.offset, is_valid));
  }
  return is_valid == 1 ? std::optional(orbit) : std::nullopt;
}

void require_common_start(const Pages& pages) {
  std::array<std::optional<std::uint32_t>, kSectors> starts;
  for (std::uint32_t number = 0; number < pages.bytes().size() / kPageBytes; ++number) {
    const PageStamp page = stamp_of(pages.bytes(), number);
    auto& start = starts[page.stream / kStreamsPerSector];
    if (!start && page.stream % kStreamsPerSector == 0) start = page.orbit;
  }
  for (const PageEntry& entry : pages.entries()) {
    const std::uint32_t sector = entry.stream / kStreamsPerSector;
    if (starts[sector] == pages.first_orbit()) continue;
    throw InputError(fmt::format(
        "it gives no first orbit, and stream 0 of sector {} has no page in the earliest orbit, {}, "
        "so the times of that sector are not known",
        sector, pages.first_orbit()));
  }
}

}  // namespace driftlock::io::o2
