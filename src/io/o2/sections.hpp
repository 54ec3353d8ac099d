#pragma once

// The structure of `event.N.dump`: a header, and sections in a fixed order.

#include "src/io/o2/binary_file.hpp"

#include <array>
#include <string>
#include <vector>

namespace driftlock::io::o2 {

inline constexpr std::array<char, 4> kEventMagic{'C', 'A', 'v', '1'};
inline constexpr std::uint32_t kRun3Geometry = 2;

/// The types of the sections that driftlock reads.
inline constexpr std::uint32_t kClusterSection = 10;
inline constexpr std::uint32_t kDigitSection = 13;
inline constexpr std::uint32_t kPageSection = 14;
inline constexpr std::uint32_t kFrameSection = 19;

struct DigitRecord {
  std::int32_t time_bin;
  float charge_adc;
  std::uint16_t unit;  ///< kRegions × sector + region.
  std::uint8_t row, pad;
};
static_assert(sizeof(DigitRecord) == 12);

std::uint16_t unit_of(std::uint32_t sector, std::uint32_t row);

struct FrameRecord {
  struct Optional {
    std::uint32_t is_valid, value;
  };
  Optional first_orbit, first_orbit_of_run, first_orbit_of_simulation, orbits_per_frame;
};
static_assert(sizeof(FrameRecord) == 32);

/// Records that are known to lie within the file.
struct Block {
  std::uint64_t offset, count;
};

struct Section {
  std::uint32_t type;
  const char* content;
  std::vector<Block> blocks;  ///< One, or one for each sector.
  std::uint64_t trailer_offset;
};

struct Sections {
  std::vector<Section> list;
  /// Bytes at the end that could not be told apart. They hold nothing that driftlock reads.
  std::uint64_t unknown_bytes = 0;

  /// Null if the event has none.
  [[nodiscard]] const Section* find(std::uint32_t type) const;
};

/// Throws InputError if the file is no event, is cut short, or has a layout that is not known.
Sections sections_of(const BinaryFile& file);

}  // namespace driftlock::io::o2
