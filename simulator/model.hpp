#pragma once

// The steps of the simulation, in order.

#include <driftlock/core/backend.hpp>
#include <driftlock/core/events.hpp>
#include "simulator/layout.hpp"
#include "simulator/random.hpp"
#include "src/base/portable_math.hpp"
#include "src/core/drift_time.hpp"

namespace driftlock::simulator {

/// By this many bins after a collision, its last electrons have been read out in ALICE's gas.
inline constexpr int kBinsAfterCollision = 550;
/// From an electron's arrival to the centre of its cluster. The rest of `run.timeOrigin` is a delay
/// in the electronics.
inline constexpr float kShapingDelayBins = 0.97692F;
/// Without loss, a particle that does not move along z would never end.
inline constexpr float kLongestFlightCm = 3000;

/// The same as kBinsAfterCollision, for any gas and detector.
inline int bins_after_collision(const Settings& settings) {
  return std::max(is_alice(settings.detector) ? kBinsAfterCollision : 1,
                  full_drift_bins(settings.run, Detector(settings.detector)));
}

inline std::uint32_t time_bins_of(const Settings& settings) {
  const int last_bin = settings.run.last_time_bin;
  return 1 + (last_bin == kTriggered ? bins_after_collision(settings) : last_bin);
}

/// Suits `sim.padResponse` and `sim.gain` to the pads of any detector but ALICE's. It leaves either
/// alone if it does not have its default.
void match_read_out(Settings& settings);

/// Settles an automatic `run.lastTimeBin`, and matches the read-out. Throws InputError for settings
/// that contradict each other.
Settings checked(Settings settings);
/// Throws InputError unless the particles are those that the settings describe, and can be
/// followed.
void check_given(ConstSpan<Particle> particles, const SimSettings& sim, const Detector& detector);

inline double dz_ds_of(float eta) { return (portable::exp(eta) - portable::exp(-eta)) / 2; }

struct Collision {
  float vertex_z_cm, time_bin;
};

/// The first `count` collisions at `sim.rate`, from `first_bin` on, but none after `last_bin`.
std::vector<Collision> poisson_collisions(const SimSettings& sim, double first_bin, double last_bin,
                                          std::size_t count = SIZE_MAX);

/// The charged ones. With `sim.decays`, each has its `event`.
HostArray<Particle> generate_primaries(const Settings& settings);
void add_neutral_primaries(HostArray<Particle>& particles, const SimSettings& sim);
/// Those that have no parent.
void add_secondaries(HostArray<Particle>& particles, const SimSettings& sim,
                     const DetectorShape& shape);

/// Throws InputError if the frame has no room for one more.
void append_particle(HostArray<Particle>& particles, const Particle& particle);

/// The maps of `given`, and those that it lacks as the settings ask for them.
Calibration draw_imperfections(const SimSettings& sim, Calibration given, const Detector& detector);

struct Vector3 {
  float x, y, z;
};

/// How a particle ionises over a part of its way.
struct Ioniser {
  double ionisation;    ///< Relative to a minimum-ionising particle.
  double step_path_cm;  ///< In space, from one point to the next.
  float time_bin;       ///< When it is there.
};

/// A piece of a helix, in the frame of a sector.
struct Arc {
  Vector3 point;
  float chord_x, chord_y, rise;  ///< The next step.
  float cos_turn, sin_turn;      ///< From each step to the next.

