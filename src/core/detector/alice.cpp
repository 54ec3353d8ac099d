#include <driftlock/core/detectors/alice.hpp>

#include <driftlock/core/pages.hpp>

namespace driftlock {
namespace {

struct Region {
  std::uint32_t rows;
  int first_x_um;  // Whole micrometres, so that each x is the float nearest to its decimal value.
  int pad_height_um;
  float pad_width_cm;
};

constexpr std::array<Region, kRegions> kRegionList{{{17, 852250, 7500, 0.416F},
                                                    {15, 979750, 7500, 0.420F},
                                                    {16, 1092250, 7500, 0.420F},
                                                    {15, 1212250, 7500, 0.436F},
                                                    {18, 1352000, 10000, 0.600F},
                                                    {16, 1532000, 10000, 0.600F},
                                                    {16, 1714000, 12000, 0.608F},
                                                    {14, 1906000, 12000, 0.588F},
                                                    {13, 2096500, 15000, 0.604F},
                                                    {12, 2291500, 15000, 0.607F}}};

constexpr std::array<std::uint8_t, kRows> kPadsInRow{
    66,  66,  66,  68,  68,  68,  70,  70,  70,  72,  72,  72,  74,  74,  74,  74,  76,  76,  76,
    76,  78,  78,  78,  80,  80,  80,  82,  82,  82,  84,  84,  84,  86,  86,  86,  88,  88,  88,
    90,  90,  90,  90,  92,  92,  92,  94,  94,  94,  92,  92,  92,  94,  94,  94,  96,  96,  96,
    98,  98,  98,  100, 100, 100, 76,  76,  76,  76,  78,  78,  78,  80,  80,  80,  80,  82,  82,
    82,  84,  84,  84,  84,  86,  86,  86,  88,  88,  88,  90,  90,  90,  90,  92,  92,  92,  94,
    94,  94,  94,  96,  96,  96,  98,  98,  98,  100, 100, 102, 102, 102, 104, 104, 104, 106, 110,
    110, 112, 112, 112, 114, 114, 114, 116, 116, 116, 118, 118, 118, 118, 118, 120, 120, 122, 122,
    124, 124, 124, 126, 126, 128, 128, 128, 130, 130, 132, 132, 132, 134, 134, 136, 136, 138, 138};

constexpr std::array<RowGeometry, kRows> make_rows() {
  std::array<RowGeometry, kRows> rows{};
  std::uint32_t row = 0;
  std::uint32_t first_pad = 0;
  for (const Region& region : kRegionList) {
    for (std::uint32_t i = 0; i < region.rows; ++i, ++row) {
      const int x_um = region.first_x_um + static_cast<int>(i) * region.pad_height_um;
      const auto x_cm = static_cast<float>(x_um / 1e4);
      rows[row] = {.x_cm = x_cm,
                   .pad_width_cm = region.pad_width_cm,
                   .pad_height_cm = static_cast<float>(region.pad_height_um / 1e4),
                   .half_width_cm = x_cm * kTanHalfSector,
                   .pads = kPadsInRow[row],
                   .first_pad = first_pad,
                   .sector_pads = kPadsPerSector};
      first_pad += kPadsInRow[row];
    }
  }
  return rows;
}

constexpr std::array<RowGeometry, kRows> kRowGeometry = make_rows();
static_assert(kRowGeometry.back().first_pad + kRowGeometry.back().pads == kPadsPerSector);

}  // namespace

const std::array<RowGeometry, kRows>& row_geometry() { return kRowGeometry; }

std::uint32_t first_row_of_region(std::uint32_t region) {
  std::uint32_t row = 0;
  for (std::uint32_t i = 0; i < region; ++i) row += kRegionList[i].rows;
  return row;
}

}  // namespace driftlock
