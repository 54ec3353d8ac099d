// Flight through matter, as a chain of short arcs. Between two of them the particle is scattered
// and slowed by what the first has crossed.

#include <driftlock/core/portable_math.hpp>
#include <driftlock/core/species.hpp>
#include <driftlock/simulator/model.hpp>

#include <algorithm>
#include <cmath>

namespace driftlock::simulator {
namespace {

constexpr std::uint32_t kMostStepsPerArc = 24;
/// Without loss, a particle that does not move along z would never end.
constexpr double kLongestFlightCm = 3000;
constexpr double kLightCmPerBin = 29979.2458 * kMicrosecondsPerBin;

struct Matter {
  double radiation_lengths_per_cm;
  double least_loss_gev_per_cm;
  /// Highland's 13.6 MeV, with its logarithmic term for the whole layer.
  double scattering_gev;
};

Matter gas(const RunSettings& run) {
  return {run.material / 28811.7, run.material * 1.8e-6, 0.011};
}

/// Spread evenly up to the wall, with 30 g/cm² to a radiation length.
Matter inner_detectors(const SimSettings& sim) {
  const double per_cm = sim.inner_material / kInnerWallCm;
  return {per_cm, per_cm * 30 * 1.7e-3, 0.0124};
}

class Flight {
 public:
  Flight(const Particle& particle, std::uint32_t index, const Settings& settings)
      : settings_(settings),
        index_(index),
        random_(settings.sim, Purpose::kScattering, index),
        charge_(particle.charge),
        mass_(species_of(particle.pdg)->mass_gev),
        dz_ds_((portable::exp(particle.eta) - portable::exp(-particle.eta)) / 2),
        momentum_(particle.pt_gev * path_per_transverse()),
        time_bin_(particle.collision_time_bin),
        x_(particle.vertex_x_cm),
        y_(particle.vertex_y_cm),
        z_(particle.vertex_z_cm),
        phi_(particle.phi_rad) {
    turn_frame(portable::kPi / 18);
  }

  [[nodiscard]] bool has_ended() const {
    return momentum_ <= 0 || path_cm_ > kLongestFlightCm || !is_in_detector(x_, y_, z_);
  }
  [[nodiscard]] bool is_in_gas() const { return is_beyond_wall(x_, y_); }
  [[nodiscard]] bool has_moved() const { return steps_ > 0; }

  [[nodiscard]] Kinematics kinematics() const {
    const double angle = (wedge_ + 0.5) * portable::kPi / 9;
    const portable::SinCos frame = portable::sin_cos(angle);
    return {static_cast<float>(x_ * frame.cos - y_ * frame.sin),
            static_cast<float>(x_ * frame.sin + y_ * frame.cos),
            z_,
            static_cast<float>(momentum_ / path_per_transverse()),
            static_cast<float>(phi_ + angle),
            static_cast<float>(portable::log(dz_ds_ + path_per_transverse()))};
  }

  /// Flies one arc, which ends at the latest where the particle has left its sector or its matter.
  Passage advance() {
    enter_own_wedge();
    const bool in_gas = is_in_gas();
    const Matter matter = in_gas ? gas(settings_.run) : inner_detectors(settings_.sim);
    const double ionisation = charge_ * charge_ * relative_ionisation(momentum_ / mass_);
    const double loss_per_cm = matter.least_loss_gev_per_cm * ionisation;
    const double energy = std::sqrt(momentum_ * momentum_ + mass_ * mass_);
    const double range_cm = loss_per_cm > 0 ? (energy - mass_) / loss_per_cm : INFINITY;

    const double curvature =
        -double{kCurvaturePerKg} * settings_.run.bz * charge_ * path_per_transverse() / momentum_;
    const double step = std::min(1 / std::max({1.0, 8 * std::fabs(curvature), std::fabs(dz_ds_)}),
                                 range_cm / path_per_transverse());
    const double step_path = step * path_per_transverse();
    // An arc takes at most a tenth of the kinetic energy, or else one step.
    const auto most_steps = static_cast<std::uint32_t>(
        std::clamp<double>(0.1 * range_cm / step_path, 1, kMostStepsPerArc));

    Arc arc = arc_of(curvature * step, step);
    const bool on_side_a = z_ + arc.rise / 2 >= 0;
    Passage passage{index_,
                    wedge_ + (on_side_a ? 0 : kSectorsPerSide),
                    steps_,
                    0,
                    {ionisation, step_path, static_cast<float>(time_bin_)},
                    arc};
    const auto stays = [&](const Vector3& p) {
      return is_beyond_wall(p.x, p.y) == in_gas && is_in_detector(p.x, p.y, p.z) &&
             (!in_gas || (is_in_wedge(p.x, p.y) && (p.z + arc.rise / 2 >= 0) == on_side_a));
    };
    do {
      arc.advance();
    } while (++passage.steps < most_steps && stays(arc.point));

    x_ = arc.point.x;
    y_ = arc.point.y;
    z_ = arc.point.z;
    phi_ += curvature * step * passage.steps;
    steps_ += passage.steps;
    cross(matter, step_path * passage.steps, energy, range_cm);
    return passage;
  }

