#pragma once

// Applies what users give beside a frame to its settings and conditions.

#include <driftlock/core/frame.hpp>
#include <driftlock/io/frame_file.hpp>
#include <driftlock/reco/configuration.hpp>
#include <driftlock/reco/setup_options.hpp>

namespace driftlock::reco {

/// `base` with --detector, --geometry, --config, --networks, --set and --threads applied, in that
/// order.
Configuration configuration_of(Configuration base, const SetupOptions& options);
/// The same, for a command that must refuse what only the library heeds.
Settings with_options(const Settings& base, const SetupOptions& options);

/// Throws InputError for a setting of the options that has no effect on the work, if they are
/// applied to `base`.
void refuse_idle_options(const Settings& base, const SetupOptions& options,
                         const harness::Work& work);

/// `base` with the pads of --calibration and the map of --distortion in place of its own.
Calibration with_calibration_files(Calibration base, const SetupOptions& options,
                                   const Detector& detector);

/// The detector that the options and the file of --conditions give to data that has none.
DetectorSettings detector_of(const SetupOptions& options);

/// `parts` with that detector, for opening the frame that `configure` will be given. The options
/// must outlast them.
io::FrameParts with_detector_of(const SetupOptions& options, io::FrameParts parts = {});

/// Gives the frame the conditions of --conditions and the settings of the options, for work that
/// runs no stage. Throws InputError if they contradict its detector.
void take_conditions(Frame& frame, const SetupOptions& options);

/// Those of the folder or the timeframe file of --networks.
nn::Models networks_of(const SetupOptions& options);

/// Applies the options to a frame that has been read from `name`, and settles what is automatic.
/// Throws InputError for an option that has no effect on the work, and if the work needs conditions
/// that nothing gives.
void configure(Frame& frame, const std::string& name, const SetupOptions& options,
               const harness::Work& work);
/// The part of that which concerns the files of --calibration, --distortion and --networks.
void take_option_files(Frame& frame, const SetupOptions& options);

/// Whether the options change how a frame was simulated: its detector, its `run` or `sim` settings,
/// or its maps.
bool changes_conditions(const Settings& stored, const Settings& wanted,
                        const SetupOptions& options);

}  // namespace driftlock::reco
