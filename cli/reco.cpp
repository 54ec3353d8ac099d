// The commands that run one back end: reco and decompress.

#include <driftlock/cli/progress.hpp>
#include <driftlock/cli/report.hpp>
#include <driftlock/cli/setup.hpp>
#include <driftlock/core/digit_range.hpp>
#include <driftlock/core/knowledge.hpp>
#include <driftlock/core/text.hpp>
#include <driftlock/harness/dump.hpp>
#include <driftlock/harness/idle_conditions.hpp>
#include <driftlock/harness/pipeline.hpp>
#include <driftlock/harness/record.hpp>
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
                          "compressed_bytes", "masked_pads"}) {
    counts[key] = nullptr;
  }
  for (const char* key : {"unpacking", "clustering", "tracking", "sector_output", "merging",
                          "compression", "entropy_coding"}) {
    report.json()["seconds"][key] = nullptr;
  }
  if (frame.digits) counts["digits"] = harness::count_digits(*frame.digits);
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
    case Stage::kClustering: {
      const std::size_t masked = frame.conditions.provenance.masked_pads.size();
      const std::string pads =
          counted("masked_pads", masked, masked == 1 ? "noisy pad masked" : "noisy pads masked");
      return line("clustering", counted("clusters", frame.clusters->host().size(), "clusters") +
                                    (masked > 0 ? ", " + pads : ""));
    }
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

void report_kernels(const DeviceCounts& counts, Report& report) {
  report.say("\n  {:<28}{:>9}{:>16}", "kernel", "launches", "mean, in us");
  report.json()["kernels"] = Json::array();
  for (const auto& [name, launches, seconds] : counts.times) {
    report.say("  {:<28}{:>9}{:>16.1f}", name, launches,
               1e6 * seconds / static_cast<double>(launches));
    report.json()["kernels"].push_back(
        {{"name", name}, {"launches", launches}, {"seconds", seconds}});
  }
  if (counts.times.empty()) report.say("  This back end has launched none.");
  report.say("  {} bytes uploaded, {} downloaded", grouped(counts.uploaded_bytes),
             grouped(counts.downloaded_bytes));
  report.json()["uploaded_bytes"] = counts.uploaded_bytes;
  report.json()["downloaded_bytes"] = counts.downloaded_bytes;
}

void apply_options(Frame& frame, const std::vector<Stage>& stages, const Options& options) {
  const Frame as_read = frame;
  harness::Work work{stages, false, options.compressed_only};
  if (frame.pages) work.stages.insert(work.stages.begin(), Stage::kUnpacking);
  configure(frame, options, work);
  if (frame.digits)
    frame.digits = held_to_range(*frame.digits, frame.conditions.settings.run, options.input);
  harness::refuse_idle_conditions(as_read, options.input, frame.conditions, stages);
  if (options.embed_networks && !frame.conditions.settings.nn.enabled)
    throw InputError("--embed-networks needs --networks or nn.enabled");
}

void report_conditions(const Conditions& conditions, Report& report) {
  if (!missing_conditions(conditions).empty()) return;
  const RunSettings& run = conditions.settings.run;
  report.say("  {}, field {} kG",
             run.last_time_bin == kTriggered
                 ? "triggered"
                 : fmt::format("continuous up to time bin {}", run.last_time_bin),
             run.bz);
}

/// Writes each result as soon as it exists, and lets it go once the last stage has read it. So a
/// long frame needs the memory of its largest stage, and not that of all.
class Reconstruction {
 public:
  Reconstruction(std::shared_ptr<Backend> backend, const Options& options, Report& report)
      : backend_(std::move(backend)),
        options_(options),
        report_(report),
        writer_(report.output(),
                options.embed_networks ? io::Networks::kWhole : io::Networks::kHashes) {
    if (!options.dump.empty()) dump_.emplace(options.dump);
  }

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
    report_.say("{} on {} ({})", options_.input, single_backend(options_), backend_->device());
    report_input(frame, report_);
    write_results(frame);
    for (const Stage stage : stages) run_stage(stage, frame);
    report_conditions(frame.conditions, report_);
    if (frame.conditions.settings.processing.time_kernels)
      report_kernels(backend_->counts(), report_);
    harness::require_no_hazard(*backend_);  // The last results have been fetched since.
    writer_.finish(frame.conditions);
    if (dump_) dump_->commit();
  }

 private:
  void run_stage(Stage stage, Frame& frame) {
    const Progress progress = progress_bar(options_, std::string(name_of(stage)));
    const harness::StageSeconds seconds = in_context(
        options_.input, [&] { return harness::run_stages(*backend_, {stage}, frame, progress); });
    harness::record_stage(stage, frame);
    if (stage == Stage::kCompression)
      harness::record_compression(frame.conditions, frame.clusters->host().size(),
                                  frame.compressed->host().size());
    report_stage(stage, frame, seconds.at(stage), report_);
    if (dump_) harness::dump_stage(stage, frame, dump_->stream());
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
  std::optional<io::OutputFile> dump_;
};

}  // namespace

ExitStatus reconstruct(const Options& options) {
  std::vector<Stage> stages = parse_steps(
      options.steps.empty() ? "clustering,tracking,merging,compression" : options.steps);
  if (options.compressed_only && stages.back() != Stage::kEncoding) {
    throw InputError("--compressed-only needs compression among the --steps");
  }
  Report report("reco", options);
  report.expect_output(io::Format::kHdf5);
  std::unique_ptr<Backend> backend = open_backend(options, report);
  Frame frame =
      io::open_frame(options.input, {.digit_labels = with_options({}, options).cluster.labels});
  if (options.steps.empty() && !frame.digits && frame.clusters) stages.erase(stages.begin());
  apply_options(frame, stages, options);
  on_backend(single_backend(options), [&] {
    std::vector<Stage> all = stages;
    if (frame.pages) all.insert(all.begin(), Stage::kUnpacking);
    Reconstruction(completed_for(all, std::move(backend), options, report), options, report)
        .run(std::move(frame), stages);
  });
  return report.finish();
}

ExitStatus decompress(const Options& options) {
  Report report("decompress", options);
  report.expect_output(io::Format::kHdf5);
  std::unique_ptr<Backend> backend = open_backend(options, report);
  Frame frame = io::open_frame(options.input, {.digits = false});
  frame.conditions.settings.decode = {};  // An earlier shift is in the data already.
  std::vector<Stage> stages{Stage::kDecompression};
  if (frame.encoded) stages.insert(stages.begin(), Stage::kDecoding);
  apply_options(frame, stages, options);
  if (frame.encoded) frame.encoded = frame.encoded->detached();  // Reading is not decoding time.
  const harness::StageSeconds seconds = on_backend(single_backend(options), [&] {
    backend = completed_for(stages, std::move(backend), options, report);
    return in_context(options.input, [&] { return harness::run_stages(*backend, stages, frame); });
  });
  harness::record_stage(Stage::kDecompression, frame);
  io::write_frame(
      {.conditions = frame.conditions, .truth = frame.truth, .clusters = frame.decompressed},
      report.output());
  harness::require_no_hazard(*backend);

  report.json()["counts"] = {{"clusters", frame.decompressed->host().size()}};
  report.json()["seconds"] = {{"decompression", seconds.at(Stage::kDecompression)}};
  report.json()["seconds"]["entropy_decoding"] =
      frame.encoded ? Json(seconds.at(Stage::kDecoding)) : Json();
  report.say("{}: {} clusters", options.output, grouped(frame.decompressed->host().size()));
  report_losses(frame.conditions.provenance, report);
  return report.finish();
}

}  // namespace driftlock::cli