 private:
  static bool is_beyond_wall(float x, float y) {
    return x * x + y * y >= kInnerWallCm * kInnerWallCm;
  }
  static bool is_in_detector(float x, float y, float z) {
    return x * x + y * y < kOuterWallCm * kOuterWallCm && std::fabs(z) < kPadPlaneZCm;
  }
  static bool is_in_wedge(float x, float y) { return std::fabs(y) <= x * kTanHalfSector; }

  [[nodiscard]] double path_per_transverse() const { return std::sqrt(1 + dz_ds_ * dz_ds_); }

  void turn_frame(double angle) {
    const portable::SinCos by = portable::sin_cos(angle);
    const auto x = static_cast<float>(x_ * by.cos + y_ * by.sin);
    y_ = static_cast<float>(y_ * by.cos - x_ * by.sin);
    x_ = x;
    phi_ -= angle;
  }

  /// Rounding may put a point on a border outside both wedges, so the turns are limited.
  void enter_own_wedge() {
    for (std::uint32_t turns = 0; turns < kSectorsPerSide && is_in_gas() && !is_in_wedge(x_, y_);
         ++turns) {
      const int heading = y_ > 0 ? 1 : -1;
      wedge_ = neighbour_sector(wedge_, heading);
      turn_frame(heading * portable::kPi / 9);
    }
  }

  [[nodiscard]] Arc arc_of(double turn, double step) const {
    const portable::SinCos half = portable::sin_cos(turn / 2);
    const portable::SinCos along = portable::sin_cos(phi_ + turn / 2);
    const double chord = turn == 0 ? step : step * half.sin / (turn / 2);
    return {{x_, y_, z_},
            static_cast<float>(chord * along.cos),
            static_cast<float>(chord * along.sin),
            static_cast<float>(step * dz_ds_),
            static_cast<float>(1 - 2 * half.sin * half.sin),
            static_cast<float>(2 * half.sin * half.cos)};
  }

  void cross(const Matter& matter, double path_cm, double energy, double range_cm) {
    const double beta = momentum_ / energy;
    path_cm_ += path_cm;
    time_bin_ += path_cm / (beta * kLightCmPerBin);

    // The approximation of small angles fails for the slowest, which then only wander.
    const double angle = std::min(matter.scattering_gev * std::abs(charge_) / (beta * momentum_) *
                                      std::sqrt(matter.radiation_lengths_per_cm * path_cm),
                                  0.3);
    const double secant = path_per_transverse();
    phi_ += std::min(angle * secant, 1.0) * gaussian()(random_);
    const portable::SinCos tilt = portable::sin_cos(angle * gaussian()(random_));
    const double transverse = tilt.cos - dz_ds_ * tilt.sin;
    const double rise = dz_ds_ * tilt.cos + tilt.sin;
    if (transverse < 0) phi_ += portable::kPi;
    dz_ds_ = rise / std::max(std::fabs(transverse), std::fabs(rise) / 100);

    const double kinetic = (energy - mass_) * (1 - path_cm / range_cm);
    momentum_ = path_cm < 0.999 * range_cm ? std::sqrt(kinetic * (kinetic + 2 * mass_)) : 0;
  }

  const Settings& settings_;
  std::uint32_t index_;
  Random random_;
  int charge_;
  double mass_, dz_ds_, momentum_, time_bin_;
  /// In the frame of the sectors `wedge_` and `wedge_` + 18.
  float x_, y_, z_;
  double phi_;
  std::uint32_t wedge_ = 0, steps_ = 0;
  double path_cm_ = 0;
};

}  // namespace

std::vector<Passage> fly_through_matter(Particle& particle, std::uint32_t index,
                                        const Settings& settings) {
  // The slowest spirals take tiny steps, and leave a single spot long before these are used up.
  constexpr int kMostArcs = 2000;
  std::vector<Passage> passages;
  Flight flight(particle, index, settings);
  particle.entry = {};
  for (int arcs = 0; arcs < kMostArcs && !flight.has_ended(); ++arcs) {
    if (!flight.is_in_gas()) {
      flight.advance();
      continue;
    }
    if (passages.empty() && flight.has_moved()) particle.entry = flight.kinematics();
    passages.push_back(flight.advance());
  }
  return passages;
}

Stretch trace_arc(const Passage& passage) {
  Stretch stretch{passage.particle, passage.first_step, {}, passage.ioniser};
  stretch.points.resize(passage.steps + 1);
  Arc arc = passage.arc;
  for (Vector3& point : stretch.points) {
    point = arc.point;
    arc.advance();
  }
  return stretch;
}

}  // namespace driftlock::simulator
