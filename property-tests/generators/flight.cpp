#include <driftlock/properties/generators/flight.hpp>

#include <driftlock/properties/generators/draw.hpp>
#include <driftlock/properties/generators/generators.hpp>
#include <driftlock/properties/oracles/oracles.hpp>

#include <cmath>
#include <numbers>
#include <random>

namespace driftlock::gen {
namespace {

constexpr double kSectorAngle = std::numbers::pi / 9;
constexpr double kStepCm = 0.5;

class Flyer {
 public:
  Flyer(const Flight& flight, const RunSettings& run) : f_(flight), run_(run), random_(f_.seed) {}

  void fly(ClusterList& list) {
    for (; f_.path_cm > 0 && std::fabs(f_.z_cm) < 245; f_.path_cm -= kStepCm) {
      add_crossings(list);
      const double turn = -0.000299792458 * run_.bz * f_.q_over_pt * kStepCm;
      f_.x_cm += kStepCm * std::cos(f_.phi_rad + turn / 2);
      f_.y_cm += kStepCm * std::sin(f_.phi_rad + turn / 2);
      f_.z_cm += kStepCm * f_.dz_ds;
      f_.phi_rad += turn;
      if (f_.material > 0) cross_gas();
    }
  }

 private:
  double uniform() { return static_cast<double>(random_()) / std::minstd_rand::max(); }
  double gaussian() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }
  bool happens(int percent) { return 100 * uniform() < percent; }

  /// A pion, by Highland's formula for 2 m of gas and by Bethe's without the density effect.
  void cross_gas() {
    const double stretch = std::hypot(1, f_.dz_ds);
    const double path = f_.material * kStepCm * stretch;
    const double p = stretch / std::fabs(f_.q_over_pt);
    const double beta = p / std::hypot(p, 0.13957);
    const double angle =
        0.0136 / (beta * p) * std::sqrt(path / 28811.7) * (1 + 0.038 * std::log(200 / 28811.7));
    f_.phi_rad += angle * stretch * gaussian();
    f_.dz_ds += angle * stretch * stretch * gaussian();
    const double loss = path * 1.025e-3 * 0.153e-3 *
                        (std::log(5940 * std::pow(p / 0.13957, 2)) / (beta * beta) - 1);
    f_.q_over_pt = std::copysign(std::hypot(1, f_.dz_ds) / (p - loss / beta), f_.q_over_pt);
  }

  /// Of the rows that the next step crosses.
  void add_crossings(ClusterList& list) {
    const auto azimuth = static_cast<int>(std::floor(std::atan2(f_.y_cm, f_.x_cm) / kSectorAngle));
    const double frame = (azimuth + 0.5) * kSectorAngle;
    const double x = f_.x_cm * std::cos(frame) + f_.y_cm * std::sin(frame);
    const double y = f_.y_cm * std::cos(frame) - f_.x_cm * std::sin(frame);
    const double cos_phi = std::cos(f_.phi_rad - frame);
    if (std::fabs(cos_phi) < 0.4) return;
    for (std::uint32_t row = 0; row < kRows; ++row) {
      const RowGeometry& g = row_geometry()[row];
      const double path = (g.x_cm - x) / cos_phi;
      if (path < 0 || path >= kStepCm || happens(f_.missing_percent)) continue;
      const double z = f_.z_cm + path * f_.dz_ds;
      const std::uint32_t global_row =
          neighbour_sector(z >= 0 ? 0 : kSectorsPerSide, azimuth) * kRows + row;
      const double way = g.pad_height_cm * std::hypot(1, f_.dz_ds) / std::fabs(cos_phi);
      double at_y = y + path * std::sin(f_.phi_rad - frame) + f_.jitter_cm * gaussian();
      const double drift = 250 - std::fabs(z) + f_.jitter_cm * gaussian();
      if (happens(f_.displaced_percent)) at_y += 0.7;
      add_cluster(global_row, at_y, drift, way, list);
      if (2 * std::fabs(z) < f_.overlap_cm * std::fabs(f_.dz_ds)) {
        add_cluster((global_row + kGlobalRows / 2) % kGlobalRows, at_y, 500 - drift, way, list);
      }
      if (happens(f_.companion_percent)) {
        add_cluster(global_row, at_y + 1.2, drift + gaussian(), way, list);
      }
    }
  }

