// Flight through matter, as a chain of short arcs. Between two of them the particle is scattered
// and slowed by what the first has crossed.

#include "simulator/matter.hpp"
#include "src/base/portable_math.hpp"
#include "src/core/species.hpp"

#include <algorithm>
#include <cmath>

namespace driftlock::simulator {
namespace {

constexpr std::uint32_t kMostStepsPerArc = 24;
constexpr double kLeastStepCm = 0.01;

/// A particle's place and azimuth on its exact helix, as it flies outside the detector.
struct FreeFlight {
  FreeFlight(const Particle& particle, const RunSettings& run, double transverse_cm)
      : z(particle.vertex_z_cm + dz_ds_of(particle.eta) * transverse_cm),
        turn(-double{kCurvaturePerKg} * run.bz * particle.charge / particle.pt_gev *
             transverse_cm) {
    // Whole turns lead back to the same place.
    const double rest = std::remainder(turn, 2 * portable::kPi);
    const double chord =
        turn == 0 ? transverse_cm : transverse_cm * portable::sin_cos(rest / 2).sin / (turn / 2);
    const portable::SinCos along = portable::sin_cos(particle.phi_rad + rest / 2);
    x = particle.vertex_x_cm + chord * along.cos;
    y = particle.vertex_y_cm + chord * along.sin;
    phi = particle.phi_rad + rest;
  }

  double x, y, z, turn, phi;
};

class Flight {
 public:
  Flight(const Particle& particle, std::uint32_t index, float delay_bins, const Settings& settings,
         const Layout& layout)
      : settings_(settings),
        layout_(layout),
        index_(index),
        random_(settings.sim, Purpose::kScattering, index),
        charge_(particle.charge),
        mass_(species_of(particle.pdg)->mass_gev),
        dz_ds_(dz_ds_of(particle.eta)),
        momentum_(particle.pt_gev * path_per_transverse()),
        time_bin_(double{particle.collision_time_bin} + delay_bins),
        x_(particle.vertex_x_cm),
        y_(particle.vertex_y_cm),
        z_(particle.vertex_z_cm),
        phi_(particle.phi_rad),
        end_cm_(particle.flight_cm > 0 ? particle.flight_cm : INFINITY),
        proper_path_left_cm_(proper_path_to_decay(particle, index, settings.sim)) {
    foresee_decay();
    if (particle.flight_cm > 0) approach(particle);
    turn_frame(portable::kPi / layout.sectors_per_side);
  }

  [[nodiscard]] bool has_ended() const {
    return momentum_ <= 0 || path_cm_ > kLongestFlightCm || path_cm_ > end_cm_ - kLeastStepCm ||
           !is_in_detector(x_, y_, z_, layout_);
  }
  [[nodiscard]] bool is_in_gas() const { return is_beyond_wall(x_, y_); }
  [[nodiscard]] bool has_moved() const { return steps_ > 0; }

  /// One that has stopped is absorbed.
  [[nodiscard]] std::optional<Ending> ending(float collision_time_bin) const {
    if (!is_unstable() || momentum_ <= 0 || path_cm_ <= end_cm_ - kLeastStepCm ||
        !is_in_detector(x_, y_, z_, layout_))
      return std::nullopt;
    return Ending{kinematics(), path_cm_, static_cast<float>(time_bin_ - collision_time_bin)};
  }

