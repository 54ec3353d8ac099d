#pragma once

// From options to settings, frames and back ends.

#include <driftlock/cli/options.hpp>
#include <driftlock/core/errors.hpp>
#include <driftlock/core/frame.hpp>
#include <driftlock/harness/findings.hpp>
#include <driftlock/harness/modules.hpp>
#include <driftlock/harness/tolerance.hpp>
#include <driftlock/io/frame_file.hpp>
#include <driftlock/reco/configuration.hpp>

namespace driftlock::cli {

inline constexpr const char* kReference = "cpu";

/// `base` with --config, --networks, --set and --threads applied, in that order.
reco::Configuration configuration_of(reco::Configuration base, const Options& options);
/// The same, for a command that must refuse what only the library heeds.
Settings with_options(const Settings& base, const Options& options);

/// Throws InputError for a setting of the options that has no effect on the work, if they are
/// applied to `base`.
void refuse_idle_options(const Settings& base, const Options& options, const harness::Work& work);

/// The settings of --preset, with --orbits, --tracks, --seed and the other options applied.
Settings simulation_settings(const Settings& preset, const Options& options);

/// `base` with the pads of --calibration and the map of --distortion in place of its own.
Calibration with_calibration_files(Calibration base, const Options& options);

/// Those of the folder or the timeframe file of --networks.
nn::Models networks_of(const Options& options);

/// Applies the options to a frame that has been read, and settles what is automatic. Throws
/// InputError for an option that has no effect on the work, and if the work needs conditions that
/// nothing gives.
void configure(Frame& frame, const Options& options, const harness::Work& work);
/// The part of that which concerns the files of --calibration, --distortion and --networks.
void take_option_files(Frame& frame, const Options& options);

/// How many child processes may work at once.
int processes_of(const ProcessingSettings& processing);

// The option's value, once checked, or else the default.
int schedules_of(const Options& options, int otherwise);
double timeout_of(const Options& options, double otherwise);
harness::Tolerance tolerance_of(const Options& options);
harness::Suppressions suppressions_of(const Options& options);

/// The standard back ends, whether or not they were built, and any others that are installed.
std::vector<std::string> known_backends();

/// Throws InputError if `name` is neither a known back end nor a path.
void require_known_backend(const std::string& name);
harness::Module load_backend(const std::string& name);

/// Replaces the raw pages that a frame from `path` may have by digits, which the back end, or else
/// the reference, unpacks as they are asked for.
void unpack_when_needed(Frame& frame, const std::string& path,
                        std::shared_ptr<Backend> backend = nullptr);

/// Lets the reference decode a frame's pages and compressed clusters as they are asked for.
void decode_when_needed(Frame& frame, const std::string& path);
Frame open_decoded(const std::string& path, io::FrameParts parts = {});

/// Whether the options change how a frame was simulated: its `run` or `sim` settings, or its maps.
bool changes_conditions(const Settings& stored, const Settings& wanted, const Options& options);

void refuse_lone_shard(const Options& options);

/// The one back end of --backend, or the reference.
std::string single_backend(const Options& options);

/// Runs `action`, and names the back end in any BackendUnavailable that it throws.
template <class Action>
decltype(auto) on_backend(const std::string& name, Action&& action) {
  try {
    return action();
  } catch (const BackendUnavailable& error) {
    throw BackendUnavailable("back end " + name + " cannot run here: " + error.what());
  }
}

/// Throws InputError if writing the options' output files would replace one of their inputs.
void refuse_overwriting_inputs(const Options& options);

}  // namespace driftlock::cli
