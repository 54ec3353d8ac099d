#include "src/campaign/frame_settings.hpp"

#include <driftlock/simulator/simulator.hpp>
#include "src/reco/setup.hpp"

namespace driftlock::campaign {
namespace {

template <class T>
void assign_if_given(Settings& settings, const char* option, const char* key,
                     std::optional<T> value) {
  if (value) in_context(option, [&] { assign(settings, key, std::to_string(*value)); });
}

}  // namespace

Settings simulation_settings(const Settings& preset, const SimulationOptions& options) {
  configuration_of(reco::Configuration::from_preset(preset), options).check_detector();
  Settings settings = with_options(preset, options);
  if (options.orbits)
    in_context("--orbits", [&] { simulator::set_orbits(settings, *options.orbits); });
  assign_if_given(settings, "--tracks", "sim.tracks", options.tracks);
  if (options.tracks) settings.sim.multiplicity = {0, 0};
  assign_if_given(settings, "--seed", "sim.seed", options.seed);
  return settings;
}

}  // namespace driftlock::campaign
