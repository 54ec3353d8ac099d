#include <driftlock/core/pages.hpp>
#include <driftlock/core/settings.hpp>

#include "src/core/digit_range.hpp"
#include "src/core/raw/page_sequence.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace driftlock {
namespace {

constexpr std::uint32_t kCardLink = 21;
constexpr std::uint32_t kDenseLink = 22;
constexpr std::uint32_t kDescriptorBytes = 16;
constexpr std::uint32_t kTriggerWordBytes = 16;
constexpr std::uint32_t kHasTriggerWord = 1;
constexpr std::uint32_t kContinues = 4;

[[noreturn]] void refuse(const PageEntry& entry, const std::string& cause) {
  refuse_page(entry.number, entry.stream, cause);
}

/// Reads the transport header and the descriptor of one page.
class Headers {
 public:
  Headers(const HostArray<std::byte>& bytes, std::uint32_t number)
      : page_(&bytes[std::size_t{number} * kPageBytes]),
        entry_{number, number, field(2, 2) / 64, field(20, 4)} {
    if ((field(0, 1) != 6 && field(0, 1) != 7) || field(1, 1) != kTransportHeaderBytes) {
      throw InputError(fmt::format(
          "page {}: its transport header has version {} and size {}; expected 6 or 7, and 64",
          number, field(0, 1), field(1, 1)));
    }
    if (entry_.stream >= kSectors * kStreamsPerSector) {
      throw InputError(fmt::format("page {}: there is no read-out unit {}", number, unit()));
    }
    if (used() < kTransportHeaderBytes || used() > kPageBytes) {
      refuse(entry_, fmt::format("its used size is {}; expected 64 to 8192", used()));
    }
    if (has_data()) read_descriptor();
  }

  [[nodiscard]] bool has_data() const { return used() > kTransportHeaderBytes; }
  [[nodiscard]] std::uint32_t version() const { return version_; }
  [[nodiscard]] std::uint32_t counter() const { return field(36, 2); }
  [[nodiscard]] const PageEntry& entry() const { return entry_; }
  [[nodiscard]] PageStamp stamp() const {
    return {entry_.number,
            entry_.stream,
            entry_.orbit,
            used(),
            static_cast<std::uint8_t>(field(13, 1)),
            static_cast<std::uint16_t>(counter())};
  }

 private:
  [[nodiscard]] std::uint32_t field(std::uint32_t offset, std::uint32_t bytes) const {
    std::uint32_t value = 0;
    std::memcpy(&value, page_ + offset, bytes);
    return value;
  }
  [[nodiscard]] std::uint32_t used() const { return field(10, 2); }
  [[nodiscard]] std::uint32_t unit() const { return entry_.stream / 2; }

  void read_descriptor() {
    const std::uint32_t link = field(2, 2) % 64;
    if (used() < (link == kRowLink ? kRowPayloadStart : kTransportHeaderBytes + kDescriptorBytes)) {
      refuse(entry_, fmt::format("its used size, {}, is too small for the descriptor", used()));
    }
    const std::uint32_t at = link == kDenseLink ? used() - kDescriptorBytes : kTransportHeaderBytes;
    version_ = field(at, 1);
    constexpr std::array kLinks{kRowLink, kRowLink, kCardLink, kDenseLink};
    if (version_ < 1 || version_ > kLinks.size() || kLinks[version_ - 1] != link) {
      refuse(entry_, fmt::format("format version {} on link {} is unknown; expected 1 or 2 on "
                                 "link 15, 3 on 21, or 4 on 22",
                                 version_, link));
    }
    if (version_ > 2 && field(at + 15, 1) != 0xFD) {
      refuse(entry_, "its descriptor has a wrong marker byte");
    }
    if (field(at + 2, 2) != unit()) {
      refuse(entry_,
             fmt::format("its descriptor names read-out unit {}, and its transport header {}",
                         field(at + 2, 2), unit()));
    }
    entry_.start = version_ < 4 ? field(at + 4, 2) : 0;
    entry_.samples = field(at + 6, 2);
    entry_.blocks = version_ > 2 ? field(at + 10, 2) : field(at + 1, 1);
    locate_blocks(at);
  }

  void locate_blocks(std::uint32_t at) {
    entry_.begin = kRowPayloadStart;
    entry_.end = used();
    if (version_ == 3) entry_.begin = at + kDescriptorBytes + 16 * field(at + 8, 2);
    if (version_ == 4) {
      const std::uint32_t flags = field(at + 12, 1);
      entry_.end = at - ((flags & kHasTriggerWord) != 0 ? kTriggerWordBytes : 0);
      entry_.begin = entry_.blocks > 0 ? field(at + 8, 2) : entry_.end;
      entry_.continues = (flags & kContinues) != 0 && entry_.blocks > 0 ? 1 : 0;
    }
    if (entry_.begin < kTransportHeaderBytes || entry_.begin > entry_.end) {
      refuse(entry_, "its first block lies outside its used size");
    }
  }

  const std::byte* page_;
  PageEntry entry_;
  std::uint32_t version_ = 0;
};

void check_continuations(const HostArray<std::byte>& bytes, const HostArray<PageEntry>& entries) {
  const auto counter = [&](std::size_t i) { return Headers(bytes, entries[i].number).counter(); };
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const PageEntry& entry = entries[i];
    if (entry.continues != 0 && (i + 1 == entries.size() || entries[i + 1].stream != entry.stream ||
                                 counter(i + 1) != (counter(i) + 1) % 65536)) {
      refuse(entry, "its last block continues in a page that is missing");
    }
    if (entry.blocks > 0 && entry.begin > kTransportHeaderBytes &&
        (i == 0 || entries[i - 1].continues == 0)) {
      refuse(entry, "it starts with the rest of a block from a page that is missing");
    }
  }
}

