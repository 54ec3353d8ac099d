#include "bench/program/timings.hpp"

#include <driftlock/harness/frame_queue.hpp>

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <set>
#include <thread>

namespace driftlock::bench {
namespace {

using Measure = std::function<void(benchmark::State&)>;

/// One back end, and the results of its stages so far, which stay on its device.
class Stopwatch {
 public:
  Stopwatch(const harness::Module& module, const ProcessingSettings& processing, Frame input)
      : subject_(module, processing), frame_(std::move(input)) {}

  [[nodiscard]] const Subject& subject() const { return subject_; }
  [[nodiscard]] bool has_pages() const { return frame_.pages.has_value(); }

  void measure(benchmark::State& state, Stage stage, bool with_labels) {
    // The first run of a stage is also its warm-up.
    for (; prepared_ < chain_.size() && chain_[prepared_] <= stage; ++prepared_)
      subject_.run({chain_[prepared_]}, frame_);
    Frame frame = frame_;
    frame.conditions.settings.cluster.labels = with_labels;
    for (const Stage substage : substages_of(whole_of(stage))) {
      if (row_of(stage).part_of && substage <= stage) subject_.run({substage}, frame);
    }
    for ([[maybe_unused]] auto iteration : state) subject_.run({stage}, frame);
    const bool by_digit = stage <= Stage::kClustering;
    const double items = by_digit ? frame_.digits->host().size() : frame_.clusters->host().size();
    state.counters[by_digit ? "per_digit" : "per_cluster"] = {
        items, benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
    state.SetLabel(subject_.backend().device());
  }

  /// From digits that the back end has unpacked itself, so that nothing is transferred.
  void measure_resident(benchmark::State& state, const std::vector<Stage>& stages) {
    const auto run = [&] {
      Frame frame = *resident_;
      subject_.run(stages, frame);
    };
    if (!resident_) {
      resident_ = {.conditions = frame_.conditions, .pages = frame_.pages};
      subject_.run({Stage::kUnpacking}, *resident_);
      run();
    }
    for ([[maybe_unused]] auto iteration : state) run();
    state.SetLabel(subject_.backend().device());
  }

 private:
  Subject subject_;
  Frame frame_;
  std::optional<Frame> resident_;
  std::vector<Stage> chain_ = stages_from(Stage::kClustering);
  std::size_t prepared_ = 0;
};

benchmark::internal::Benchmark* register_timed(const std::string& name, const Measure& measure) {
  return benchmark::RegisterBenchmark(name.c_str(), measure)
      ->UseRealTime()
      ->Unit(benchmark::kMillisecond);
}

void register_stages(const std::string& prefix, const std::shared_ptr<Stopwatch>& watch,
                     bool has_labels, Suite suite, std::vector<std::string>& names) {
  const auto add = [&](const std::string& name, const Measure& measure) {
    register_timed(names.emplace_back(prefix + name), measure);
  };
  const auto add_stage = [&](const std::string& name, Stage stage, bool with_labels) {
    if (stage == Stage::kUnpacking && !watch->has_pages()) return;
    if (!watch->subject().provides_all({stage})) return;
    add(name, [=](benchmark::State& state) { watch->measure(state, stage, with_labels); });
  };
  const auto add_resident = [&](const std::string& name, const std::vector<Stage>& stages) {
    if (!watch->has_pages() || !watch->subject().provides_all(stages)) return;
    add("resident/" + name,
        [=](benchmark::State& state) { watch->measure_resident(state, stages); });
  };
  for (const auto table : {stage_table(), substage_table()}) {
    for (const StageRow& row : table) add_stage(std::string(row.name), row.stage, false);
  }
  add_resident("chain", chain_stages);
  if (suite == Suite::kStages) return;
  add_resident("clustering", {Stage::kClustering});
  if (has_labels) add_stage("clustering-with-labels", Stage::kClustering, true);
}

/// The whole chain from the host and back to it, four frames in each iteration.
void register_queues(const std::string& label, const harness::Module& module, const Frame& input) {
  const ProcessingSettings processing = input.conditions.settings.processing;
  std::vector<Stage> stages = stages_of(default_steps(input));
  std::erase(stages, Stage::kUnpacking);
  if (module.emulated() || !Subject(module, processing).provides_all(stages)) return;
  const auto measure = [=](benchmark::State& state) {
    harness::FrameQueue queue([&] { return module.create(processing); }, stages,
                              static_cast<int>(state.range()), {.records_provenance = false});
    const auto run_frames = [&] {
      std::array<std::future<Frame>, 4> results;
      for (std::future<Frame>& result : results) result = queue.submit(input);
      for (std::future<Frame>& result : results) result.get();
    };
    run_frames();  // Each back end is made for its first frame.
    for ([[maybe_unused]] auto iteration : state) run_frames();
  };
  register_timed(label + "/four-frames/in-flight", measure)->DenseRange(1, 2);
}

}  // namespace

std::vector<std::string> register_timings(const std::string& label, const harness::Module& module,
                                          const Frame& input, Suite suite) {
  if (suite == Suite::kAll) register_queues(label, module, input);
  std::vector<std::string> names;
  ProcessingSettings processing = input.conditions.settings.processing;
  const auto add = [&](const std::string& prefix) {
    register_stages(prefix, std::make_shared<Stopwatch>(module, processing, input),
                    input.digits->host().labels.present(), suite, names);
  };
  if (module.name() != "cpu") {
    add(label + "/");
    return names;
  }
  const int most = processing.threads > 0 ? processing.threads
                                          : static_cast<int>(std::thread::hardware_concurrency());
  for (const int threads : std::set{1, most}) {
    processing.threads = threads;
    add(fmt::format("{}/threads:{}/", label, threads));
  }
  return names;
}

}  // namespace driftlock::bench
