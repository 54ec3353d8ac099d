// The wiring of the pad plane to the streams of raw pages.

#include <driftlock/core/detectors/alice.hpp>
#include <driftlock/core/pages.hpp>
#include "src/base/text.hpp"

namespace driftlock {
namespace {

constexpr std::pair<std::string_view, std::string_view> kPadMapFile[] = {
#include <pad_map.inc>
};

}  // namespace

const std::array<StreamLayout, kStreamsPerSector>& stream_layouts() {
  static const auto layouts = [] {
    constexpr std::array<std::uint32_t, kRegions / 2> kCards{15, 18, 18, 20, 20};
    std::array<StreamLayout, kStreamsPerSector> all{};
    for (std::size_t region = 0; region < kRegions; ++region) {
      const std::uint32_t first_row = first_row_of_region(region);
      const std::uint32_t rows = first_row_of_region(region + 1) - first_row;
      const std::uint32_t cards = kCards[region / 2];
      all[2 * region] = {first_row, rows / 2, 0, (cards + 1) / 2, cards};
      all[2 * region + 1] = {first_row + rows / 2, rows - rows / 2, (cards + 1) / 2, cards / 2,
                             cards};
    }
    return all;
  }();
  return layouts;
}

const HostArray<PadAddress>& pad_map() {
  static const auto map = [] {
    HostArray<PadAddress> all(channel_index(kRegions, 0, 0), PadAddress{});
    std::uint8_t row = 0;
    std::uint32_t region = 0;
    for (const std::string_view line : split(kPadMapFile[0].second, '\n')) {
      if (line.empty() || line.starts_with('#')) continue;
      if (row == first_row_of_region(region + 1)) ++region;
      std::uint8_t pad = 0;
      for (const std::string_view number : split(line, ' '))
        all.at(channel_index(region, 0, parse_number<std::uint32_t>(number).value())) = {row,
                                                                                         pad++};
      ++row;
    }
    DRIFTLOCK_CHECK(row == kRows);
    return all;
  }();
  return map;
}

}  // namespace driftlock
