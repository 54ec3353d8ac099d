// Times each stage on each back end. Beside Google Benchmark's own flags it takes:
//   --input=FILE    a timeframe file or digit CSV, instead of the simulated benchmark frame
//   --set=TEXT      settings, such as sim.tracks=2000 or processing.simd=sse4
//   --backend=B     a back end's name or path, instead of all that are installed; may be repeated

#include <driftlock/core/errors.hpp>
#include <driftlock/core/settings_text.hpp>
#include <driftlock/harness/frame_queue.hpp>
#include <driftlock/harness/modules.hpp>
#include <driftlock/harness/pipeline.hpp>
#include <driftlock/io/frame_file.hpp>
#include <driftlock/io/page_file.hpp>
#include <driftlock/simulator/simulator.hpp>

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <set>
#include <span>
#include <sstream>
#include <thread>

namespace driftlock {
namespace {

struct Arguments {
  std::string input, overrides;
  std::vector<std::string> backends;
};

Arguments parse(const std::vector<std::string>& words) {
  Arguments arguments;
  for (const std::string& word : words) {
    const std::string value = word.substr(word.find('=') + 1);
    if (word.starts_with("--input=")) {
      arguments.input = value;
    } else if (word.starts_with("--set=")) {
      arguments.overrides += value + ";";
    } else if (word.starts_with("--backend=")) {
      arguments.backends.push_back(value);
    } else {
      throw InputError("unknown argument " + word);
    }
  }
  return arguments;
}

Frame make_input(const Arguments& arguments) {
  Frame frame = arguments.input.empty() ? Frame{{simulator::preset("benchmark")}}
                                        : io::read_frame(arguments.input);
  apply_overrides(frame.conditions.settings, arguments.overrides);
  if (arguments.input.empty()) frame = simulator::simulate(frame.conditions.settings);
  if (!frame.digits) throw InputError(arguments.input + " holds no digits");
  std::ostringstream pages;
  io::write_pages(*frame.digits, pages);
  const auto bytes = std::as_bytes(std::span(pages.view()));
  frame.pages = Pages::open({bytes.begin(), bytes.end()});
  harness::resolve_settings(frame);
  return frame;
}

/// One back end, and the results of its stages so far, which stay on its device.
class Subject {
 public:
  Subject(std::unique_ptr<Backend> backend, Frame input)
      : backend_(std::move(backend)), frame_(std::move(input)) {}

