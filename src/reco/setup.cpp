#include "src/reco/setup.hpp"

#include <driftlock/harness/runner.hpp>
#include <driftlock/io/frame_file.hpp>
#include <driftlock/io/onnx/models.hpp>
#include "src/core/knowledge.hpp"
#include "src/harness/record.hpp"
#include "src/io/calibration_tables.hpp"
#include "src/io/conditions_file.hpp"
#include "src/io/o2/dump.hpp"

#include <ranges>

namespace driftlock::reco {
namespace {

/// What the commands have in place of a setting of the library.
std::string advice_for(const std::string& key) {
  constexpr std::array<std::pair<const char*, const char*>, 8> kAdvice{
      {{"backend.", "give --backend, and the reference does the stages that it lacks"},
       {"workflow.steps", "give reco --steps"},
       {"workflow.dumpFolder", "give reco --dump"},
       {"calibration.pads", "give --calibration"},
       {"calibration.distortion", "give --distortion"},
       {"calibration.networks", "give --networks"},
       {"qa.", "use the command qa"},
       {"display.", "use the command display"}}};
  for (const auto& [prefix, advice] : kAdvice) {
    if (key.starts_with(prefix)) return advice;
  }
  return "the commands have no use for it";
}

/// Data that names no detector may have been read for another than it is given later.
void require_fit(const Frame& frame, const DetectorSettings& as_read) {
  if (is_same_detector(as_read, frame.conditions.settings.detector)) return;
  const Detector detector = frame.conditions.detector();
  if (frame.digits) check_digits(frame.digits->host(), kMaxTimeBin + 1, detector);
  if (frame.clusters) validate(frame.clusters->host(), detector);
  if (frame.sector_tracks) validate(frame.sector_tracks->host(), kNoIndex, detector);
  if (frame.tracks) validate(frame.tracks->host(), detector);
  if (frame.truth) validate(frame.truth->host(), detector);
}

Configuration without_library_settings(Configuration all) {
  for (const SettingDescription& each : all.describe() | std::views::drop(describe({}).size())) {
    if (each.value == each.default_value) continue;
    throw InputError(each.key + " is a setting of the library; " + advice_for(each.key));
  }
  return all;
}

}  // namespace

Configuration configuration_of(Configuration base, const SetupOptions& options) {
  Configuration all = std::move(base);
  if (!options.detector.empty())
    in_context("--detector", [&] { all.set_detector(options.detector); });
  if (!options.geometry.empty()) all.load_geometry(options.geometry);
  const RowTable rows_of_geometry = all.detector.rows;
  if (!options.config.empty()) all.load(options.config);
  if (!options.networks.empty()) all.nn.enabled = true;
  for (const std::string& overrides : options.overrides)
    in_context("--set", [&] { all.apply(overrides); });
  if (!options.geometry.empty() && all.detector.rows != rows_of_geometry)
    throw InputError("--geometry and the setting detector.rows give different rows; keep only one");
  if (options.threads)
    in_context("--threads",
               [&] { all.set("processing.threads", std::to_string(*options.threads)); });
  return all;
}

Settings with_options(const Settings& base, const SetupOptions& options) {
  return without_library_settings(configuration_of(Configuration::from_preset(base), options))
      .conditions()
      .settings;
}

void refuse_idle_options(const Settings& base, const SetupOptions& options,
                         const harness::Work& work) {
  configuration_of(Configuration::from_preset(base), options).refuse_idle_settings(work);
}

Calibration with_calibration_files(Calibration base, const SetupOptions& options,
                                   const Detector& detector) {
  return io::with_calibration_files(std::move(base), options.calibration, options.distortion,
                                    detector);
}

DetectorSettings detector_of(const SetupOptions& options) {
  Frame frame{{.provenance = nothing_known()}};
  take_conditions(frame, options);
  return frame.conditions.settings.detector;
}

io::FrameParts with_detector_of(const SetupOptions& options, io::FrameParts parts) {
  parts.detector = [&options] { return detector_of(options); };
  return parts;
}

void take_conditions(Frame& frame, const SetupOptions& options) {
  Conditions& conditions = frame.conditions;
  const DetectorSettings as_read = conditions.settings.detector;
  if (!options.conditions.empty()) io::take_conditions_from(options.conditions, conditions);
  if (!(options.detector + options.geometry + options.config).empty() ||
      !options.overrides.empty()) {
    const Configuration all = configuration_of(Configuration(conditions), options);
    if (frame.pages) require_alice(all.detector, kPagesNeedAlice);
    all.check_detector();
    conditions = all.conditions();
  }
  require_fit(frame, as_read);
}

nn::Models networks_of(const SetupOptions& options) {
  if (!io::is_hdf5(options.networks)) return io::read_models(options.networks);
  nn::Models models = io::open_frame(options.networks, io::FrameParts::none()).conditions.models;
  if (models == nn::Models{})
    throw InputError(options.networks +
                     " holds no networks; reco stores them with --embed-networks");
  return models;
}

void take_option_files(Frame& frame, const SetupOptions& options) {
  Conditions& conditions = frame.conditions;
  conditions.calibration =
      with_calibration_files(std::move(conditions.calibration), options, conditions.detector());
  if (options.networks.empty()) return;
  if (!conditions.settings.nn.enabled || (!frame.digits && !frame.pages))
    throw InputError("--networks needs digits to cluster, and nn.enabled left on");
  conditions.models = networks_of(options);
}

void configure(Frame& frame, const std::string& name, const SetupOptions& options,
               const harness::Work& work) {
  Conditions& conditions = frame.conditions;
  const DetectorSettings as_read = conditions.settings.detector;
  if (!options.conditions.empty()) io::take_conditions_from(options.conditions, conditions);
  Configuration all =
      without_library_settings(configuration_of(Configuration(conditions), options));
  in_context(name, [&] {
    if (frame.pages) require_alice(all.detector, kPagesNeedAlice);
    if (!is_alice(all.detector) && io::is_dump(name)) require_alice(all.detector, kDumpsNeedAlice);
  });
  all.check_detector();
  if (work.keeps_only_stream) all.prefer_lossless();
  all.refuse_idle_settings(work);
  // These record the past, so a file's defaults must not replace them.
  all.sim = conditions.settings.sim;
  refuse_reversed_ranges(all);
  conditions = all.conditions();
  take_option_files(frame, options);
  in_context(name, [&] {
    require_fit(frame, as_read);
    for (const Stage stage : work.stages) {
      require_conditions(conditions, stage);
      if (stage == Stage::kClustering) harness::require_own_networks(conditions);
    }
  });
  harness::resolve_settings(frame);
}

bool changes_conditions(const Settings& stored, const Settings& wanted,
                        const SetupOptions& options) {
  return !options.conditions.empty() || !options.calibration.empty() ||
         !options.distortion.empty() || !is_same_detector(stored.detector, wanted.detector) ||
         !overrides_between({.run = stored.run, .sim = stored.sim},
                            {.run = wanted.run, .sim = wanted.sim})
              .empty();
}

}  // namespace driftlock::reco
