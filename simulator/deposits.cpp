// Where a stretch lies among the pad rows.

#include "simulator/model.hpp"

#include <algorithm>
#include <cmath>

namespace driftlock::simulator {
namespace {

/// A deposit ends at the first point that lies further than this from its start, in y or z.
constexpr float kMostExtentCm = 0.8F;

Crossing place_of(const Stretch& stretch, std::uint32_t sector, std::uint32_t row, float y, float z,
                  const RunSettings& run, const Detector& detector) {
  const RowGeometry& geometry = detector.row[row];
  const float side = detector.side_sign(sector);
  return {stretch.particle, static_cast<std::uint16_t>(sector), static_cast<std::uint16_t>(row),
          side * y / geometry.pad_width_cm + (static_cast<float>(geometry.pads) - 1) / 2,
          stretch.ioniser.time_bin + (detector.drift_length_cm - side * z) / run.drift_per_bin +
              run.time_origin};
}

}  // namespace

std::vector<Deposit> find_crossings(const Stretch& stretch, std::uint32_t sector,
                                    const Settings& settings, const Detector& detector) {
  const std::array<RowGeometry, kRows>& rows = detector.row;
  const auto last_bin = static_cast<float>(time_bins_of(settings) - 1);
  // From the centre of a row's last pad. A particle that passes just beyond that pad still leaves a
  // cluster on it, so it counts as crossing. ALICE's stored frames end at the pad's edge.
  const float reach = detector.is_alice ? 0.5F : 1.5F;
  std::vector<Deposit> crossings;
  crossings.reserve(stretch.points.size());
  const auto cross = [&](std::uint32_t row, const Vector3& from, const Vector3& to) {
    const RowGeometry& g = rows[row];
    const float dy_dx = (to.y - from.y) / (to.x - from.x);
    const float dz_dx = (to.z - from.z) / (to.x - from.x);
    const float z = from.z + (g.x_cm - from.x) * dz_dx;
    const Crossing c = place_of(stretch, sector, row, from.y + (g.x_cm - from.x) * dy_dx, z,
                                settings.run, detector);
    if (c.pad < -reach || c.pad >= static_cast<float>(g.pads - 1) + reach || c.time_bin < 0 ||
        c.time_bin > last_bin) {
      return;
    }
    crossings.push_back({c, z, g.pad_height_cm, dy_dx * g.pad_height_cm, dz_dx * g.pad_height_cm,
                         g.pad_height_cm * std::sqrt(1 + dy_dx * dy_dx + dz_dx * dz_dx)});
  };

  // The first row whose centre does not lie below the point.
  std::uint32_t above =
      std::partition_point(rows.begin(), rows.begin() + detector.rows,
                           [&](const RowGeometry& g) { return g.x_cm < stretch.points[0].x; }) -
      rows.begin();
  for (std::size_t i = 1; i < stretch.points.size(); ++i) {
    const Vector3& to = stretch.points[i];
    while (above < detector.rows && rows[above].x_cm < to.x)
      cross(above++, stretch.points[i - 1], to);
    while (above > 0 && rows[above - 1].x_cm >= to.x) cross(--above, stretch.points[i - 1], to);
  }
  return crossings;
}

std::vector<Deposit> cut_by_rows(const Stretch& stretch, std::uint32_t sector,
                                 const RunSettings& run, const Layout& layout) {
  std::vector<Deposit> deposits;
  deposits.reserve(2 * stretch.points.size());
  std::uint32_t band = layout.band_at(stretch.points[0].x);
  Vector3 start = stretch.points[0];
  float start_step = 0;
  const auto cut = [&](const Vector3& end, float end_step) {
    if (const std::uint32_t row = layout.row_of(band); row < kRows && end_step > start_step) {
      const float z = (start.z + end.z) / 2;
      deposits.push_back(
          {place_of(stretch, sector, row, (start.y + end.y) / 2, z, run, layout), z,
           std::fabs(end.x - start.x), end.y - start.y, end.z - start.z,
           (end_step - start_step) * static_cast<float>(stretch.ioniser.step_path_cm)});
    }
    start = end;
    start_step = end_step;
  };

  for (std::size_t i = 1; i < stretch.points.size(); ++i) {
    const Vector3& a = stretch.points[i - 1];
    const Vector3& b = stretch.points[i];
    for (const std::uint32_t last = layout.band_at(b.x); band != last;) {
      const std::uint32_t next = band < last ? band + 1 : band - 1;
      const float edge = layout.lower_edge(std::max(band, next));
      const float share = std::clamp((edge - a.x) / (b.x - a.x), 0.0F, 1.0F);
      cut({edge, a.y + share * (b.y - a.y), a.z + share * (b.z - a.z)},
          static_cast<float>(i - 1) + share);
      band = next;
    }
    if (i + 1 == stretch.points.size() ||
        std::max(std::fabs(b.y - start.y), std::fabs(b.z - start.z)) > kMostExtentCm) {
      cut(b, static_cast<float>(i));
    }
  }
  return deposits;
}

}  // namespace driftlock::simulator
