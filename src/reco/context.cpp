#include <driftlock/reco/context.hpp>

#include <driftlock/base/files/output_file.hpp>
#include <driftlock/io/onnx/models.hpp>
#include "src/core/digit_range.hpp"
#include "src/core/knowledge.hpp"
#include "src/harness/networks.hpp"
#include "src/harness/record.hpp"
#include "src/harness/result_tables.hpp"
#include "src/io/calibration_tables.hpp"
#include "src/reco/backends.hpp"
#include "src/reco/inspection.hpp"
#include "src/reco/workflow.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace driftlock::reco {
namespace {

void resolve_models(Conditions& conditions, const WorkflowSettings& workflow) {
  if (!workflow.steps.has(Step::kClustering)) return;
  harness::require_own_networks(conditions);
  harness::resolve_models(conditions);
}

Conditions conditions_of(Configuration configuration) {
  const WorkflowSettings& workflow = configuration.workflow;
  if (workflow.outputs.has(Data::kCompressed) && !workflow.outputs.has(Data::kClusters))
    configuration.prefer_lossless();
  const CalibrationSettings& files = configuration.calibration;
  const auto path_of = [](const std::string& file) { return file == kNone ? std::string() : file; };
  Conditions conditions = configuration.conditions();
  conditions.calibration =
      io::with_calibration_files(std::move(conditions.calibration), path_of(files.pads),
                                 path_of(files.distortion), conditions.detector());
  if (files.networks != kNone) {
    if (!configuration.nn.enabled) throw InputError("calibration.networks needs nn.enabled");
    conditions.models = io::read_models(files.networks);
  }
  resolve_models(conditions, workflow);
  return conditions;
}

/// A stream knows the field and the read-out mode of its frame.
void take_conditions_of_stream(Frame& frame, const Configuration& configuration) {
  const CompressedHeader& header = frame.encoded->host().index().columns;
  Conditions& conditions = frame.conditions;
  RunSettings& run = conditions.settings.run;
  // A program that has set the field itself overrules the stream, as it overrules a frame.
  if (!configuration.was_chosen("run.bz")) run.bz = header.bz;
  declare_known(conditions.provenance, "run.bz");
  if (run.last_time_bin != kAutomaticLastTimeBin && configuration.was_chosen("run.lastTimeBin"))
    return;
  run.last_time_bin = header.last_time_bin;
  declare_known(conditions.provenance, "run.lastTimeBin");
}

/// Stages trust clusters and tracks, so those from outside are checked here.
Frame frame_of(Inputs in, SetOf<Data> declared, const Detector& detector) {
  if (in.digits && in.pages) throw InputError("the frame has both digits and raw pages");
  for (const auto& [data, is_given] : {std::pair(Data::kDigits, in.digits || in.pages),
                                       {Data::kClusters, in.clusters.has_value()},
                                       {Data::kSectorTracks, in.sector_tracks.has_value()},
                                       {Data::kTracks, in.tracks.has_value()},
                                       {Data::kCompressed, in.compressed.has_value()}}) {
    if (is_given == declared.has(data)) continue;
    throw InputError(
        is_given ? fmt::format("the frame has {}, but workflow.inputs does not", name_of(data))
                 : fmt::format("workflow.inputs has {}, but the frame does not", name_of(data)));
  }
  if (in.digits && !in.digits->resident<DigitSource>()) check_layout(in.digits->host());
  if (in.clusters) validate(in.clusters->host(), detector);
  if (in.sector_tracks) validate(in.sector_tracks->host(), in.clusters->host().size(), detector);
  if (in.tracks) {
    validate(in.tracks->host(), detector);
    if (in.tracks->host().attachment.size() != in.clusters->host().size())
      throw InputError("the tracks do not have a claim for each cluster");
  }
  return {.digits = std::move(in.digits),
          .clusters = std::move(in.clusters),
          .sector_tracks = std::move(in.sector_tracks),
          .tracks = std::move(in.tracks),
          .encoded = std::move(in.compressed),
          .pages = std::move(in.pages)};
}

void check_destinations(const Destinations& destinations, const Configuration& configuration) {
  if (!destinations.empty() && !configuration.limits.external_outputs)
    throw InputError("destinations need limits.externalOutputs=true");
  constexpr std::array kSources{Data::kClusters,  Data::kClusters, Data::kSectorTracks,
                                Data::kTracks,    Data::kTracks,   Data::kTracks,
                                Data::kCompressed};
  for (const auto& [output, destination] : destinations) {
    const Data source = kSources.at(static_cast<std::size_t>(output));
    if (configuration.workflow.outputs.has(source)) continue;
    throw InputError(fmt::format("a destination needs {} in workflow.outputs", name_of(source)));
  }
}

/// The forms in which a context gives its outputs.
Slots slots_of(SetOf<Data> outputs) {
  Slots slots;
  for (const Slot slot :
       {Slot::kClusters, Slot::kSectorTracks, Slot::kSectorOutput, Slot::kTracks, Slot::kEncoded}) {
    if (outputs.has(data_in(slot))) slots.insert(slot);
  }
  return slots;
}

}  // namespace

struct Context::State {
  explicit State(Configuration given)
      : configuration(std::move(given)),
        fallbacks(assign_backends(configuration, runner)),
        conditions(conditions_of(configuration)) {}

  [[nodiscard]] Conditions latest_conditions() {
    const std::lock_guard lock(mutex);
    return conditions;
  }