std::string cause_of(PageFault fault, const PageEntry& entry, const PageClock& clock) {
  switch (fault) {
    case PageFault::kEarlyOrbit:
      return fmt::format("its orbit, {}, lies before the first, {} (see raw.firstOrbit)",
                         entry.orbit, clock.first_orbit);
    case PageFault::kLateBin:
      return fmt::format("a time bin lies beyond the last, {} (see run.lastTimeBin)",
                         clock.last_bin);
    case PageFault::kOverrun: return "a block passes the used size";
    case PageFault::kWrongHalf: return "a block belongs to the other half of the region";
    case PageFault::kRowBeyond: return "a block names a row beyond those of the stream";
    case PageFault::kRowOffset: return "a row's offset is not where the row before it ends";
    case PageFault::kRuns: return "a row has no runs, or they are empty, overlap or leave it";
    case PageFault::kMarker: return "a block has a wrong marker byte";
    case PageFault::kCardBeyond: return "a block names a card beyond those of the region";
    case PageFault::kBlockLength: return "a block's length does not fit its channel mask";
    case PageFault::kContinuation: return "its last block does not end where the next page says";
    case PageFault::kSampleCount:
      return fmt::format("it does not hold the {} samples that its descriptor counts",
                         entry.samples);
    case PageFault::kRepeatedCell: return "it delivers a cell that has been delivered before";
    case PageFault::kNone: break;
  }
  throw DeviceFault(fmt::format("page {} was refused without a cause", entry.number));
}

}  // namespace

PageStamp stamp_of(const HostArray<std::byte>& bytes, std::uint32_t number) {
  return Headers(bytes, number).stamp();
}

void refuse_page(std::uint32_t number, std::uint32_t stream, const std::string& cause) {
  throw InputError(fmt::format("page {} (sector {}, stream {}): {}", number,
                               stream / kStreamsPerSector, stream % kStreamsPerSector, cause));
}

Pages Pages::open(HostArray<std::byte> bytes) {
  const std::size_t count = bytes.size() / kPageBytes;
  Pages pages;
  std::vector<PageStamp> stamps;
  for (std::uint32_t number = 0; number < count; ++number) {
    const Headers headers(bytes, number);
    const PageEntry& entry = headers.entry();
    stamps.push_back(headers.stamp());
    if (!headers.has_data()) continue;
    if (pages.version_ != 0 && headers.version() != pages.version_) {
      refuse(entry, fmt::format("it has format version {}, and the pages before it {}",
                                headers.version(), pages.version_));
    }
    pages.version_ = headers.version();
    pages.entries_.push_back(entry);
  }
  if (bytes.empty() || bytes.size() % kPageBytes != 0) {
    throw InputError(fmt::format("page {} has {} of its {} bytes; the file seems to be truncated",
                                 count, bytes.size() % kPageBytes, kPageBytes));
  }
  pages.first_orbit_ = std::ranges::min(stamps, {}, &PageStamp::orbit).orbit;
  std::stable_sort(pages.entries_.begin(), pages.entries_.end(),
                   [](const PageEntry& a, const PageEntry& b) { return a.stream < b.stream; });
  if (pages.version_ == 4) check_continuations(bytes, pages.entries_);
  check_sequence(std::move(stamps));
  pages.bytes_ = std::move(bytes);
  if (pages.samples() >= kNoIndex) {
    throw InputError(
        fmt::format("{} samples exceed the limit of {}", pages.samples(), kNoIndex - 1));
  }
  return pages;
}

Pages Pages::of_sectors(const std::function<bool(std::uint32_t)>& is_wanted) const {
  Pages some;
  some.version_ = version_;
  some.first_orbit_ = first_orbit_;
  std::copy_if(entries_.begin(), entries_.end(), std::back_inserter(some.entries_),
               [&](const PageEntry& entry) { return is_wanted(entry.stream / kStreamsPerSector); });
  some.bytes_.resize(some.entries_.size() * kPageBytes);
  for (std::size_t slot = 0; slot < some.entries_.size(); ++slot) {
    const std::size_t old_slot = std::exchange(some.entries_[slot].slot, slot);
    std::copy_n(&bytes_[old_slot * kPageBytes], kPageBytes, &some.bytes_[slot * kPageBytes]);
  }
  return some;
}

std::size_t Pages::samples(std::uint32_t first_sector, std::uint32_t end_sector) const {
  std::size_t sum = 0;
  for (const PageEntry& entry : entries_) {
    const std::uint32_t sector = entry.stream / kStreamsPerSector;
    if (sector >= first_sector && sector < end_sector) sum += entry.samples;
  }
  return sum;
}

PageClock::PageClock(const Pages& pages, const Settings& settings)
    : first_orbit(settings.raw.first_orbit < 0 ? pages.first_orbit() : settings.raw.first_orbit),
      last_bin(last_time_bin_of(settings.run, DetectorShape())) {}

void refuse_page(const PageEntry& entry, PageFault fault, const PageClock& clock) {
  refuse(entry, cause_of(fault, entry, clock));
}

}  // namespace driftlock
