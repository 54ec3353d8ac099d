#include <driftlock/properties/draw.hpp>
#include <driftlock/properties/generators.hpp>
#include <driftlock/properties/oracles.hpp>

#include <cmath>
#include <numbers>
#include <random>

namespace driftlock::gen {
namespace {

Settings draw_tracking_settings(const DetectorSettings& detector) {
  Settings s{.detector = detector};
  s.run.last_time_bin = one_of({899, kTriggered, kMaxLastTimeBin});
  s.run.bz = one_of({-5.0F, 5.0F, 2.0F, 0.0F});
  sometimes(s.link.window, {1, 6});
  sometimes(s.link.slope, {0, 1});
  sometimes(s.follow.max_window2, {0.2F, 2, 30});
  sometimes(s.follow.window_factor, {0.2F, 0.5F});
  sometimes(s.follow.y_weight, {0, 1});
  sometimes(s.follow.seed_misses, {1, 6});
  sometimes(s.follow.max_gap, {0, 1, 9});
  sometimes(s.track.max_q, {3});
  sometimes(s.error.seed_extra, {Floats2{0, 0}});
  sometimes(s.select.shared_fraction, {0, 0.5F, 1});
  sometimes(s.select.shared_floor, {1});
  sometimes(s.select.min_hits, {0, 3, 40, between(1, 20)});
  sometimes(s.extend.enabled, {false});
  sometimes(s.extend.min_rows, {0, between(5, 30)});
  sometimes(s.extend.row_range, {152, between(10, 45)});
  sometimes(s.extend.edge, {Floats2{0.3F, 0.9F}, Floats2{0.9F, 0.3F}});
  sometimes(s.extend.min_hits, {1, 30, between(2, 20)});
  return s;
}

/// A particle from the beam line, and how its clusters are spoiled.
struct Helix {
  int phi_mrad;  ///< From the centre of the frame's sector.
  int q_over_pt_percent, dz_ds_percent, vertex_z_cm, delay_bins;
  int jitter, missing_percent, twin_percent, gap_row, gap_rows;
  int seed;
};

/// Half of them cross a sector's border a few rows from either end, where they must be
/// extrapolated.
Helix draw_helix(float bz, const Detector& detector) {
  const bool aimed = bz != 0 && chance(50);
  // A stiff track would run along the dead strip between the sectors for too many rows.
  const int q_over_pt_percent =
      aimed ? static_cast<int>(static_cast<float>(one_of({-5, 5}) * between(250, 450)) / bz)
            : one_of({between(-150, 150), between(-500, 500), between(-1300, 1300), 0});
  const std::uint32_t row = one_of({between(9, 30), between(125, 143)}) * detector.rows / kRows;
  const double radius = double{detector.row[row].x_cm} / detector.cos_half_sector;
  const auto border_mrad = static_cast<int>(std::lround(1000 * detector.azimuth_of(0)));
  const double half_turn =
      std::asin(std::clamp(-0.00015 * bz * q_over_pt_percent / 100 * radius, -1.0, 1.0));
  const int aimed_mrad = one_of({-border_mrad, border_mrad}) - static_cast<int>(1000 * half_turn);
  return {aimed ? aimed_mrad : between(-border_mrad - 75, border_mrad + 75),
          q_over_pt_percent,
          one_of({between(0, 120), 30, 0}),
          between(0, 6),
          one_of({0, between(0, 300)}),
          one_of({0, 16, 60}),
          one_of({0, 5, 25}),
          one_of({0, 0, 20}),
          between(0, static_cast<int>(detector.rows) - 1),
          one_of({0, 4, 5, 20}),
          between(1, 1000000)};
}

void add_clusters(const Helix& h, std::uint32_t centre, int turn, const RunSettings& run,
                  const Detector& detector, ClusterList& list) {
  std::minstd_rand random(h.seed + turn + 1);
  const auto noise = [&](int reach) {
    return static_cast<int>(random() % (2 * reach + 1)) - reach;
  };
  const auto happens = [&](int percent) { return std::cmp_less(random() % 100, percent); };
  const std::uint32_t sector = detector.neighbour(centre, turn);
  const double start =
      h.phi_mrad / 1000.0 - turn * 2 * std::numbers::pi / detector.sectors_per_side;
  const double curvature = -0.000299792458 * run.bz * h.q_over_pt_percent / 100;
  const int start_bin =
      run.last_time_bin == kTriggered ? 0 : run.last_time_bin - 899 + h.delay_bins;
  for (int row = 0; std::cmp_less(row, detector.rows); ++row) {
    const RowGeometry& g = detector.row[row];
    const double sin_phi = std::sin(start) + curvature * g.x_cm;
    if (std::fabs(sin_phi) >= 1 || std::cos(start) <= 0) return;
    const double y = g.x_cm * std::tan((start + std::asin(sin_phi)) / 2);
    const double path =
        curvature != 0 ? (std::asin(sin_phi) - start) / curvature : std::hypot(g.x_cm, y);
    const double drift =
        double{detector.drift_length_cm} - h.vertex_z_cm - path * h.dz_ds_percent / 100;
    const auto pad =
        std::lround(64 * (detector.side_sign(sector) * y / g.pad_width_cm + (g.pads - 1) / 2.0)) +
        noise(h.jitter);
    const auto time = std::lround(64 * (start_bin + drift / run.drift_per_bin)) + noise(h.jitter);
    if (drift < 2 || happens(h.missing_percent) ||
        (row >= h.gap_row && row < h.gap_row + h.gap_rows))
      continue;
    // A twin lies at the very same place, or just beside it.
    for (int copy = happens(h.twin_percent) ? 2 : 1; copy > 0; --copy) {
      const long shifted = pad + (copy == 2 ? 48L * noise(1) : 0);
      if (shifted < 0 || shifted >= g.pads * 64L) continue;
      Cluster cluster{0,
                      static_cast<std::uint16_t>(shifted),
                      20,
                      20,
                      static_cast<std::uint16_t>(40 + noise(30)),
                      static_cast<std::uint16_t>(200 + noise(150))};
      cluster.set_time_and_flags(time, random() % 16);
      list.emplace_back(sector * kRows + row, cluster);
    }
  }
}

/// A sector in the middle of a side, or one at either end of a side's numbers.
std::uint32_t draw_sector(const DetectorShape& shape) {
  return one_of({3U, 0U, shape.sectors_per_side - 1, shape.sectors_per_side, shape.sectors() - 1});
}

Frame draw_helix_frame(const DetectorSettings& described) {
  const Detector detector(described);
  Frame frame{{draw_tracking_settings(described)}};
  const std::uint32_t centre = draw_sector(detector);
  ClusterList list;
  const float bz = frame.conditions.settings.run.bz;
  for (const Helix& helix :
       list_of(one_of({12, 40}), [bz, detector] { return draw_helix(bz, detector); })) {
    for (const int turn : {-1, 0, 1})
      add_clusters(helix, centre, turn, frame.conditions.settings.run, detector, list);
  }
  frame.clusters = oracle::frame_of(list);

  const auto rows = static_cast<int>(detector.rows);
  for (const int row : list_of(3, [rows] { return between(0, rows - 6); })) {
    const std::uint32_t first = pad_index(centre, detector.row[row], 0);
    const std::uint32_t stride = between(1, 2);
    for (std::uint32_t pad = first; pad < pad_index(centre, detector.row[row + 5], 0);
         pad += stride) {
      frame.conditions.calibration.set_dead(pad, detector);
    }
  }
  return frame;
}

/// A circle through two points of the border between `centre` and the sector `side` of it.
void add_bow(std::uint32_t centre, const RunSettings& run, const Detector& detector,
             ClusterList& list) {
  const int side = one_of({-1, 1});
  const double inner = between(98, 108), outer = between(210, 230), radius = between(130, 200);
  const double depth = between(20, 120), dz_dr = between(10, 40) / 100.0;
  const double along = (inner + outer) / 2;
  const double across = side * std::sqrt(radius * radius - (outer - along) * (outer - along));
  for (const int turn : {0, side}) {
    const std::uint32_t sector = detector.neighbour(centre, turn);
    const double border = (side - 2 * turn) * std::numbers::pi / detector.sectors_per_side;
    const double centre_x = along * std::cos(border) - across * std::sin(border);
    const double centre_y = along * std::sin(border) + across * std::cos(border);
    for (std::uint32_t row = 0; row < detector.rows; ++row) {
      const RowGeometry& g = detector.row[row];
      const double sin_phi = (g.x_cm - centre_x) / radius;
      if (std::fabs(sin_phi) > 0.9) continue;
      const double y = centre_y - side * radius * std::sqrt(1 - sin_phi * sin_phi);
      const double path = radius * (std::asin(sin_phi) - side * border);
      const double pad = detector.side_sign(sector) * y / g.pad_width_cm + (g.pads - 1) / 2.0;
      if (pad < 0 || pad > g.pads - 1) continue;
      const auto time = std::lround(64 * (depth + dz_dr * (90 - path)) / run.drift_per_bin);
      list.emplace_back(
          sector * kRows + row,
          Cluster{static_cast<std::uint32_t>(time),
                  static_cast<std::uint16_t>(std::lround(64 * pad)), 20, 20, 40, 200});
    }
  }
}

Frame draw_bowed_frame() {
  const Detector detector;
  Frame frame{{{.run = {.bz = one_of({-5.0F, 5.0F}), .last_time_bin = one_of({kTriggered, 899})}}}};
  ExtendSettings& extend = frame.conditions.settings.extend;
  sometimes(extend.min_rows, {between(14, 32)});
  sometimes(extend.row_range, {between(14, 32)});
  sometimes(extend.edge, {Floats2{0.3F, 1}, Floats2{1, 0.3F}});
  const std::uint32_t centre = draw_sector(detector);
  ClusterList list;
  for (int bows = between(1, 4); bows > 0; --bows)
    add_bow(centre, frame.conditions.settings.run, detector, list);
  frame.clusters = oracle::frame_of(list);
  return frame;
}

std::pair<std::uint32_t, Cluster> draw_any_cluster(const Detector& detector) {
  const int last_row = static_cast<int>(detector.rows) - 1;
  const std::uint32_t row = one_of({0, 1, 2, last_row, between(0, last_row)});
  const auto last_pad = static_cast<int>(detector.row[row].pads * kPositionUnits - 1);
  const auto width = [] {
    return static_cast<std::uint8_t>(one_of({20, 0, 255, between(0, 255)}));
  };
  const auto charge = [] {
    return static_cast<std::uint16_t>(one_of({17, 0, 992, 25600, 65535, between(0, 2000)}));
  };
  Cluster cluster{
      0,
      static_cast<std::uint16_t>(one_of({2000, 2007, 2008, 0, last_pad, between(0, last_pad)}) %
                                 (last_pad + 1)),
      width(),
      width(),
      charge(),
      charge()};
  // The largest time alone would hide a wrap-around, as it stays the largest.
  cluster.set_time_and_flags(one_of({640, 647, 648, 0, int{kPackedTimeMask}, between(0, 40000),
                                     between(0, kPackedTimeMask)}),
                             between(0, 255));
  const std::uint32_t per_side = detector.sectors_per_side;
  return {one_of({0U, 0U, 1U, per_side - 1, per_side, 2 * per_side - 1}) * kRows + row, cluster};
}

Frame draw_arbitrary_frame(const DetectorSettings& described) {
  const Detector detector(described);
  Frame frame{{{.detector = described}}};
  Settings& settings = frame.conditions.settings;
  settings.run.last_time_bin = one_of({899, kTriggered, kMaxLastTimeBin});
  settings.run.bz = one_of({-5.0F, 0.0F, 20.0F});
  settings.compress = *compress_settings();
  sometimes(settings.decode.time_shift, {0.01F, -10, 500});
  frame.clusters =
      oracle::frame_of(list_of(300, [detector] { return draw_any_cluster(detector); }));

  const auto count = static_cast<int>(frame.clusters->host().size());
  SectorTracks tracks;
  for (const auto& ids : list_of(count > 0 ? 20 : 0, [count] {
         return list_of(8, [count] { return static_cast<ClusterId>(between(0, count - 1)); });
       })) {
    tracks.records.push_back(
        {{.q_over_pt = one_of({0.0F, 1.0F, -19.99F, 20.0F, -1e9F})}, tracks.size(), 0});
    tracks.clusters.push_back(ids);
  }
  std::fill(tracks.sector_start.begin() + 1, tracks.sector_start.end(), tracks.size());
  frame.sector_tracks = tracks;
  return frame;
}

}  // namespace

ClusterList listed(const Clusters& clusters) {
  ClusterList list;
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    for (const Cluster& cluster : clusters.row(row)) list.emplace_back(row, cluster);
  }
  return list;
}