  /// The clusters were made with the earlier gains and networks, so the frame keeps those.
  void catch_up(Conditions& own) {
    const std::lock_guard lock(mutex);
    own.calibration.dead = conditions.calibration.dead;
    own.calibration.distortion = conditions.calibration.distortion;
    own.settings.run.drift_per_bin = conditions.settings.run.drift_per_bin;
    own.settings.run.time_origin = conditions.settings.run.time_origin;
    if (std::ranges::count(missing_conditions(conditions), "run.driftPerBin") == 0)
      declare_known(own.provenance, "run.driftPerBin");
  }

  Configuration configuration;
  harness::Runner runner;
  std::vector<std::string> fallbacks;
  std::uint64_t frames = 0;
  std::shared_ptr<const Qa> qa;
  std::mutex mutex;
  Conditions conditions;  ///< Under the mutex.
};

Context::Context(Configuration configuration) {
  configuration.validate();
  // One configuration may serve several workflows, so only what no step would heed is refused.
  harness::Work any_work = harness::whole_chain(true);
  any_work.simulates = true;
  configuration.refuse_idle_settings(any_work);
  state_ = std::make_unique<State>(std::move(configuration));
}

Context::~Context() = default;
Context::Context(Context&& other) noexcept = default;
Context& Context::operator=(Context&& other) noexcept = default;

const Configuration& Context::configuration() const { return state_->configuration; }

const std::vector<std::string>& Context::fallbacks() const { return state_->fallbacks; }

void Context::update(CalibrationUpdate update) {
  const std::lock_guard lock(state_->mutex);
  Conditions changed = state_->conditions;
  const auto take = [](auto& given, auto& target) {
    if (given) target = std::move(*given);
  };
  take(update.gain_code, changed.calibration.gain_code);
  take(update.dead, changed.calibration.dead);
  take(update.distortion, changed.calibration.distortion);
  take(update.drift_per_bin, changed.settings.run.drift_per_bin);
  take(update.time_origin, changed.settings.run.time_origin);
  take(update.models, changed.models);
  if (update.drift_per_bin) declare_known(changed.provenance, "run.driftPerBin");
  if (update.time_origin) declare_known(changed.provenance, "run.timeOrigin");
  if (update.models) changed.provenance.model_hashes = {};
  validate(changed.calibration, changed.detector());
  validate(changed.settings);
  resolve_models(changed, state_->configuration.workflow);
  state_->conditions = std::move(changed);
}

Results Context::process(Inputs inputs, Destinations destinations, const Callbacks& callbacks) {
  State& s = *state_;
  const WorkflowSettings& workflow = s.configuration.workflow;
  check_destinations(destinations, s.configuration);
  std::optional<Product<Truth>> truth = inputs.truth;
  const Detector detector(s.configuration.detector);
  Frame frame = frame_of(std::move(inputs), workflow.inputs, detector);
  frame.conditions = s.latest_conditions();
  if (frame.digits)
    frame.digits =
        held_to_range(*frame.digits, frame.conditions.settings.run, "the frame", detector);
  if (workflow.steps.has(Step::kDecompression)) take_conditions_of_stream(frame, s.configuration);
  if (s.configuration.display.folder != kNone) require_conditions(frame.conditions, "the display");
  Results results{s.frames};
  std::optional<FrameOutput> dump;
  if (workflow.dump_folder != kNone) dump.emplace(workflow.dump_folder, "txt");

  harness::RunOptions options;
  if (callbacks.poll) options.progress = [&](Stage, std::size_t, std::size_t) { callbacks.poll(); };
  options.finished = [&](const harness::StageTiming& timing, const Frame& so_far) {
    results.timings.push_back(timing);
    if (dump && workflow.dump_steps.has(row_of(timing.stage).step))
      harness::dump_stage(timing.stage, so_far, dump->stream());
  };
  // The callbacks run between the stages that lead to clusters and those that start from them.
  std::vector<Stage> to_clusters, from_clusters;
  for (const Stage stage : stages_of(workflow)) {
    if (stage == Stage::kUnpacking && !frame.pages) continue;
    (row_of(stage).step <= Step::kDecompression ? to_clusters : from_clusters).push_back(stage);
  }

  check_raw_bytes(frame, s.configuration, s.runner);
  harness::resolve_settings(frame);
  s.runner.run(to_clusters, frame, options);
  if (frame.decompressed) harness::adopt_decompressed_clusters(frame);
  check_cluster_count(frame, s.configuration, s.runner);
  if (callbacks.update) callbacks.update(truth, destinations);
  check_destinations(destinations, s.configuration);
  s.catch_up(frame.conditions);
  if (callbacks.notify) callbacks.notify();
  s.runner.run(from_clusters, frame, options);

  if (truth) validate(truth->host(), frame.conditions.detector());
  frame.truth = std::move(truth);
  results.qa_is_new = is_scored(s.frames, s.configuration.qa);
  results.qa = results.qa_is_new ? score(s.frames, frame, s.configuration.qa) : s.qa;
  results.products = s.runner.fetch(frame, slots_of(workflow.outputs));
  results.products.truth.reset();
  if (s.configuration.display.folder != kNone)
    write_display(s.frames, frame, s.configuration.display);
  if (dump) dump->commit(s.frames);
  results.outputs = deliver(results.products, destinations);
  s.qa = results.qa;
  ++s.frames;
  return results;
}

}  // namespace driftlock::reco
