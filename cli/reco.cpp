// The commands that run one back end: reco and decompress.

#include <driftlock/cli/progress.hpp>
#include <driftlock/cli/report.hpp>
#include <driftlock/cli/setup.hpp>
#include <driftlock/core/settings_text.hpp>
#include <driftlock/core/text.hpp>
#include <driftlock/harness/pipeline.hpp>
#include <driftlock/io/frame_file.hpp>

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

/// A stage that does not run has null for its count and its time.
void report_input(const Frame& frame, Report& report) {
  Json& counts = report.json()["counts"];
  for (const char* key : {"digits", "clusters", "sector_tracks", "tracks", "compressed_clusters",
                          "compressed_bytes"}) {
    counts[key] = nullptr;
  }
  for (const char* key : {"unpacking", "clustering", "tracking", "sector_output", "merging",
                          "compression", "entropy_coding"}) {
    report.json()["seconds"][key] = nullptr;
  }
  if (frame.digits) counts["digits"] = count_digits(*frame.digits);
  if (frame.clusters) counts["clusters"] = frame.clusters->host().size();
  if (frame.sector_tracks) counts["sector_tracks"] = frame.sector_tracks->host().size();
  if (frame.tracks) counts["tracks"] = frame.tracks->host().size();
}

void report_stage(Stage stage, const Frame& frame, double seconds, Report& report) {
  const auto line = [&](const char* key, const std::string& result) {
    report.json()["seconds"][key] = seconds;
    report.say("  {:<14}{:8.3f} s  {}", name_of(stage), seconds, result);
  };
  const auto counted = [&](const char* key, std::size_t count, const char* unit) {
    report.json()["counts"][key] = count;
    return grouped(count) + " " + unit;
  };
  switch (stage) {
    case Stage::kUnpacking:
      return line("unpacking", counted("digits", frame.pages->host().samples(), "digits"));
    case Stage::kClustering:
      return line("clustering", counted("clusters", frame.clusters->host().size(), "clusters"));
    case Stage::kTracking:
      return line("tracking",
                  counted("sector_tracks", frame.sector_tracks->host().size(), "sector tracks"));
    case Stage::kSectorOutput:
      return line("sector_output", grouped(frame.sector_output->host().bytes().size()) + " bytes");
    case Stage::kMerging:
      return line("merging", counted("tracks", frame.tracks->host().size(), "tracks"));
    case Stage::kCompression: {
      const CompressedHeader& header = frame.compressed->host().header();
      const std::uint32_t dropped = frame.clusters->host().size() - frame.compressed->host().size();
      return line(
          "compression",
          fmt::format("{} clusters in chains, {} unattached, {} dropped by compress.reject",
                      grouped(header.attached), grouped(header.unattached), grouped(dropped)));
    }
    default: break;
  }
  const EncodedClusters& encoded = frame.encoded->host();
  report.json()["counts"]["compressed_clusters"] = encoded.size();
  std::string size = counted("compressed_bytes", encoded.bytes().size(), "bytes");
  if (encoded.size() > 0) {
    size += fmt::format(", {:.2f} bits a cluster",
                        8.0 * static_cast<double>(encoded.bytes().size()) / encoded.size());
  }
  line("entropy_coding", size);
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
  if (kept.clusters && !options.networks.empty())
    throw InputError(options.input + " holds clusters, and clustering is not run with --networks");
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

void apply_options(Frame& frame, const std::vector<Stage>& stages, const Options& options) {
  const Frame as_read = frame;
  configure(frame, options);
  refuse_idle_options(as_read, frame.conditions, stages, options);
}

/// Writes each result as soon as it exists, and lets it go once the last stage has read it. So a
/// long frame needs the memory of its largest stage, and not that of all.
class Reconstruction {
 public:
  Reconstruction(std::shared_ptr<Backend> backend, const Options& options, Report& report)
      : backend_(std::move(backend)),
        options_(options),
        report_(report),
        writer_(report.output()) {}

  void run(Frame frame, std::vector<Stage> stages) {
    for (const Stage stage : stages) harness::drop_replaced_products(stage, frame);
    if (frame.pages) {
      const auto most = static_cast<std::size_t>(frame.conditions.settings.processing.slice_digits);
      if (frame.pages->host().samples() > most) {
        unpack_when_needed(frame, options_.input, backend_);
      } else {
        stages.insert(stages.begin(), Stage::kUnpacking);
      }
    }
    harness::require_stages(*backend_, stages);
    report_.say("{} on {} ({})", options_.input, single_backend(options_), backend_->device());
    report_input(frame, report_);
    write_results(frame);
    for (const Stage stage : stages) run_stage(stage, frame);
    const RunSettings& run = frame.conditions.settings.run;
    report_.say("  {}, field {} kG",
                run.last_time_bin == kTriggered
                    ? "triggered"
                    : fmt::format("continuous up to time bin {}", run.last_time_bin),
                run.bz);
    writer_.finish(frame.conditions.settings);
  }

 private:
  void run_stage(Stage stage, Frame& frame) {
    const Progress progress = progress_bar(options_, std::string(name_of(stage)));
    const harness::StageSeconds seconds = in_context(
        options_.input, [&] { return harness::run_stages(*backend_, {stage}, frame, progress); });
    report_stage(stage, frame, seconds.at(stage), report_);
    frame.pages.reset();
    if (stage >= Stage::kClustering) frame.digits.reset();
    if (stage >= Stage::kMerging) frame.sector_tracks.reset();
    if (stage >= Stage::kCompression)
      frame = {
          .conditions = frame.conditions, .compressed = frame.compressed, .encoded = frame.encoded};
    write_results(frame);
  }

  void write_results(Frame& frame) {
    show_progress(options_, "writing", 0, 1);
    Frame results{.conditions = frame.conditions, .encoded = frame.encoded};
    if (!options_.compressed_only) {
      results = {frame.conditions,    frame.truth,  {}, frame.clusters, frame.sector_tracks,
                 frame.sector_output, frame.tracks, {}, frame.encoded};
    }
    frame.truth.reset();
    frame.sector_output.reset();
    writer_.add(std::move(results));
  }

  std::shared_ptr<Backend> backend_;
  const Options& options_;
  Report& report_;
  io::FrameWriter writer_;
};

}  // namespace