  void advance() {
    point = {point.x + chord_x, point.y + chord_y, point.z + rise};
    const float next_x = chord_x * cos_turn - chord_y * sin_turn;
    chord_y = chord_x * sin_turn + chord_y * cos_turn;
    chord_x = next_x;
  }
};

/// A part of a particle's flight within one sector; cheap to keep, and expanded by `trace`.
struct Passage {
  std::uint32_t particle, sector;
  std::uint32_t first_step, steps;  ///< From the vertex.
  Ioniser ioniser;
  Arc arc;  ///< Only with `sim.fullFlight`.
};

/// A passage as points in its sector's frame.
struct Stretch {
  std::uint32_t particle, first_step;
  std::vector<Vector3> points;
  Ioniser ioniser{};
};

/// The passages of the particle's exact outgoing half turn through the pad rows' volume.
std::vector<Passage> fly_helix(const Particle& particle, std::uint32_t index,
                               const RunSettings& run, const Layout& layout);
Stretch trace_helix(const Passage& passage, const Particle& particle, const RunSettings& run,
                    const Layout& layout);

/// Where a particle decays or converts.
struct Ending {
  Kinematics state;
  double path_cm;
  float delay_bins;  ///< Since its collision.
};

struct Journey {
  std::vector<Passage> passages;
  std::optional<Ending> ending;
};

/// The passages through the gas until the particle leaves it, stops or decays. It starts
/// `delay_bins` after its collision. Sets its `entry`.
Journey fly_through_matter(Particle& particle, std::uint32_t index, float delay_bins,
                           const Settings& settings, const Layout& layout);
Stretch trace_arc(const Passage& passage);

/// Where a neutral particle ends, if that is inside the detector.
std::optional<Ending> fly_straight(const Particle& particle, std::uint32_t index, float delay_bins,
                                   const Settings& settings, const DetectorShape& shape);

/// The particle's own lifetime, times the speed of light. It is infinite if the particle is stable,
/// or if its `flight_cm` is given.
double proper_path_to_decay(const Particle& particle, std::uint32_t index, const SimSettings& sim);

/// What the particle at `index` turns into at the `end` of its flight, neutrinos included.
std::vector<Particle> daughters_of(const Particle& parent, std::uint32_t index,
                                   const Kinematics& end, const SimSettings& sim);

/// The path in space after which a particle is first inside the detector, if it ever is. Outside
/// there is the field, but no matter.
std::optional<double> path_to_detector(const Particle& particle, const RunSettings& run,
                                       const DetectorShape& shape);

/// Moves each point to where its electrons will seem to come from. The map may be empty.
void distort(Stretch& stretch, std::uint32_t sector, ConstSpan<Shift> map,
             const DetectorShape& shape);

/// A short, straight part of a stretch over one row.
struct Deposit {
  Crossing centre;
  float z;
  float extent_x_cm, extent_y_cm, extent_z_cm, path_cm;
};

/// Where the stretch crosses the rows' centre lines over their pads, each as the deposit of a
/// straight line across the whole row.
std::vector<Deposit> find_crossings(const Stretch& stretch, std::uint32_t sector,
                                    const Settings& settings, const Detector& detector);
/// The whole stretch, cut at the rows' edges and wherever it runs along a row.
std::vector<Deposit> cut_by_rows(const Stretch& stretch, std::uint32_t sector,
                                 const RunSettings& run, const Layout& layout);

/// Ionisation relative to a minimum-ionising particle, by the ALEPH form of the Bethe-Bloch curve.
double relative_ionisation(double beta_gamma);

/// An electron, or a Gaussian cloud of them, that has reached a row and been amplified.
struct Avalanche {
  float pad;  ///< An integer is a pad's centre.
  float arrival_bin;
  float amplitude_adc;
  std::uint32_t particle;
  float sigma_pads = 0, sigma_bins = 0;
};

using RowAvalanches = std::array<std::vector<Avalanche>, kRows>;

/// How many electrons the collisions of a particle with the gas set free.
class ElectronYield {
 public:
  explicit ElectronYield(const SimSettings& sim);

  std::uint32_t of_collision(Random& random) const;
  /// Of a Poisson-distributed number of collisions, drawn one by one.
  std::uint32_t one_by_one(float mean_collisions, Random& random) const;
  /// The same distribution, from a table of sums.
  std::uint32_t at_once(float mean_collisions, Random& random) const;

 private:
  [[nodiscard]] std::uint32_t at_rank(double rank) const;

  /// Entry n is the probability that a collision frees at most n + 1 electrons.
  std::vector<double> at_most_;
  /// The share of collisions that the table of sums covers.
  double soft_share_;
  /// For each tabulated mean, and each sum, the probability of at most that sum.
  std::vector<float> sum_at_most_;
  /// Where to start searching that, for each mean and each range of probabilities.
  std::vector<std::uint16_t> least_sum_;
};

class Gas {
 public:
  /// The layout must outlive it.
  Gas(const Settings& settings, const Layout& layout);

  /// Ionises the gas along a stretch, and drifts the electrons to the pad plane.
  void ionise(const Stretch& stretch, std::uint32_t sector, RowAvalanches& rows) const;

 private:
  void by_electron(const Stretch& stretch, std::uint32_t sector, RowAvalanches& rows) const;
  /// A cloud's charge and centre fluctuate as those of single electrons would, but not its shape.
  void by_cloud(const Stretch& stretch, std::uint32_t sector, RowAvalanches& rows) const;

  Settings settings_;
  const Layout& layout_;
  ElectronYield yield_;
  Distribution gain_;  ///< Of an amplified electron, with mean 1.
};

/// One row's digits, ascending.
struct RowDigits {
  HostArray<Cell> cell;
  HostArray<float> charge_adc;
  Lists labels = Lists::none();
};

/// What each pad of a chamber loses in each time bin. It is empty without `sim.commonMode`.
std::vector<float> common_mode(const RowAvalanches& rows, std::uint32_t chamber,
                               const Settings& settings, const Detector& detector);

/// Pad response, gain, shaping, noise and zero suppression. The avalanches are grouped by particle.
RowDigits digitise(ConstSpan<Avalanche> avalanches, std::uint32_t global_row,
                   const Conditions& conditions, const Detector& detector,
                   ConstSpan<float> common_mode_adc = {});

}  // namespace driftlock::simulator