  void add_cluster(std::uint32_t global_row, double y, double drift, double way,
                   ClusterList& list) {
    const RowGeometry& g = row_geometry()[global_row % kRows];
    const double pad = side_sign(global_row / kRows) * y / g.pad_width_cm + (g.pads - 1) / 2.0;
    if (pad < 0 || pad > g.pads - 1) return;
    const double gain = f_.varied ? 0.1 + 3 * uniform() : 1;
    const auto width = [&] { return static_cast<std::uint8_t>(f_.varied ? random_() % 40 : 16); };
    Cluster cluster{0,
                    static_cast<std::uint16_t>(std::lround(64 * pad)),
                    width(),
                    width(),
                    static_cast<std::uint16_t>(std::lround(gain * kPeakChargePerCm * way)),
                    static_cast<std::uint16_t>(std::lround(gain * kTotalChargePerCm * way))};
    cluster.set_time_and_flags(
        std::lround(64 * (f_.collision_bin + run_.time_origin + drift / run_.drift_per_bin)),
        f_.varied && happens(30) ? random_() % 16 : 0);
    list.emplace_back(global_row, cluster);
  }

  Flight f_;
  RunSettings run_;
  std::minstd_rand random_;
};

Settings draw_merging_settings() {
  Settings s;
  s.run.last_time_bin = one_of({899, kTriggered, kMaxLastTimeBin});
  s.run.bz = one_of({-5.0F, 5.0F, -5.0F, 7.0F, 0.0F});
  sometimes(s.run.material, {0, 100});
  sometimes(s.select.shared_fraction, {1});  // Keeps the clones.
  sometimes(s.select.min_hits, {3});
  sometimes(s.follow.max_gap, {1});
  sometimes(s.merge.max_slope, {0.002F, 1});
  sometimes(s.merge.max_chi2, {3, 100000});
  sometimes(s.merge.electrode, {false});
  sometimes(s.merge.looper_q, {1, 9});
  sometimes(s.merge.looper_chi2, {0.3F, 100000});
  sometimes(s.fit.rounds, {1, 3});
  sometimes(s.fit.max_chi2, {2, 1000000});
  sometimes(s.fit.max_residual, {Floats2{0.1F, 5}, Floats2{5, 0.1F}});
  sometimes(s.fit.error_scale, {Floats2{1, 1}});
  sometimes(s.fit.reference_x, {51, 160});
  sometimes(s.tube.radius, {0, 10});
  sometimes(s.dedx.low, {0, 128, between(1, 60)});
  sometimes(s.dedx.high, {0, 128, between(61, 127)});
  return s;
}

/// One in four loops, and one in four crosses the electrode. All start near the seam of the
/// sectors' numbers.
Flight draw_flight(const RunSettings& run) {
  const int kind = between(0, 3);
  const double side = one_of({1, -1});
  Flight f{.z_cm = side * between(1, 8),
           .phi_rad = between(-600, 600) / 1000.0,
           .q_over_pt = between(-500, 500) / 100.0,
           .dz_ds = side * between(0, 100) / 100,
           .jitter_cm = one_of({0.05, 0.0, 0.15}),
           .missing_percent = one_of({0, 5, 15}),
           .displaced_percent = one_of({0, 5}),
           .companion_percent = one_of({0, 10}),
           .varied = chance(70),
           .seed = between(1, 1000000)};
  if (run.last_time_bin != kTriggered) f.collision_bin = run.last_time_bin - between(600, 899);
  if (kind == 2) {
    const int crossing_cm = between(110, 220);
    f.dz_ds = -f.z_cm / crossing_cm;
    f.overlap_cm = one_of({0, 6, between(0, 12)});
    // It passes the seam at the same place.
    if (chance(50)) f.phi_rad = 0.000299792458 * run.bz * f.q_over_pt * crossing_cm / 2;
  }
  if (kind == 3) {
    f.q_over_pt = one_of({1, -1}) * between(550, 1000) / 100.0;
    f.dz_ds = side * between(0, 20) / 100;
    f.path_cm = between(500, 1200);
  }
  return f;
}

Frame draw_flight_frame() {
  Frame frame{{draw_merging_settings()}};
  const RunSettings run = frame.conditions.settings.run;
  ClusterList list;
  for (const Flight& flight : list_of(one_of({8, 24}), [run] { return draw_flight(run); })) {
    add_flight(flight, run, list);
  }
  frame.clusters = oracle::frame_of(list);
  if (chance(30)) {
    for (std::uint32_t pad = 0; pad < kPads; pad += 3) frame.conditions.calibration.set_dead(pad);
  }
  if (chance(40)) {
    // Rough, so that a wrong node or a wrong drift length shows.
    std::minstd_rand random(between(1, 1000000));
    const auto shift = [&] { return static_cast<float>(random() % 201) / 1000 - 0.1F; };
    frame.conditions.calibration.distortion.resize(kDistortionNodes);
    for (Shift& node : frame.conditions.calibration.distortion) node = {shift(), shift(), shift()};
  }
  return frame;
}

}  // namespace

void add_flight(const Flight& flight, const RunSettings& run, ClusterList& list) {
  Flyer(flight, run).fly(list);
}

rc::Gen<Frame> flight_frame() { return rc::gen::exec(draw_flight_frame); }

}  // namespace driftlock::gen
