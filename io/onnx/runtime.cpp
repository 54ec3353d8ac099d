// ONNX Runtime as an engine, with one thread, all graph optimisations, and the CPU provider.

#include <driftlock/core/installation.hpp>
#include <driftlock/io/onnx/graph.hpp>
#include <driftlock/io/onnx/models.hpp>
#include <driftlock/io/onnx/runtime_api.hpp>

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

namespace driftlock::io {
namespace {

using namespace ort;

void* open_library() {
  if (const char* const chosen = std::getenv("DRIFTLOCK_ONNXRUNTIME")) {
    // NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): the choice is the user's.
    if (void* const library = dlopen(chosen, RTLD_NOW | RTLD_LOCAL)) return library;
    throw BackendUnavailable(fmt::format("DRIFTLOCK_ONNXRUNTIME cannot be loaded ({})", dlerror()));
  }
  const std::string own = installation_folder() / "lib/driftlock/libonnxruntime.so";
  for (const char* name : {own.c_str(), "libonnxruntime.so.1", "libonnxruntime.so"}) {
    if (void* const library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return library;
  }
  throw BackendUnavailable(fmt::format(
      "ONNX Runtime was not found ({}); DRIFTLOCK_ONNXRUNTIME may name its library", dlerror()));
}

/// These last as long as the process.
struct Shared {
  Shared() {
    constexpr int kLogOnlyFatal = 4;
    environment = create(kCreateEnv, kLogOnlyFatal, static_cast<const char*>("driftlock"));
    call(kDisableTelemetryEvents, environment);
    host_memory = create(kCreateCpuMemoryInfo, 0, 0);
  }

  void* environment;
  void* host_memory;
};

const Shared& shared() {
  static const Shared objects;
  return objects;
}

class RuntimeEngine final : public nn::Engine {
 public:
  explicit RuntimeEngine(const nn::Model& model) : name_(model.name), outputs_(model.outputs) {
    const Graph graph(model.onnx);
    input_ = graph.input();
    output_ = graph.output();
    // Scores that the graph goes on to turn into maps are asked for as the tensor that they are.
    onnx::ModelProto plain = graph.model();
    if (std::ranges::count(plain.graph().output(), output_.name, &onnx::ValueInfoProto::name) ==
        0) {
      onnx::ValueInfoProto& scores = *plain.mutable_graph()->add_output();
      scores.set_name(output_.name);
      scores.mutable_type()->mutable_tensor_type()->set_elem_type(onnx::TensorProto::FLOAT);
    }
    const std::string bytes = plain.SerializeAsString();

    void* const environment = shared().environment;
    const Owned<kReleaseSessionOptions> options(create(kCreateSessionOptions));
    call(kSetIntraOpNumThreads, options.get(), 1);
    call(kSetInterOpNumThreads, options.get(), 1);
    session_.reset(create(kCreateSessionFromArray, environment,
                          static_cast<const void*>(bytes.data()), bytes.size(), options.get()));
  }

  void run(ConstSpan<float> inputs, Span<float> outputs) const override {
    const std::size_t width = input_.width();
    const std::size_t peaks = inputs.size() / width;
    const std::size_t batch = input_.shape[0] > 0 ? input_.shape[0] : peaks;
    for (std::size_t first = 0; first < peaks; first += batch) {
      const std::size_t end = std::min(first + batch, peaks);
      in_context(name_, [&] {
        run_batch(batch, inputs.slice(first * width, end * width),
                  outputs.slice(first * outputs_, end * outputs_));
      });
    }
  }

 private:
  /// Fewer inputs than the batch holds are filled up with zeros.
  void run_batch(std::size_t batch, ConstSpan<float> inputs, Span<float> outputs) const {
    const std::size_t count = batch * input_.width();
    std::vector<float> filled;
    std::vector<std::uint16_t> halves;
    const void* data = inputs.data();
    if (input_.is_half) {
      halves.resize(count);
      std::ranges::transform(inputs, halves.begin(), to_half);
      data = halves.data();
    } else if (inputs.size() < count) {
      filled.resize(count);
      std::ranges::copy(inputs, filled.begin());
      data = filled.data();
    }
    std::vector<std::int64_t> shape = input_.shape;
    shape[0] = static_cast<std::int64_t>(batch);
    const Owned<kReleaseValue> input(
        create(kCreateTensorWithDataAsOrtValue, shared().host_memory, data,
               count * (input_.is_half ? 2 : 4), shape.data(), shape.size(),
               int{input_.is_half ? onnx::TensorProto::FLOAT16 : onnx::TensorProto::FLOAT}));

    const char* const input_name = input_.name.c_str();
    const char* const output_name = output_.name.c_str();
    void* const tensor = input.get();
    const Owned<kReleaseValue> output(create(kRun, session_.get(), static_cast<void*>(nullptr),
                                             &input_name, &tensor, std::size_t{1}, &output_name,
                                             std::size_t{1}));
    read_output(output.get(), batch, outputs);
  }

  void read_output(void* tensor, std::size_t batch, Span<float> outputs) const {
    const Owned<kReleaseTensorTypeAndShapeInfo> shape(create(kGetTensorTypeAndShape, tensor));
    std::size_t count = 0;
    call(kGetTensorShapeElementCount, shape.get(), &count);
    if (count != batch * outputs_) {
      throw InputError(
          fmt::format("it gave {} values for {} peaks, not {} for each", count, batch, outputs_));
    }
    const void* const data = create(kGetTensorMutableData, tensor);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      outputs[i] = output_.is_half ? from_half(static_cast<const std::uint16_t*>(data)[i])
                                   : static_cast<const float*>(data)[i];
    }
  }

  std::string name_;
  std::uint32_t outputs_;
  Port input_, output_;
  Owned<kReleaseSession> session_;
};

}  // namespace

void* const* ort::function_table() {
  static void* const* const table = [] {
    constexpr std::uint32_t kInterfaceVersion = 1;
    struct Base {
      void* const* (*table_of)(std::uint32_t version);
    };
    const auto base = reinterpret_cast<const Base* (*)()>(dlsym(open_library(), "OrtGetApiBase"));
    void* const* const found = base != nullptr ? base()->table_of(kInterfaceVersion) : nullptr;
    if (found == nullptr) throw BackendUnavailable("the library found is not ONNX Runtime");
    return found;
  }();
  return table;
}

std::shared_ptr<const nn::Engine> make_onnx_runtime_engine(const nn::Model& model) {
  return in_context(model.name, [&] { return std::make_shared<const RuntimeEngine>(model); });
}

}  // namespace driftlock::io