  [[nodiscard]] Kinematics kinematics() const {
    const double angle = layout_.azimuth_of(wedge_);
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
    const Matter matter = in_gas ? gas(settings_.run) : inner_detectors(settings_.sim, layout_);
    const double ionisation = charge_ * charge_ * relative_ionisation(momentum_ / mass_);
    const double loss_per_cm = matter.least_loss_gev_per_cm * ionisation;
    const double energy = std::sqrt(momentum_ * momentum_ + mass_ * mass_);
    const double range_cm = loss_per_cm > 0 ? (energy - mass_) / loss_per_cm : INFINITY;

    const double curvature =
        -double{kCurvaturePerKg} * settings_.run.bz * charge_ * path_per_transverse() / momentum_;
    const double step = std::min(
        1 / std::max({1 / layout_.longest_step_cm(), 8 * std::fabs(curvature), std::fabs(dz_ds_)}),
        std::min(range_cm, end_cm_ - path_cm_) / path_per_transverse());
    const double step_path = step * path_per_transverse();
    // An arc takes at most a tenth of the kinetic energy, or else one step.
    const auto most_steps = static_cast<std::uint32_t>(std::clamp<double>(
        std::min(0.1 * range_cm, end_cm_ - path_cm_) / step_path, 1, kMostStepsPerArc));

    Arc arc = arc_of(curvature * step, step);
    const bool on_side_a = z_ + arc.rise / 2 >= 0;
    Passage passage{index_, wedge_ + (on_side_a ? 0 : layout_.sectors_per_side),    steps_,
                    0,      {ionisation, step_path, static_cast<float>(time_bin_)}, arc};
    const auto stays = [&](const Vector3& p) {
      return is_beyond_wall(p.x, p.y) == in_gas && is_in_detector(p.x, p.y, p.z, layout_) &&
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
    proper_path_left_cm_ -= step_path * passage.steps * mass_ / momentum_;
    cross(matter, step_path * passage.steps, energy, range_cm);
    foresee_decay();
    return passage;
  }

 private:
  [[nodiscard]] bool is_beyond_wall(float x, float y) const {
    return x * x + y * y >= layout_.inner_wall_cm * layout_.inner_wall_cm;
  }
  [[nodiscard]] bool is_in_wedge(float x, float y) const {
    return std::fabs(y) <= x * layout_.tan_half_sector;
  }

  [[nodiscard]] double path_per_transverse() const { return std::sqrt(1 + dz_ds_ * dz_ds_); }

  [[nodiscard]] bool is_unstable() const { return std::isfinite(proper_path_left_cm_); }

  /// As the particle slows down, its clock runs faster, and the place of its decay comes nearer.
  void foresee_decay() {
    if (is_unstable()) end_cm_ = path_cm_ + proper_path_left_cm_ * momentum_ / mass_;
  }

  /// Brings a particle from outside to the detector's wall.
  void approach(const Particle& particle) {
    const double path_cm = path_to_detector(particle, settings_.run, layout_).value_or(0);
    const FreeFlight there(particle, settings_.run, path_cm / path_per_transverse());
    x_ = static_cast<float>(there.x);
    y_ = static_cast<float>(there.y);
    z_ = static_cast<float>(there.z);
    phi_ = there.phi;
    time_bin_ +=
        path_cm * std::sqrt(momentum_ * momentum_ + mass_ * mass_) / (momentum_ * kLightCmPerBin);
    end_cm_ -= path_cm;
  }

  void turn_frame(double angle) {
    const portable::SinCos by = portable::sin_cos(angle);
    const auto x = static_cast<float>(x_ * by.cos + y_ * by.sin);
    y_ = static_cast<float>(y_ * by.cos - x_ * by.sin);
    x_ = x;
    phi_ -= angle;
  }

  /// Rounding may put a point on a border outside both wedges, so the turns are limited.
  void enter_own_wedge() {
    for (std::uint32_t turns = 0;
         turns < layout_.sectors_per_side && is_in_gas() && !is_in_wedge(x_, y_); ++turns) {
      const int heading = y_ > 0 ? 1 : -1;
      wedge_ = layout_.neighbour(wedge_, heading);
      turn_frame(heading * portable::kPi / (layout_.sectors_per_side / 2.0));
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
  const Layout& layout_;
  std::uint32_t index_;
  Random random_;
  int charge_;
  double mass_, dz_ds_, momentum_, time_bin_;
  /// In the frame of the sector `wedge_`, and of the one that faces it.
  float x_, y_, z_;
  double phi_;
  std::uint32_t wedge_ = 0, steps_ = 0;
  /// Within the detector: the path so far, and that at which the particle decays.
  double path_cm_ = 0, end_cm_;
  double proper_path_left_cm_;
};

}  // namespace

std::optional<double> path_to_detector(const Particle& particle, const RunSettings& run,
                                       const DetectorShape& shape) {
  if (is_in_detector(particle.vertex_x_cm, particle.vertex_y_cm, particle.vertex_z_cm, shape))
    return 0;
  constexpr double kFarthestCm = 1e7;
  const double dz_ds = dz_ds_of(particle.eta);
  double transverse_cm = 0;
  if (const double gap = std::fabs(particle.vertex_z_cm) - shape.drift_length_cm; gap >= 0) {
    if (dz_ds * particle.vertex_z_cm >= 0) return std::nullopt;
    transverse_cm = (gap + kLeastStepCm) / std::fabs(dz_ds);
  }
  const double first_turn = FreeFlight(particle, run, transverse_cm).turn;
  // No step is longer than the distance to the wall, so none jumps over the detector.
  while (transverse_cm < kFarthestCm) {
    const FreeFlight at(particle, run, transverse_cm);
    if (std::fabs(at.z) >= shape.drift_length_cm ||
        std::fabs(at.turn - first_turn) > 2 * portable::kPi)
      break;
    const double gap = std::sqrt(at.x * at.x + at.y * at.y) - shape.outer_wall_cm;
    if (gap < -kLeastStepCm) return transverse_cm * std::sqrt(1 + dz_ds * dz_ds);
    transverse_cm += std::max(gap, 0.0) + 10 * kLeastStepCm;
  }
  return std::nullopt;
}

Journey fly_through_matter(Particle& particle, std::uint32_t index, float delay_bins,
                           const Settings& settings, const Layout& layout) {
  // The slowest spirals take tiny steps, and leave a single spot long before these are used up.
  constexpr int kMostArcs = 2000;
  std::vector<Passage> passages;
  Flight flight(particle, index, delay_bins, settings, layout);
  particle.entry = {};
  for (int arcs = 0; arcs < kMostArcs && !flight.has_ended(); ++arcs) {
    if (!flight.is_in_gas()) {
      flight.advance();
      continue;
    }
    if (passages.empty() && flight.has_moved()) particle.entry = flight.kinematics();
    passages.push_back(flight.advance());
  }
  return {std::move(passages), flight.ending(particle.collision_time_bin)};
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
