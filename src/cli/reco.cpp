// The reco command.

#include <driftlock/harness/runner.hpp>
#include "src/cli/command.hpp"
#include "src/cli/one_backend.hpp"
#include "src/core/knowledge.hpp"
#include "src/harness/loading.hpp"
#include "src/harness/result_tables.hpp"
#include "src/reco/setup.hpp"

namespace driftlock::cli {
namespace {

struct RecoOptions : FrameOptions {
  std::string steps, dump;
  bool compressed_only = false, embed_networks = false;
};

reco::SetOf<reco::Step> parse_steps(const std::string& list) {
  reco::SetOf<reco::Step> steps;
  for (const std::string_view word : split(list, ',')) {
    std::vector<std::string_view> names;
    for (const reco::Step step : default_steps({})) {
      if (names.emplace_back(name_of(step)) == word) steps.insert(step);
    }
    if (std::ranges::count(names, word) > 0) continue;
    throw InputError(fmt::format("--steps: {} is not a step; expected {} or {}",
                                 quoted_excerpt(word),
                                 fmt::join(names.begin(), names.end() - 1, ", "), names.back()));
  }
  return steps;
}

/// A stage that does not run has null for its count and its time.
void report_input(const Frame& frame, report::Report& report) {
  Json& counts = report.json()["counts"];
  for (const char* key : {"digits", "clusters", "sector_tracks", "tracks", "compressed_clusters",
                          "compressed_bytes", "masked_pads"}) {
    counts[key] = nullptr;
  }
  for (const Stage stage : stages_of(default_steps({})))
    report.json()["seconds"][std::string(row_of(stage).report_key)] = nullptr;
  if (frame.pages) counts["digits"] = frame.pages->host().samples();
  if (frame.digits) counts["digits"] = count_digits(*frame.digits);
  if (frame.clusters) counts["clusters"] = frame.clusters->host().size();
  if (frame.sector_tracks) counts["sector_tracks"] = frame.sector_tracks->host().size();
  if (frame.tracks) counts["tracks"] = frame.tracks->host().size();
}

/// What a stage has made, in words. Its counts also go into `counts`.
std::string account_of_stage(Stage stage, const Frame& frame, Json& counts) {
  const Slot slot = row_of(stage).gives;
  const auto counted = [&](std::string key, std::size_t count, std::string_view unit) {
    std::ranges::replace(key, '-', '_');
    counts[key] = count;
    return fmt::format("{} {}", grouped(count), unit);
  };
  if (slot == Slot::kSectorOutput)
    return grouped(frame.sector_output->host().bytes().size()) + " bytes";
  if (slot == Slot::kCompressed) {
    const CompressedHeader& header = frame.compressed->host().header();
    const std::uint32_t dropped = frame.clusters->host().size() - frame.compressed->host().size();
    return fmt::format("{} clusters in chains, {} unattached, {} dropped by compress.reject",
                       grouped(header.attached), grouped(header.unattached), grouped(dropped));
  }
  const std::size_t records = records_in(stage == Stage::kUnpacking ? Slot::kPages : slot, frame);
  if (slot == Slot::kEncoded) {
    counts["compressed_clusters"] = records;
    const std::size_t bytes = frame.encoded->host().bytes().size();
    return counted("compressed_bytes", bytes, "bytes") +
           (records > 0 ? fmt::format(", {:.2f} bits a cluster", 8.0 * bytes / records) : "");
  }
  const std::string name(name_of(data_in(slot)));
  std::string unit = name;
  std::ranges::replace(unit, '-', ' ');
  std::string account = counted(name, records, unit);
  if (slot != Slot::kClusters) return account;
  const std::size_t masked = frame.conditions.provenance.masked_pads.size();
  const std::string pads =
      counted("masked_pads", masked, masked == 1 ? "noisy pad masked" : "noisy pads masked");
  return masked > 0 ? account + ", " + pads : account;
}

void report_kernels(const DeviceCounts& counts, report::Report& report) {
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

void report_conditions(const Conditions& conditions, report::Report& report) {
  if (!conditions.provenance.doubt.empty()) report.say("  Note: {}.", conditions.provenance.doubt);
  if (!missing_conditions(conditions).empty()) return;
  const RunSettings& run = conditions.settings.run;
  report.say("  {}, field {} kG",
             run.last_time_bin == kTriggered
                 ? "triggered"
                 : fmt::format("continuous up to time bin {}", run.last_time_bin),
             run.bz);
}

/// Writes each result as soon as it exists, so that the runner can let it go.
void run_and_write(Backend& backend, const std::vector<Stage>& stages, Frame frame,
                   const RecoOptions& options, io::OutputFile& file, report::Report& report) {
  io::FrameWriter writer(file,
                         options.embed_networks ? io::Networks::kWhole : io::Networks::kHashes);
  std::optional<io::OutputFile> dump;
  if (!options.dump.empty()) dump.emplace(options.dump);
  harness::RunOptions hooks;
  hooks.progress = [&](Stage stage, std::size_t done, std::size_t total) {
    report.show_progress(std::string(name_of(stage)), done, total);
  };
  hooks.finished = [&](const harness::StageTiming& timing, const Frame& so_far) {
    const StageRow& row = row_of(timing.stage);
    report.json()["seconds"][std::string(row.report_key)] = timing.wall_seconds;
    report.say("  {:<14}{:8.3f} s  {}", row.name, timing.wall_seconds,
               account_of_stage(row.stage, so_far, report.json()["counts"]));
    if (dump) harness::dump_stage(row.stage, so_far, dump->stream());
  };
  // What goes wrong in writing is not the input's fault, so it must not get the input's name.
  std::exception_ptr write_error;
  hooks.store = [&](Frame results) {
    report.show_progress("writing", 0, 1);
    results.digits.reset();
    results.compressed.reset();
    if (options.compressed_only)
      results = {.conditions = results.conditions, .encoded = results.encoded};
    try {
      writer.add(std::move(results));
    } catch (const InputError&) {
      write_error = std::current_exception();
      throw;
    }
  };
  try {
    in_context(options.input, [&] { harness::Runner(backend).run(stages, frame, hooks); });
  } catch (const InputError&) {
    std::rethrow_exception(write_error ? write_error : std::current_exception());
  }
  report_conditions(frame.conditions, report);
  if (frame.conditions.settings.processing.time_kernels) report_kernels(backend.counts(), report);
  writer.finish(frame.conditions);
  if (dump) dump->commit();
}

report::Result reconstruct(const RecoOptions& options, Outputs& outputs) {
  reco::SetOf<reco::Step> steps =
      options.steps.empty() ? default_steps({}) : parse_steps(options.steps);
  if (options.compressed_only && !steps.has(reco::Step::kCompression))
    throw InputError("--compressed-only needs compression among the --steps");
  io::require_name_for(io::Format::kText, options.dump);
  report::Report report("reco", outputs.listener());
  io::OutputFile& file = outputs.file_for(io::Format::kHdf5);
  std::unique_ptr<Backend> backend = open_backend(options, report);
  Frame frame =
      io::open_frame(options.input, {.digit_labels = with_options({}, options).cluster.labels});
  if (options.steps.empty()) steps = default_steps(frame);
  std::vector<Stage> stages = stages_of(steps);
  if (!frame.pages) std::erase(stages, Stage::kUnpacking);
  prepare(frame, stages, options, options.compressed_only);
  if (options.embed_networks && !frame.conditions.settings.nn.enabled)
    throw InputError("--embed-networks needs --networks or nn.enabled");
  harness::on_backend(options.backend(), [&] {
    backend = completed_for(stages, std::move(backend), options, report);
    report.say("{} on {} ({})", options.input, options.backend(), backend->device());
    for (const Stage stage : stages) drop_replaced_products(stage, frame);
    report_input(frame, report);
    run_and_write(*backend, stages, std::move(frame), options, file, report);
  });
  return report.finish();
}

}  // namespace

void declare_reco(Command& program) {
  const auto options = std::make_shared<RecoOptions>();
  // clang-format off
  program.add_command("reco", "Reconstruct a timeframe on one back end")
      .examples({"reco frame.h5 -o tracks.h5", "reco digits.csv -o tracks.h5 --set 'run.bz=-5;run.driftPerBin=0.516;run.lastTimeBin=899'"})
      .reads_frame("INPUT", options->input, kFrameHelp).required()
      .output("The timeframe file to write").required()
      .backends("--backend", options->backends, kBackendHelp)
      .option("--steps", options->steps, "LIST", "Any of clustering,tracking,merging,compression (default: all that the input allows)")
      .flag("--compressed-only", options->compressed_only, "Write only the compressed clusters and their conditions; nothing is lost unless compress.* asks for it")
      .flag("--embed-networks", options->embed_networks, "Store the networks in the output, and not only their hashes")
      .writes("--dump", options->dump, "Also write each stage's result as exact text")
      .conditions(*options).calibration(*options).networks(*options).settings(*options).report()
      .runs([options](Outputs& outputs) { return reconstruct(*options, outputs); });
  // clang-format on
}

}  // namespace driftlock::cli
