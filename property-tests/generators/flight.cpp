#include "property-tests/generators/flight.hpp"

#include <cmath>
#include <numbers>
#include <random>

namespace driftlock::gen {
namespace {

constexpr double kStepCm = 0.5;

class Flyer {
 public:
  Flyer(const Flight& flight, const RunSettings& run, const Detector& detector)
      : f_(flight), run_(run), detector_(detector), random_(f_.seed) {}

  void fly(ClusterList& list) {
    for (; f_.path_cm > 0 && std::fabs(f_.z_cm) < detector_.drift_length_cm - 5;
         f_.path_cm -= kStepCm) {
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
    const double length = detector_.drift_length_cm;
    const double sector_angle = 2 * std::numbers::pi / detector_.sectors_per_side;
    const auto azimuth = static_cast<int>(std::floor(std::atan2(f_.y_cm, f_.x_cm) / sector_angle));
    const double frame = (azimuth + 0.5) * sector_angle;
    const double x = f_.x_cm * std::cos(frame) + f_.y_cm * std::sin(frame);
    const double y = f_.y_cm * std::cos(frame) - f_.x_cm * std::sin(frame);
    const double cos_phi = std::cos(f_.phi_rad - frame);
    if (std::fabs(cos_phi) < 0.4) return;
    for (std::uint32_t row = 0; row < detector_.rows; ++row) {
      const RowGeometry& g = detector_.row[row];
      const double path = (g.x_cm - x) / cos_phi;
      if (path < 0 || path >= kStepCm || happens(f_.missing_percent)) continue;
      const double z = f_.z_cm + path * f_.dz_ds;
      const std::uint32_t sector =
          detector_.neighbour(z >= 0 ? 0 : detector_.sectors_per_side, azimuth);
      const std::uint32_t global_row = sector * kRows + row;
      const double way = g.pad_height_cm * std::hypot(1, f_.dz_ds) / std::fabs(cos_phi);
      double at_y = y + path * std::sin(f_.phi_rad - frame) + f_.jitter_cm * gaussian();
      const double drift = length - std::fabs(z) + f_.jitter_cm * gaussian();
      if (happens(f_.displaced_percent)) at_y += 0.7;
      add_cluster(global_row, at_y, drift, way, list);
      if (2 * std::fabs(z) < f_.overlap_cm * std::fabs(f_.dz_ds)) {
        add_cluster(detector_.facing(sector) * kRows + row, at_y, 2 * length - drift, way, list);
      }
      if (happens(f_.companion_percent)) {
        add_cluster(global_row, at_y + 1.2, drift + gaussian(), way, list);
      }
    }
  }

  void add_cluster(std::uint32_t global_row, double y, double drift, double way,
                   ClusterList& list) {
    const RowGeometry& g = detector_.row[global_row % kRows];
    const double pad =
        detector_.side_sign(global_row / kRows) * y / g.pad_width_cm + (g.pads - 1) / 2.0;
    if (pad < 0 || pad > g.pads - 0.01) return;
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
  const Detector& detector_;
  std::minstd_rand random_;
};

}  // namespace

void add_flight(const Flight& flight, const RunSettings& run, ClusterList& list,
                const Detector& detector) {
  Flyer(flight, run, detector).fly(list);
}

}  // namespace driftlock::gen
