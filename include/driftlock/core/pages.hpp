#pragma once

// Zero-suppressed raw data, as the ALICE TPC sends it. docs/raw-pages.md has the four versions. The
// headers are read here, and the payload by the back ends.

#include <driftlock/core/digits.hpp>

#include <functional>

namespace driftlock {

struct Settings;

inline constexpr std::uint32_t kPageBytes = 8192;
inline constexpr std::uint32_t kTransportHeaderBytes = 64;
/// Where the time blocks start in versions 1 and 2.
inline constexpr std::uint32_t kRowPayloadStart = 72;
inline constexpr std::uint32_t kRowLink = 15;
inline constexpr std::uint32_t kCrossingsPerOrbit = 3564;
inline constexpr std::uint32_t kCrossingsPerBin = 8;
/// A sector's rows fall into regions, each with one size of pad and one read-out unit.
inline constexpr std::uint32_t kRegions = 10;
/// Two halves of each region.
inline constexpr std::uint32_t kStreamsPerSector = 2 * kRegions;
inline constexpr std::uint32_t kChannelsPerCard = 80;
inline constexpr std::uint32_t kMaxCardsPerRegion = 20;

/// What one of a sector's streams may carry.
struct StreamLayout {
  std::uint32_t first_row, rows;    ///< In versions 1 and 2.
  std::uint32_t first_card, cards;  ///< In versions 3 and 4.
  std::uint32_t cards_of_region;
};

const std::array<StreamLayout, kStreamsPerSector>& stream_layouts();

struct PadAddress {
  std::uint8_t row, pad;
};

/// The pad that each channel is wired to, by `channel_index`.
const HostArray<PadAddress>& pad_map();

DRIFTLOCK_HOST_DEVICE constexpr std::uint32_t channel_index(std::uint32_t region,
                                                            std::uint32_t card,
                                                            std::uint32_t channel) {
  return (region * kMaxCardsPerRegion + card) * kChannelsPerCard + channel;
}

/// What the headers of a page with data say.
struct PageEntry {
  std::uint32_t number;  ///< In the file, from 0.
  std::uint32_t slot;    ///< Among the pages that are held.
  std::uint32_t stream;  ///< kStreamsPerSector × sector + 2 × region + half.
  std::uint32_t orbit;
  std::uint32_t start;  ///< In crossings; 0 in version 4, whose blocks give their own.
  std::uint32_t blocks, samples;
  /// The blocks lie from `begin` to at most `end`, which are in order and within the page.
  std::uint32_t begin, end;
  /// 1 if the last block goes on in the next entry, between its transport header and its `begin`.
  std::uint32_t continues;
};

/// Whole pages whose headers are known to be consistent.
class Pages {
 public:
  /// Takes pages end to end, with their streams in any order. Throws InputError, naming the page.
  static Pages open(HostArray<std::byte> bytes);

  /// Only the sectors that `is_wanted`, under their old page numbers.
  [[nodiscard]] Pages of_sectors(const std::function<bool(std::uint32_t)>& is_wanted) const;

  /// 1 to 4, or 0 if no page has data.
  [[nodiscard]] std::uint32_t version() const { return version_; }
  /// The earliest orbit of any page.
  [[nodiscard]] std::uint32_t first_orbit() const { return first_orbit_; }
  /// By stream, and then as in the file.
  [[nodiscard]] const HostArray<PageEntry>& entries() const { return entries_; }
  [[nodiscard]] const HostArray<std::byte>& bytes() const { return bytes_; }
  /// As the descriptors give them.
  [[nodiscard]] std::size_t samples(std::uint32_t first_sector = 0,
                                    std::uint32_t end_sector = kSectors) const;

 private:
  std::uint32_t version_ = 0, first_orbit_ = 0;
  HostArray<PageEntry> entries_;
  HostArray<std::byte> bytes_;
};

/// The time bins that pages may fill.
struct PageClock {
  PageClock(const Pages& pages, const Settings& settings);

  std::uint32_t first_orbit, last_bin;
};

/// What can be wrong with a payload. A page has the fault that is met first in reading it, and a
/// block's time is judged after its header. A faulty page delivers no cell, so it repeats none.
enum class PageFault : std::uint32_t {
  kNone,
  kEarlyOrbit,
  kLateBin,
  kOverrun,
  kWrongHalf,
  kRowBeyond,
  kRowOffset,
  kRuns,
  kMarker,
  kCardBeyond,
  kBlockLength,
  kContinuation,
  kSampleCount,
  kRepeatedCell
};

/// Throws the InputError for the first entry that a back end has found to be faulty.
[[noreturn]] void refuse_page(const PageEntry& entry, PageFault fault, const PageClock& clock);

}  // namespace driftlock
