// A neutral particle flies straight, until it decays, converts or leaves the detector.

#include "simulator/matter.hpp"
#include "src/base/portable_math.hpp"
#include "src/core/species.hpp"

#include <algorithm>
#include <cmath>

namespace driftlock::simulator {
namespace {

class Ray {
 public:
  explicit Ray(const Particle& particle)
      : start_(particle.at_vertex()),
        azimuth_(portable::sin_cos(particle.phi_rad)),
        dz_ds_(dz_ds_of(particle.eta)),
        secant_(std::sqrt(1 + dz_ds_ * dz_ds_)) {}

  [[nodiscard]] double momentum_gev() const { return start_.pt_gev * secant_; }

  /// The paths after which it enters and leaves a cylinder around the beam. What lies behind its
  /// start is cut off, and the two are equal if it misses the cylinder.
  [[nodiscard]] std::array<double, 2> within(double radius_cm) const {
    const double closest = -(start_.x_cm * azimuth_.cos + start_.y_cm * azimuth_.sin);
    const double miss = start_.x_cm * azimuth_.sin - start_.y_cm * azimuth_.cos;
    const double half = std::sqrt(std::max(radius_cm * radius_cm - miss * miss, 0.0));
    return {std::max(closest - half, 0.0) * secant_, std::max(closest + half, 0.0) * secant_};
  }

  [[nodiscard]] Kinematics after(double path_cm) const {
    const double transverse = path_cm / secant_;
    Kinematics there = start_;
    there.x_cm = static_cast<float>(start_.x_cm + transverse * azimuth_.cos);
    there.y_cm = static_cast<float>(start_.y_cm + transverse * azimuth_.sin);
    there.z_cm = static_cast<float>(start_.z_cm + transverse * dz_ds_);
    return there;
  }

 private:
  Kinematics start_;
  portable::SinCos azimuth_;
  double dz_ds_, secant_;
};

/// At high energies it is 7/9. The rise towards that is a rough form for light elements.
double conversions_per_radiation_length(double energy_gev) {
  constexpr double kHalfwayGev = 0.042;
  constexpr double kSteepness = 0.77;
  const double above_threshold = energy_gev - 2 * species_of(kPositron)->mass_gev;
  if (above_threshold <= 0) return 0;
  return 7.0 / 9 / (1 + portable::pow(kHalfwayGev / above_threshold, kSteepness));
}

/// The gas is taken to have no outer end.
double path_to_conversion(const Ray& ray, std::uint32_t index, const Settings& settings,
                          const DetectorShape& shape) {
  const double rate = conversions_per_radiation_length(ray.momentum_gev());
  if (rate == 0) return INFINITY;
  Random random(settings.sim, Purpose::kLifetime, index);
  double lengths_left = -portable::log(random.uniform()) / rate;
  const double in_gas = gas(settings.run).radiation_lengths_per_cm;
  const auto [enters, leaves] = ray.within(shape.inner_wall_cm);
  if (lengths_left < enters * in_gas) return lengths_left / in_gas;
  lengths_left -= enters * in_gas;
  const double inside = inner_detectors(settings.sim, shape).radiation_lengths_per_cm;
  if (lengths_left < (leaves - enters) * inside) return enters + lengths_left / inside;
  lengths_left -= (leaves - enters) * inside;
  return in_gas > 0 ? leaves + lengths_left / in_gas : INFINITY;
}

}  // namespace

std::optional<Ending> fly_straight(const Particle& particle, std::uint32_t index, float delay_bins,
                                   const Settings& settings, const DetectorShape& shape) {
  if (particle.flight_cm > 0) return std::nullopt;
  const Ray ray(particle);
  const double momentum = ray.momentum_gev();
  const double mass = species_of(particle.pdg)->mass_gev;
  const double path_cm =
      particle.pdg == kPhoton
          ? path_to_conversion(ray, index, settings, shape)
          : proper_path_to_decay(particle, index, settings.sim) * momentum / mass;
  if (path_cm > kLongestFlightCm) return std::nullopt;
  const Kinematics end = ray.after(path_cm);
  if (!is_in_detector(end.x_cm, end.y_cm, end.z_cm, shape)) return std::nullopt;
  const double beta = momentum / std::sqrt(momentum * momentum + mass * mass);
  return Ending{end, path_cm, static_cast<float>(delay_bins + path_cm / (beta * kLightCmPerBin))};
}

}  // namespace driftlock::simulator
