// The commands that write a timeframe file: simulate, reco and decompress.

#include <driftlock/cli/report.hpp>
#include <driftlock/cli/setup.hpp>
#include <driftlock/core/settings_text.hpp>
#include <driftlock/core/text.hpp>
#include <driftlock/harness/pipeline.hpp>
#include <driftlock/io/frame_file.hpp>
#include <driftlock/simulator/simulator.hpp>

#include <set>

namespace driftlock::cli {
namespace {

std::vector<Stage> parse_steps(const std::string& list) {
  std::set<Stage> stages;
  for (const std::string_view step : split(list, ',')) {
    if (step == "clustering") {
      stages.insert(Stage::kClustering);
    } else if (step == "tracking") {
      stages.insert({Stage::kTracking, Stage::kSectorOutput});
    } else if (step == "merging") {
      stages.insert(Stage::kMerging);
    } else if (step == "compression") {
      stages.insert({Stage::kCompression, Stage::kEncoding});
    } else {
      throw InputError(fmt::format(
          "--steps: {} is not a step; expected clustering, tracking, merging or compression",
          quoted_excerpt(step)));
    }
  }
  return {stages.begin(), stages.end()};
}

/// A stage that did not run has null for its count and its time.
void report_reconstruction(const Frame& frame, const harness::StageSeconds& seconds,
                           Report& report) {
  Json& counts = report.json()["counts"];
  Json& times = report.json()["seconds"];
  for (const char* key : {"digits", "clusters", "sector_tracks", "tracks", "compressed_clusters",
                          "compressed_bytes"}) {
    counts[key] = nullptr;
  }
  for (const char* key :
       {"clustering", "tracking", "sector_output", "merging", "compression", "entropy_coding"}) {
    times[key] = nullptr;
  }
  const auto line = [&](Stage stage, const char* key, const std::string& result) {
    if (!seconds.contains(stage)) return;
    times[key] = seconds.at(stage);
    report.say("  {:<14}{:8.3f} s  {}", name_of(stage), seconds.at(stage), result);
  };
  if (frame.digits) counts["digits"] = frame.digits->host().size();
  if (frame.clusters) {
    counts["clusters"] = frame.clusters->host().size();
    line(Stage::kClustering, "clustering", grouped(frame.clusters->host().size()) + " clusters");
  }
  if (frame.sector_tracks) {
    counts["sector_tracks"] = frame.sector_tracks->host().size();
    line(Stage::kTracking, "tracking",
         grouped(frame.sector_tracks->host().size()) + " sector tracks");
  }
  if (frame.sector_output) {
    line(Stage::kSectorOutput, "sector_output",
         grouped(frame.sector_output->host().bytes().size()) + " bytes");
  }
  if (frame.tracks) {
    counts["tracks"] = frame.tracks->host().size();
    line(Stage::kMerging, "merging", grouped(frame.tracks->host().size()) + " tracks");
  }
  if (!frame.encoded) return;
  const EncodedClusters& encoded = frame.encoded->host();
  counts["compressed_clusters"] = encoded.size();
  counts["compressed_bytes"] = encoded.bytes().size();
  if (!seconds.contains(Stage::kCompression)) return;
  const std::uint32_t dropped = frame.clusters->host().size() - encoded.size();
  line(Stage::kCompression, "compression",
       fmt::format("{} clusters in chains, {} unattached, {} dropped by compress.reject",
                   grouped(encoded.index().columns.attached),
                   grouped(encoded.index().columns.unattached), grouped(dropped)));
  std::string size = grouped(encoded.bytes().size()) + " bytes";
  if (encoded.size() > 0) {
    size += fmt::format(", {:.2f} bits a cluster",
                        8.0 * static_cast<double>(encoded.bytes().size()) / encoded.size());
  }
  line(Stage::kEncoding, "entropy_coding", size);
}

/// An option that only a stage that is not run would heed must not pass in silence, nor be recorded
/// beside the old results. `kept` is the input file with its own conditions.
void refuse_idle_options(Frame kept, const Conditions& wanted, const std::vector<Stage>& stages,
                         const Options& options) {
  if (!io::is_hdf5(options.input)) return;  // CSV does not tell how its clusters were made.
  for (const Stage stage : stages) harness::drop_replaced_products(stage, kept);
  const bool decoding = stages.back() == Stage::kDecompression;
  const std::vector<SettingDescription> stored = describe(kept.conditions.settings);
  const std::vector<SettingDescription> given = describe(wanted.settings);
  for (std::size_t i = 0; i < stored.size(); ++i) {
    // Of the run's conditions, only the merger heeds the material.
    const std::string group = stored[i].key == "run.material" ? "fit" : stored[i].group;
    const bool is_settled = group == "run"
                                ? kept.sector_tracks || kept.compressed || kept.encoded
                                : io::has_shaped(group, kept) && !(decoding && group == "decode");
    if (!is_settled || stored[i].value == given[i].value) continue;
    throw InputError(
        fmt::format("{} holds results made with {}={}, and the steps to run do not redo them",
                    options.input, stored[i].key, stored[i].value));
  }
  const auto gains = [](HostArray<std::uint16_t> codes) {
    codes.resize(kPads, kUnitGainCode);
    return codes;
  };
  if (kept.clusters &&
      gains(kept.conditions.calibration.gain_code) != gains(wanted.calibration.gain_code)) {
    throw InputError(options.input +
                     " holds clusters made with other gains, and clustering is not run");
  }
  const auto dead = [](HostArray<std::uint8_t> flags) {
    flags.resize(kPads, 0);
    return flags;
  };
  if ((kept.sector_tracks || kept.tracks) &&
      dead(kept.conditions.calibration.dead) != dead(wanted.calibration.dead)) {
    throw InputError(options.input +
                     " holds tracks made with other dead pads, and tracking is not run");
  }
  if (kept.tracks && kept.conditions.calibration.distortion != wanted.calibration.distortion) {
    throw InputError(options.input +
                     " holds tracks made with another distortion map, and merging is not run");
  }
}

/// Opens the back end before the input is read, so that one that cannot run says so at once.
std::unique_ptr<Backend> open_backend(const Options& options, Report& report) {
  const std::string name = single_backend(options);
  const ProcessingSettings processing = with_options({}, options).processing;
  allow_threads(processing);
  auto backend = on_backend(name, [&] { return load_backend(name).create(processing); });
  report.json()["backend"] = name;
  report.json()["device"] = backend->device();
  return backend;
}

harness::StageSeconds run_on(Backend& backend, const std::vector<Stage>& stages, Frame& frame,
                             const Options& options) {
  const Frame as_read = frame;
  configure(frame, options);
  refuse_idle_options(as_read, frame.conditions, stages, options);
  return on_backend(single_backend(options), [&] {
    return in_context(options.input, [&] { return harness::run_stages(backend, stages, frame); });
  });
}

}  // namespace

ExitStatus simulate(const Options& options) {
  const std::string preset = options.preset.empty() ? "gun" : options.preset;
  const Settings settings = simulation_settings(simulator::preset(preset), options);
  Report report("simulate", options);
  allow_threads(settings.processing);
  const Frame frame = simulator::simulate(settings, with_calibration_files({}, options));
  io::write_frame(frame, report.output());

  const Truth& truth = frame.truth->host();
  report.json()["counts"] = {{"particles", truth.particles.size()},
                             {"crossings", truth.crossings.size()},
                             {"digits", frame.digits->host().size()}};
  report.say("{}: {} particles and {} digits (preset {}, seed {})", options.output,
             grouped(truth.particles.size()), grouped(frame.digits->host().size()), preset,
             settings.sim.seed);
  return report.finish();
}

ExitStatus reco(const Options& options) {
  std::vector<Stage> stages = parse_steps(
      options.steps.empty() ? "clustering,tracking,merging,compression" : options.steps);
  if (options.compressed_only && stages.back() != Stage::kEncoding) {
    throw InputError("--compressed-only needs compression among the --steps");
  }
  Report report("reco", options);
  const std::unique_ptr<Backend> backend = open_backend(options, report);
  Frame frame =
      io::read_frame(options.input, {.digit_labels = with_options({}, options).cluster.labels});
  if (options.steps.empty() && !frame.digits && frame.clusters) stages.erase(stages.begin());

  const harness::StageSeconds seconds = run_on(*backend, stages, frame, options);
  report.say("{} on {} ({})", options.input, single_backend(options), backend->device());
  const RunSettings& run = frame.conditions.settings.run;
  report.say("  {}, field {} kG",
             run.last_time_bin == kTriggered
                 ? "triggered"
                 : fmt::format("continuous up to time bin {}", run.last_time_bin),
             run.bz);
  report_reconstruction(frame, seconds, report);
  frame.digits.reset();
  if (options.compressed_only) frame = {.conditions = frame.conditions, .encoded = frame.encoded};
  io::write_frame(frame, report.output());
  return report.finish();
}

ExitStatus decompress(const Options& options) {
  Report report("decompress", options);
  const std::unique_ptr<Backend> backend = open_backend(options, report);
  Frame frame = io::read_frame(options.input, {.digits = false});
  frame.conditions.settings.decode = {};  // An earlier shift is in the data already.
  std::vector<Stage> stages{Stage::kDecompression};
  if (frame.encoded) stages.insert(stages.begin(), Stage::kDecoding);
  const harness::StageSeconds seconds = run_on(*backend, stages, frame, options);
  io::write_frame(
      {.conditions = frame.conditions, .truth = frame.truth, .clusters = frame.decompressed},
      report.output());

  report.json()["counts"] = {{"clusters", frame.decompressed->host().size()}};
  report.json()["seconds"] = {{"decompression", seconds.at(Stage::kDecompression)}};
  report.json()["seconds"]["entropy_decoding"] =
      frame.encoded ? Json(seconds.at(Stage::kDecoding)) : Json();
  report.say("{}: {} clusters", options.output, grouped(frame.decompressed->host().size()));
  return report.finish();
}

}  // namespace driftlock::cli
