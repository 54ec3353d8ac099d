#include "src/io/o2/sections.hpp"

#include <driftlock/core/pages.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace driftlock::io::o2 {
namespace {

struct SectionLayout {
  std::uint32_t type;
  const char* content;
  std::uint32_t blocks, count_bytes, record_bytes;
  std::uint32_t trailer_words = 0;
};

/// In the order of the file. A type that is listed more than once takes its layouts in turn.
constexpr auto kLayouts = std::to_array<SectionLayout>({
    {0, "legacy clusters", kSectors, 4, 24},
    {9, "legacy raw clusters", kSectors, 4, 24},
    {kClusterSection, "clusters", 1, 4, 12, kGlobalRows},
    {15, "labels of clusters", 1, 8, 1},
    {kDigitSection, "digits", kSectors, 8, sizeof(DigitRecord)},
    {16, "labels of digits", kSectors, 8, 1},
    {kPageSection, "raw pages", 1, 8, 1, kStreamsPerSector* kSectors},
    {12, "compressed clusters", 1, 8, 1},
    {kFrameSection, "frame settings", 1, 4, sizeof(FrameRecord)},
    {1, "sector tracks", kSectors, 4, 100},
    {2, "hits of sector tracks", kSectors, 4, 4},
    {3, "legacy labels", 1, 4, 24},
    {4, "particles", 1, 4, 44},
    {4, "collisions", 1, 4, 8},
    {5, "merged tracks", 1, 4, 216},
    {6, "hits of merged tracks", 1, 4, 8},
    {7, "TRD tracks", 1, 4, 140},
    {8, "TRD tracklets", 1, 4, 8},
    {17, "TRD points", 1, 4, 16},
    {18, "TRD triggers", 1, 4, 4},
    {18, "TRD triggers", 1, 4, 4},
    {18, "TRD triggers", 1, 4, 1},
});

constexpr std::uint64_t kEventHeaderBytes = 8;

void check_event_header(const BinaryFile& file) {
  if (file.value_at<std::array<char, 4>>(0) != kEventMagic) {
    throw InputError(
        "it does not start with CAv1, as an event of O2 does; give an event.N.dump that is not "
        "compressed");
  }
  if (const auto geometry = file.value_at<std::uint32_t>(4); geometry != kRun3Geometry) {
    throw InputError(fmt::format("it has geometry {}{}; only {}, that of Run 3, is known", geometry,
                                 geometry == 1 ? ", that of Run 2" : "", kRun3Geometry));
  }
}

/// Moves `at` from the section's first block to its end.
Section walk_section(const BinaryFile& file, const SectionLayout& layout, std::uint64_t& at) {
  Section section{layout.type, layout.content};
  for (std::uint32_t block = 0; block < layout.blocks; ++block) {
    const std::uint64_t count = layout.count_bytes == 8 ? file.value_at<std::uint64_t>(at)
                                                        : file.value_at<std::uint32_t>(at);
    at += layout.count_bytes;
    file.require(at, count, layout.record_bytes);
    section.blocks.push_back({at, count});
    at += count * layout.record_bytes;
  }
  file.require(at, layout.trailer_words, sizeof(std::uint32_t));
  section.trailer_offset = at;
  at += layout.trailer_words * sizeof(std::uint32_t);
  return section;
}

}  // namespace

std::uint16_t unit_of(std::uint32_t sector, std::uint32_t row) {
  static const auto regions = [] {
    std::array<std::uint8_t, kRows> of_row{};
    for (std::uint32_t region = 0; region < kRegions; ++region)
      std::fill(of_row.begin() + first_row_of_region(region), of_row.end(), region);
    return of_row;
  }();
  return static_cast<std::uint16_t>(sector * kRegions + regions[row]);
}

const Section* Sections::find(std::uint32_t type) const {
  const auto found = std::ranges::find(list, type, &Section::type);
  return found == list.end() ? nullptr : &*found;
}

Sections sections_of(const BinaryFile& file) {
  check_event_header(file);
  const auto* const first_of_tail =
      std::ranges::find(kLayouts, kFrameSection, &SectionLayout::type) + 1;
  Sections sections;
  const auto* next = kLayouts.begin();
  for (std::uint64_t at = kEventHeaderBytes; at < file.size();) {
    const auto type = file.value_at<std::uint32_t>(at);
    const auto* const layout = std::ranges::find(next, kLayouts.end(), type, &SectionLayout::type);
    if (layout == kLayouts.end()) {
      // The records of the sections after the frame settings change size between versions of O2.
      // Without those settings, a damaged type could pass for one of these sections.
      if (sections.find(kFrameSection) != nullptr && next > first_of_tail &&
          next != kLayouts.end()) {
        sections.unknown_bytes = file.size() - at;
        break;
      }
      throw InputError(
          fmt::format("byte {}: no section of type {} can stand here; the file is damaged, or has "
                      "a layout that driftlock does not know",
                      at, type));
    }
    at += sizeof type;
    sections.list.push_back(in_context(fmt::format("section {} ({})", type, layout->content),
                                       [&] { return walk_section(file, *layout, at); }));
    next = layout + 1;
  }
  return sections;
}

}  // namespace driftlock::io::o2
