#include "src/io/o2/event_writer.hpp"

#include "src/core/raw/page_sequence.hpp"
#include "src/io/o2/sections.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace driftlock::io::o2 {
namespace {

/// Returns the last cluster's time, rounded up to a bin.
std::uint32_t put_clusters(const Clusters& clusters, std::ostream& out) {
  validate(clusters, Detector());
  if (clusters.size() == 0) return 0;
  put_value(out, kClusterSection);
  put_value(out, clusters.size());
  put_array(out, clusters.records.data(), clusters.size());
  for (std::uint32_t row = 0; row < kGlobalRows; ++row)
    put_value(out, clusters.row_start[row + 1] - clusters.row_start[row]);
  const Cluster last = std::ranges::max(clusters.records, {}, &Cluster::time_packed);
  return round_up(last.time_packed(), kPositionUnits) / kPositionUnits;
}

/// By time, row and pad.
HostArray<DigitRecord> records_in_time_order(const Digits& digits, std::uint32_t sector) {
  HostArray<std::uint32_t> next(time_bin_of(std::ranges::max(digits.cell)) + 2, 0);
  for (const Cell cell : digits.cell) ++next[time_bin_of(cell)];
  counts_to_starts(next);
  HostArray<DigitRecord> records(digits.size());
  for (std::uint32_t row = 0; row < kRows; ++row) {
    const std::uint32_t* start = &digits.row_start[std::size_t{sector} * kRows + row];
    const std::uint16_t unit = unit_of(sector, row);
    for (std::uint32_t i = start[0]; i < start[1]; ++i) {
      const std::uint32_t bin = time_bin_of(digits.cell[i]);
      records[next[bin]++] = {static_cast<std::int32_t>(bin), digits.charge_adc[i], unit,
                              static_cast<std::uint8_t>(row),
                              static_cast<std::uint8_t>(pad_of(digits.cell[i]))};
    }
  }
  return records;
}

EventWritten put_digits(const Product<Digits>& digits, const DumpOptions& options,
                        std::ostream& out) {
  EventWritten written;
  std::size_t total = 0;
  std::uint32_t blocks = 0;
  const auto put_empty_blocks_before = [&](std::uint32_t sector) {
    for (; blocks < sector; ++blocks) put_value(out, std::uint64_t{0});
  };
  for_each_sector(digits, options.progress, [&](std::uint32_t sector, const Digits& some) {
    if (some.size() == 0) return;
    try {
      check_digits(some, kMaxLastTimeBin + 1, Detector());
    } catch (const BadDigit& error) {
      throw error.after(total);
    }
    HostArray<DigitRecord> records = records_in_time_order(some, sector);
    DigitRecord last = records.back();
    written.last_time_bin = std::max<std::uint32_t>(written.last_time_bin, last.time_bin);
    written.fine_charges += std::ranges::count_if(
        some.charge_adc, [](float charge) { return std::floor(4 * charge) != 4 * charge; });
    last.charge_adc = 0;
    if (options.spare_digits) records.push_back(last);

    // A section without records is left out, so it begins only with the first digit.
    if (total == 0) put_value(out, kDigitSection);
    put_empty_blocks_before(sector);
    put_value<std::uint64_t>(out, records.size());
    put_array(out, records.data(), records.size());
    ++blocks;
    total += some.size();
  });
  if (total > 0) put_empty_blocks_before(kSectors);
  return written;
}

using Page = std::array<std::byte, kPageBytes>;

// Offsets in a page's transport header.
constexpr std::size_t kSourceAt = 2;
constexpr std::size_t kUsedSizeAt = 10;
constexpr std::size_t kPacketCounterAt = 13;
constexpr std::size_t kOrbitAt = 20;
constexpr std::size_t kPageCounterAt = 36;

Page page_in(const Pages& pages, std::uint32_t slot) {
  Page page;
  std::memcpy(page.data(), &pages.bytes()[std::size_t{slot} * kPageBytes], kPageBytes);
  return page;
}

/// It has the transport header of the frame's first page, but for its place.
Page empty_page_for(std::uint32_t stream, const Pages& pages) {
  Page page{};
  std::memcpy(page.data(), pages.bytes().data(), kTransportHeaderBytes);
  const auto set = [&](std::size_t at, std::size_t bytes, std::uint32_t value) {
    std::memcpy(&page[at], &value, bytes);
  };
  set(kSourceAt, 2, 64 * stream + std::to_integer<std::uint32_t>(page[kSourceAt]) % 64);
  set(kUsedSizeAt, 2, kTransportHeaderBytes);
  set(kPacketCounterAt, 1, 0);
  set(kOrbitAt, 4, pages.first_orbit());
  set(kPageCounterAt, 2, 0);
  return page;
}

/// As the descriptors give it.
std::uint32_t last_bin_of_pages(const Pages& pages, std::uint32_t first_orbit) {
  constexpr std::uint32_t kLongSpan = 2;
  std::int64_t last = 0;
  for (const PageEntry& entry : pages.entries()) {
    const std::byte* descriptor =
        &pages.bytes()[std::size_t{entry.slot} * kPageBytes] +
        (pages.version() == 4 ? stamp_of(pages.bytes(), entry.slot).used_bytes - 16
                              : kTransportHeaderBytes);
    const auto byte = [&](std::size_t at) { return std::to_integer<std::int64_t>(descriptor[at]); };
    const std::int64_t crossings =
        kCrossingsPerOrbit * (std::int64_t{entry.orbit} - first_orbit) + byte(4) + 256 * byte(5);
    std::int64_t span = byte(1) - (pages.version() <= 2 ? 1 : 0);
    if (pages.version() == 4 && (byte(12) & kLongSpan) != 0) span += 256;
    last = std::max(last, crossings / kCrossingsPerBin + span);
  }
  return static_cast<std::uint32_t>(std::min<std::int64_t>(last, kMaxTimeBin));
}

/// Every stream gets at least an empty page, or O2 may fail the event.
std::uint32_t put_pages(const Pages& pages, const Settings& settings, std::ostream& out) {
  if (pages.bytes().empty()) return 0;
  std::vector<std::vector<PageStamp>> streams(std::size_t{kSectors} * kStreamsPerSector);
  for (std::uint32_t slot = 0; slot < pages.bytes().size() / kPageBytes; ++slot) {
    const PageStamp page = stamp_of(pages.bytes(), slot);
    streams[page.stream].push_back(page);
  }
  std::vector<std::uint32_t> counts;
  std::uint64_t total = 0;
  for (std::vector<PageStamp>& stream : streams) {
    std::ranges::stable_sort(stream, {}, &PageStamp::orbit);
    total += counts.emplace_back(std::max<std::size_t>(stream.size(), 1));
  }
  // Some sectors that were taken from a frame lack its empty pages, which their packets count.
  const bool is_excerpt = std::ranges::any_of(
      pages.entries(), [](const PageEntry& entry) { return entry.slot != entry.number; });
  const std::uint32_t first_orbit = PageClock(pages, settings).first_orbit;
  bool needs_first_orbit = settings.raw.first_orbit >= 0;

  put_value(out, kPageSection);
  put_value(out, total * kPageBytes);
  for (std::uint32_t stream = 0; stream < streams.size(); ++stream) {
    const auto* const sector = &streams[stream - stream % kStreamsPerSector];
    const bool has_gaps = is_excerpt || std::any_of(sector, sector + kStreamsPerSector,
                                                    [](const auto& each) { return each.empty(); });
    needs_first_orbit |= !sector->empty() && sector->front().orbit != first_orbit;
    if (streams[stream].empty()) put_value(out, empty_page_for(stream, pages));
    for (const PageStamp& stamp : streams[stream]) {
      Page page = page_in(pages, stamp.number);
      if (has_gaps) page[kPacketCounterAt] = {};
      put_value(out, page);
    }
  }
  put_array(out, counts.data(), counts.size());
  if (needs_first_orbit) {
    put_value(out, kFrameSection);
    put_value(out, std::uint32_t{1});
    put_value(out, FrameRecord{.first_orbit = {1, first_orbit}});
  }
  return last_bin_of_pages(pages, first_orbit);
}

}  // namespace

EventWritten write_event(const Frame& frame, const DumpOptions& options, std::ostream& out) {
  put_value(out, kEventMagic);
  put_value(out, kRun3Geometry);
  if (!frame.pages && !frame.digits) return {put_clusters(frame.clusters->host(), out)};
  if (frame.clusters && options.with_clusters) put_clusters(frame.clusters->host(), out);
  if (frame.pages) return {put_pages(frame.pages->host(), frame.conditions.settings, out)};
  return put_digits(*frame.digits, options, out);
}

}  // namespace driftlock::io::o2
