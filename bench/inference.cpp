// Times the built-in engine beside ONNX Runtime, on one thread, for the shipped networks or for the
// ONNX files that follow Google Benchmark's own flags.

#include "reference/nn/inference.hpp"
#include <driftlock/base/errors.hpp>
#include <driftlock/io/onnx/models.hpp>
#include "reference/simd/targets.hpp"

#include <benchmark/benchmark.h>

#include <cstdio>

namespace driftlock {
namespace {

void measure(benchmark::State& state, const nn::Model& model) {
  const auto peaks = static_cast<std::size_t>(state.range());
  HostArray<float> inputs(peaks * model.inputs), outputs(peaks * model.outputs);
  for (std::size_t i = 0; i < inputs.size(); ++i)
    inputs[i] = static_cast<float>(i * 37 % 101) / 101;
  const reference::Inference inference(model, reference::resolve(SimdTarget::kAuto));
  reference::InferenceScratch scratch;
  inference.run(inputs, outputs, scratch);
  for ([[maybe_unused]] auto iteration : state) inference.run(inputs, outputs, scratch);
  state.counters["per_peak"] = {
      static_cast<double>(peaks),
      benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}

void register_engines(nn::Model model) {
  const auto add = [&](const char* engine) {
    benchmark::RegisterBenchmark((model.name + engine).c_str(), measure, model)
        ->ArgName("batch")
        ->Arg(16)
        ->Arg(192)
        ->Arg(4096)
        ->Arg(40000)
        ->UseRealTime();
  };
  if (!model.network) throw InputError(model.name + ": " + model.obstacle);
  add("/built-in");
  try {
    model.engine = io::make_onnx_runtime_engine(model);
    add("/onnx-runtime");
  } catch (const BackendUnavailable& error) {
    std::fprintf(stderr, "not run: %s\n", error.what());
  }
}

}  // namespace
}  // namespace driftlock

int main(int argc, char** argv) {
  using namespace driftlock;
  try {
    benchmark::Initialize(&argc, argv);
    for (int i = 1; i < argc; ++i) register_engines(io::read_model(argv[i]));
    if (argc == 1) {
      for (const auto& model : io::shipped_models()) register_engines(*model);
    }
    benchmark::RunSpecifiedBenchmarks();
    benchmark::ClearRegisteredBenchmarks();  // While ONNX Runtime is still up.
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "driftlock-bench-inference: %s\n", error.what());
    return 2;
  }
}
