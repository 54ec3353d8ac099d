#include <driftlock/properties/draw.hpp>
#include <driftlock/properties/generators.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace driftlock::gen {
namespace {

/// Adds a chamber of `rows` rows that begins at `start_cm`, and returns where it ends.
double add_chamber(std::uint32_t chamber, int rows, double start_cm, double most_pitch_cm,
                   DetectorSettings& detector) {
  constexpr double kWidestPadCm = 10;
  constexpr int kMostPads = kMostPadsInRow;
  // The pads fill this much of a sector's width, for each cm of x.
  const double room_per_x = 0.99 * 2 * std::tan(std::numbers::pi / detector.sectors_per_side);
  const double pitch_cm = most_pitch_cm * between(50, 100) / 100;
  const double height_cm = pitch_cm * one_of({1.0, 1.0, 0.4});
  const int first_pads = one_of({61, kMostPads, 4, between(4, kMostPads)});
  const double width_cm = std::min(room_per_x * start_cm / first_pads, kWidestPadCm);
  for (int i = 0; i < rows; ++i) {
    const int pads = first_pads + static_cast<int>(room_per_x * i * pitch_cm / width_cm);
    detector.rows.rows.at(detector.rows.count++) = {
        chamber, static_cast<float>(start_cm + (i + 0.5) * pitch_cm),
        static_cast<std::uint32_t>(std::min(pads, kMostPads)), static_cast<float>(width_cm),
        static_cast<float>(height_cm)};
  }
  return start_cm + rows * pitch_cm;
}

DetectorSettings draw_detector() {
  DetectorSettings detector;
  detector.sectors_per_side = between(kFewestSectorsPerSide, kSectors / 2);
  detector.drift_length = static_cast<float>(one_of({250, 400, between(40, 400)}));
  int rows_left = between(12, one_of({24, 50, 50, int{kRows}}));
  if (chance(8)) rows_left = kRows;
  const double most_pitch_cm = std::min(200.0 / rows_left, 4.0);
  double start_cm = between(40, 100);
  const int chambers = between(1, kChambers);
  for (int chamber = 0; chamber < chambers; ++chamber) {
    const int later = chambers - 1 - chamber;
    const int rows = later == 0 ? rows_left : between(1, rows_left - later);
    start_cm = add_chamber(chamber, rows, start_cm, most_pitch_cm, detector);
    start_cm += one_of({0, 1, 8});
    rows_left -= rows;
  }
  return detector;
}

}  // namespace

rc::Gen<DetectorSettings> detector() { return rc::gen::exec(draw_detector); }

}  // namespace driftlock::gen
