#include "src/core/raw/page_sequence.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <tuple>

namespace driftlock {
namespace {

/// The pages of one stream, in the order in which they were sent.
using Stream = std::span<const PageStamp>;

[[noreturn]] void refuse(const PageStamp& page, const std::string& cause) {
  refuse_page(page.number, page.stream, cause);
}

std::uint32_t sector_of(Stream stream) { return stream.front().stream / kStreamsPerSector; }

/// Null if the stream is empty.
const PageStamp* first_with_data(Stream stream) {
  const auto found = std::ranges::find_if(stream, &PageStamp::has_data);
  return found == stream.end() ? nullptr : &*found;
}

const PageStamp* last_with_data(Stream stream) {
  const auto found =
      std::find_if(stream.rbegin(), stream.rend(), std::mem_fn(&PageStamp::has_data));
  return found == stream.rend() ? nullptr : &*found;
}

/// Sorts the stamps, and gives the streams that have any.
std::vector<Stream> streams_of(std::vector<PageStamp>& stamps) {
  std::ranges::stable_sort(stamps, {}, [](const PageStamp& page) {
    // With a sign, a counter that wraps around keeps its order.
    return std::tuple(page.stream, page.orbit, static_cast<std::int16_t>(page.page_counter));
  });
  std::vector<Stream> streams;
  for (auto first = stamps.begin(); first != stamps.end();) {
    const auto end = std::find_if(
        first, stamps.end(), [&](const PageStamp& page) { return page.stream != first->stream; });
    streams.emplace_back(std::exchange(first, end), end);
  }
  return streams;
}

std::uint8_t packets_between(const PageStamp& before, const PageStamp& page) {
  return page.packet_counter - before.packet_counter;
}

[[noreturn]] void refuse_jump(const PageStamp& before, const PageStamp& page, const char* counter,
                              std::uint32_t from, std::uint32_t to) {
  refuse(page, fmt::format("its {} counter is {} in orbit {}, after {} in orbit {} on page {}; a "
                           "page is missing, or a header is damaged",
                           counter, to, page.orbit, from, before.orbit, before.number));
}

/// A counter that stands still is no gap: a writer may leave it at 0, and a page that comes twice
/// is found by its cells.
void check_counters(Stream stream) {
  for (std::size_t i = 1; i < stream.size(); ++i) {
    const PageStamp& before = stream[i - 1];
    const PageStamp& page = stream[i];
    const auto step = static_cast<std::uint16_t>(page.page_counter - before.page_counter);
    // O2 counts the empty page that opens a stream with the orbit that follows it.
    const bool is_next = page.orbit == before.orbit
                             ? step <= 1
                             : page.page_counter == 0 || (step == 1 && !before.has_data());
    if (!is_next) refuse_jump(before, page, "page", before.page_counter, page.page_counter);
    if (packets_between(before, page) > 1)
      refuse_jump(before, page, "packet", before.packet_counter, page.packet_counter);
  }
}

/// The detector numbers each stream's packets by themselves. O2's encoder numbers a whole sector's,
/// with the empty streams last, so that a page is missed even at either end of its stream.
void check_sector_counters(std::vector<Stream> streams) {
  if (streams.size() < kStreamsPerSector) return;
  std::ranges::stable_partition(streams, [](Stream s) { return first_with_data(s) != nullptr; });
  std::size_t chained = 0;
  for (std::size_t i = 1; i < streams.size(); ++i) {
    const bool follows = packets_between(streams[i - 1].back(), streams[i].front()) == 1;
    const bool starts_alike = packets_between(streams[i - 1].front(), streams[i].front()) == 0;
    chained += follows && !starts_alike ? 1 : 0;
  }
  if (2 * chained < kStreamsPerSector) return;

  for (std::size_t i = 1; i < streams.size(); ++i) {
    const PageStamp& before = streams[i - 1].back();
    const PageStamp& page = streams[i].front();
    if (packets_between(before, page) != 1)
      refuse_jump(before, page, "packet", before.packet_counter, page.packet_counter);
    const PageStamp* data = first_with_data(streams[i]);
    if (data != nullptr && data->orbit != before.orbit && page.page_counter != 0)
      refuse_jump(before, *data, "page", before.page_counter, data->page_counter);
  }
  if (const PageStamp& first = streams.front().front(); first.packet_counter != 0) {
    refuse(first,
           fmt::format("it opens its sector, but its packet counter is {}; a page is missing",
                       first.packet_counter));
  }
}

/// Every digit's time is counted from the first orbit, so one page alone may not decide it.
void check_first_orbit(const std::vector<Stream>& streams) {
  const auto opening = [](Stream stream) { return stream.front().orbit; };
  const PageStamp& earliest = std::ranges::min(streams, {}, opening).front();
  const bool is_alone = std::ranges::count(streams, earliest.orbit, opening) == 1;
  for (const Stream stream : streams) {
    const PageStamp& page = stream.front();
    if (page.orbit == earliest.orbit || (page.has_data() && !is_alone)) continue;
    const auto [odd, other] = is_alone ? std::pair(earliest, page) : std::pair(page, earliest);
    refuse(odd, fmt::format("it starts the frame in orbit {}, but page {} starts it in orbit {}",
                            odd.orbit, other.number, other.orbit));
  }
}

/// O2's encoder gives a page the full size if another of its orbit follows, whatever it holds.
bool is_padded(const Pages& pages, const PageStamp& page) {
  constexpr std::size_t kLongerThanAnyRow = 256;
  const std::byte* end = pages.bytes().data() + (std::size_t{page.number} + 1) * kPageBytes;
  return page.used_bytes == kPageBytes &&
         std::all_of(end - kLongerThanAnyRow, end, [](std::byte b) { return b == std::byte{0}; });
}

/// The streams of each sector that has any.
std::vector<std::vector<Stream>> by_sector(const std::vector<Stream>& streams) {
  std::vector<std::vector<Stream>> sectors;
  for (const Stream stream : streams) {
    if (sectors.empty() || sector_of(sectors.back()[0]) != sector_of(stream))
      sectors.emplace_back();
    sectors.back().push_back(stream);
  }
  return sectors;
}

}  // namespace

void check_sequence(std::vector<PageStamp> stamps) {
  const std::vector<Stream> streams = streams_of(stamps);
  check_first_orbit(streams);
  std::ranges::for_each(streams, check_counters);
  std::ranges::for_each(by_sector(streams), check_sector_counters);
}

void check_whole(const Pages& pages) {
  std::vector<PageStamp> stamps(pages.bytes().size() / kPageBytes);
  for (std::uint32_t number = 0; number < stamps.size(); ++number)
    stamps[number] = stamp_of(pages.bytes(), number);
  const auto is_trimmed = [](const PageStamp& page) {
    return page.has_data() && page.used_bytes < kPageBytes;
  };
  const std::vector<Stream> streams = streams_of(stamps);
  // The record of a single link is whole if it comes to an end.
  if (const PageStamp* last = last_with_data(streams[0]);
      streams.size() == 1 && last != nullptr && is_trimmed(*last)) {
    return;
  }
  const bool sizes_are_true = std::ranges::any_of(stamps, is_trimmed);
  for (const std::vector<Stream>& sector : by_sector(streams)) {
    const PageStamp* last = nullptr;
    for (std::uint32_t i = 0; i < kStreamsPerSector; ++i) {
      if (i == sector.size() || sector[i].front().stream % kStreamsPerSector != i) {
        throw InputError(fmt::format(
            "sector {} has only {} of its {} streams, and no page of stream {}; the file seems to "
            "be truncated. A stream without data needs an empty page",
            sector_of(sector[0]), sector.size(), kStreamsPerSector, i));
      }
      if (const PageStamp* page = last_with_data(sector[i])) last = page;
    }
    if (sizes_are_true && last != nullptr && is_padded(pages, *last))
      refuse(*last, "its used size says that a page follows, which is missing");
  }
}

}  // namespace driftlock