Clusters moved(const Clusters& clusters, int sectors, int bins, const DetectorShape& shape) {
  ClusterList list = listed(clusters);
  for (auto& [row, cluster] : list) {
    row = shape.neighbour(row / kRows, sectors) * kRows + row % kRows;
    cluster.time_and_flags += static_cast<std::uint32_t>(bins) * kPositionUnits;
  }
  return oracle::frame_of(list);
}

rc::Gen<Frame> helix_frame(const DetectorSettings& detector) {
  return rc::gen::exec([detector] { return draw_helix_frame(detector); });
}

rc::Gen<Frame> bowed_frame() { return rc::gen::exec(draw_bowed_frame); }

rc::Gen<Frame> arbitrary_cluster_frame(const DetectorSettings& detector) {
  return rc::gen::exec([detector] { return draw_arbitrary_frame(detector); });
}

rc::Gen<CompressSettings> compress_settings() {
  return rc::gen::exec([] {
    CompressSettings settings{
        .modes = 7 - between(0, 7), .reject = between(0, 2), .order = between(0, 4)};
    sometimes(settings.reject_q, {0.0F, 1.0F});
    sometimes(settings.charge_bits, {0, 1, 11, 16});
    sometimes(settings.width_bits, {0, 1, 8});
    return settings;
  });
}

}  // namespace driftlock::gen