ExitStatus reco(const Options& options) {
  std::vector<Stage> stages = parse_steps(
      options.steps.empty() ? "clustering,tracking,merging,compression" : options.steps);
  if (options.compressed_only && stages.back() != Stage::kEncoding) {
    throw InputError("--compressed-only needs compression among the --steps");
  }
  Report report("reco", options);
  std::shared_ptr<Backend> backend = open_backend(options, report);
  Frame frame =
      io::open_frame(options.input, {.digit_labels = with_options({}, options).cluster.labels});
  if (options.steps.empty() && !frame.digits && frame.clusters) stages.erase(stages.begin());
  apply_options(frame, stages, options);
  on_backend(single_backend(options), [&] {
    Reconstruction(std::move(backend), options, report).run(std::move(frame), stages);
  });
  return report.finish();
}

ExitStatus decompress(const Options& options) {
  Report report("decompress", options);
  const std::unique_ptr<Backend> backend = open_backend(options, report);
  Frame frame = io::open_frame(options.input, {.digits = false});
  frame.conditions.settings.decode = {};  // An earlier shift is in the data already.
  std::vector<Stage> stages{Stage::kDecompression};
  if (frame.encoded) stages.insert(stages.begin(), Stage::kDecoding);
  apply_options(frame, stages, options);
  if (frame.encoded) frame.encoded = frame.encoded->detached();  // Reading is not decoding time.
  const harness::StageSeconds seconds = on_backend(single_backend(options), [&] {
    return in_context(options.input, [&] { return harness::run_stages(*backend, stages, frame); });
  });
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