  void measure(benchmark::State& state, Stage stage, bool with_labels) {
    // The first run of a stage is also its warm-up.
    for (; prepared_ < kStages.size() && kStages[prepared_] <= stage; ++prepared_) {
      harness::run_stages(*backend_, {kStages[prepared_]}, frame_);
    }
    Frame frame = frame_;
    frame.conditions.settings.cluster.labels = with_labels;
    for ([[maybe_unused]] auto iteration : state) {
      harness::run_stage(*backend_, stage, frame);
      backend_->wait();
    }
    const bool by_digit = stage <= Stage::kClustering;
    const double items = by_digit ? frame_.digits->host().size() : frame_.clusters->host().size();
    state.counters[by_digit ? "per_digit" : "per_cluster"] = {
        items, benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
    state.SetLabel(backend_->device());
  }

  /// From digits that the back end has unpacked itself, so that nothing is transferred.
  void measure_resident(benchmark::State& state, const std::vector<Stage>& stages) {
    Frame input{.conditions = frame_.conditions, .pages = frame_.pages};
    harness::run_stages(*backend_, {Stage::kUnpacking}, input);
    const auto run = [&] {
      Frame frame = input;
      for (const Stage stage : stages) harness::run_stage(*backend_, stage, frame);
      backend_->wait();
    };
    run();
    for ([[maybe_unused]] auto iteration : state) run();
    state.SetLabel(backend_->device());
  }

 private:
  std::unique_ptr<Backend> backend_;
  Frame frame_;
  std::size_t prepared_ = 0;
};

benchmark::internal::Benchmark* register_timed(
    const std::string& name, const std::function<void(benchmark::State&)>& measure) {
  return benchmark::RegisterBenchmark(name.c_str(), measure)
      ->UseRealTime()
      ->Unit(benchmark::kMillisecond);
}

void register_stages(const std::string& prefix, std::unique_ptr<Backend> backend,
                     const Frame& input) {
  // A stage needs the results of those before it.
  std::size_t provided = 0;
  while (provided < kStages.size() && backend->provides(kStages[provided])) ++provided;
  const bool unpacks = backend->provides(Stage::kUnpacking);
  const auto subject = std::make_shared<Subject>(std::move(backend), input);
  const auto add = [&](const std::string& name, Stage stage, bool with_labels) {
    register_timed(prefix + name,
                   [=](benchmark::State& state) { subject->measure(state, stage, with_labels); });
  };
  if (unpacks) add("unpacking", Stage::kUnpacking, false);
  for (std::size_t i = 0; i < provided; ++i)
    add(std::string(name_of(kStages[i])), kStages[i], false);
  if (provided > 0 && input.digits->host().labels.present()) {
    add("clustering-with-labels", Stage::kClustering, true);
  }
  if (!unpacks || provided < kStages.size()) return;
  const auto add_resident = [&](const std::string& name, const std::vector<Stage>& stages) {
    register_timed(prefix + "resident/" + name,
                   [=](benchmark::State& state) { subject->measure_resident(state, stages); });
  };
  add_resident("clustering", {Stage::kClustering});
  add_resident("chain",
               {Stage::kClustering, Stage::kTracking, Stage::kMerging, Stage::kCompression});
}

/// The whole chain from the host and back to it, four frames in each iteration.
void register_queues(const harness::Module& module, const Frame& input) {
  const auto measure = [module, input](benchmark::State& state) {
    const ProcessingSettings processing = input.conditions.settings.processing;
    harness::FrameQueue queue(
        [&] { return module.create(processing); },
        {kStages.begin(), std::find(kStages.begin(), kStages.end(), Stage::kDecoding)},
        static_cast<int>(state.range()));
    const auto run_frames = [&] {
      std::array<std::future<Frame>, 4> results;
      for (std::future<Frame>& result : results) result = queue.submit(input);
      for (std::future<Frame>& result : results) result.get();
    };
    run_frames();  // Each back end is made for its first frame.
    for ([[maybe_unused]] auto iteration : state) run_frames();
  };
  register_timed(module.name() + "/four-frames/in-flight", measure)->DenseRange(1, 2);
}

void register_backend(const std::string& name, const Frame& input) {
  const harness::Module module(name);
  ProcessingSettings processing = input.conditions.settings.processing;
  const auto provides = [backend = module.create(processing)](Stage stage) {
    return backend->provides(stage);
  };
  if (!module.emulated() && std::ranges::all_of(kStages, std::ref(provides)))
    register_queues(module, input);
  if (name != "cpu") return register_stages(name + "/", module.create(processing), input);
  const int most = processing.threads > 0 ? processing.threads
                                          : static_cast<int>(std::thread::hardware_concurrency());
  for (const int threads : std::set{1, most}) {
    processing.threads = threads;
    register_stages(fmt::format("cpu/threads:{}/", threads), module.create(processing), input);
  }
}

int run(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const Arguments arguments = parse({argv + 1, argv + argc});
  const Frame input = make_input(arguments);
  benchmark::AddCustomContext("digits", std::to_string(input.digits->host().size()));
  const bool chosen = !arguments.backends.empty();
  for (const std::string& name : chosen ? arguments.backends : harness::installed_backends()) {
    try {
      register_backend(name, input);
    } catch (const BackendUnavailable& error) {
      fmt::print(stderr, "{} not run: {}\n", name, error.what());
      if (chosen) return 3;
    }
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::ClearRegisteredBenchmarks();  // While the device runtimes are still up.
  benchmark::Shutdown();
  return 0;
}

}  // namespace
}  // namespace driftlock

int main(int argc, char** argv) {
  try {
    return driftlock::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "driftlock-bench: %s\n", error.what());
    return 2;
  }
}
