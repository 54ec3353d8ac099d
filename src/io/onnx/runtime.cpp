// ONNX Runtime as an engine, with one thread, all graph optimisations, and the CPU provider.

#include <driftlock/io/onnx/models.hpp>
#include "src/base/installation.hpp"
#include "src/io/onnx/classes.hpp"
#include "src/io/onnx/runtime_api.hpp"
#include "src/io/onnx/trial.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>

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
struct SharedRuntime {
  SharedRuntime() {
    constexpr int kLogOnlyFatal = 4;
    environment = create(kCreateEnv, kLogOnlyFatal, static_cast<const char*>("driftlock"));
    call(kDisableTelemetryEvents, environment);
    host_memory = create(kCreateCpuMemoryInfo, 0, 0);
  }

  void* environment;
  void* host_memory;
};

const SharedRuntime& shared() {
  static const SharedRuntime objects;
  return objects;
}

using Tensor = onnx::TensorProto;

/// The model with other outputs: its scores, without turning them into maps, and its decision as a
/// number. Their types and shapes are left to the library, as exporters may declare wrong ones.
onnx::ModelProto with_outputs(const Graph& graph, const std::optional<Classes>& classes,
                              const char* decision) {
  onnx::ModelProto model = graph.model();
  onnx::GraphProto& changed = *model.mutable_graph();
  auto& nodes = *changed.mutable_node();
  nodes.erase(
      std::remove_if(nodes.begin(), nodes.end(),
                     [](const onnx::NodeProto& node) { return node.op_type() == "ZipMap"; }),
      nodes.end());
  changed.clear_output();
  changed.add_output()->set_name(graph.output().name);
  if (!classes || classes->decision.empty()) return model;

  onnx::NodeProto& cast = *changed.add_node();
  cast.set_op_type("Cast");
  cast.add_input(classes->decision);
  cast.add_output(decision);
  onnx::AttributeProto& type = *cast.add_attribute();
  type.set_name("to");
  type.set_type(onnx::AttributeProto::INT);
  type.set_i(Tensor::FLOAT);
  changed.add_output()->set_name(decision);
  if (std::ranges::none_of(model.opset_import(), [](const onnx::OperatorSetIdProto& set) {
        return set.domain().empty() || set.domain() == "ai.onnx";
      })) {
    model.add_opset_import()->set_version(9);
  }
  return model;
}

std::vector<float> values_of(void* tensor) {
  const Owned<kReleaseTensorTypeAndShapeInfo> shape(create(kGetTensorTypeAndShape, tensor));
  std::size_t count = 0;
  call(kGetTensorShapeElementCount, shape.get(), &count);
  int type = 0;
  call(kGetTensorElementType, shape.get(), &type);
  const void* const data = create(kGetTensorMutableData, tensor);
  std::vector<float> values(count);
  if (type == Tensor::FLOAT) {
    std::copy_n(static_cast<const float*>(data), count, values.begin());
  } else if (type == Tensor::DOUBLE) {
    std::copy_n(static_cast<const double*>(data), count, values.begin());
  } else if (type == Tensor::FLOAT16) {
    const auto* const halves = static_cast<const std::uint16_t*>(data);
    std::transform(halves, halves + count, values.begin(), from_half);
  } else {
    throw InputError("its output is not of floating-point numbers");
  }
  return values;
}

/// Moves each score to its label's place. Where the highest would then not give the model's own
/// decision, as with a support-vector machine's votes, the scores are 1 for that and else 0.
std::vector<float> by_label(ConstSpan<float> scores, ConstSpan<float> decisions, std::size_t peaks,
                            const Classes& classes) {
  const std::size_t given = classes.labels.size();
  const bool has_scores = scores.size() == peaks * given;
  if (decisions.empty() ? !has_scores : decisions.size() != peaks)
    throw InputError(fmt::format("its outputs do not fit its {} classes", given));
  const std::size_t width = classes.width();
  std::vector<float> lines(peaks * width, 0);
  for (std::size_t peak = 0; peak < peaks; ++peak) {
    const Span<float> line(&lines[peak * width], width);
    for (std::size_t i = 0; has_scores && i < given; ++i)
      line[classes.labels[i]] = scores[peak * given + i];
    const auto highest = std::max_element(line.begin(), line.end()) - line.begin();
    if (decisions.empty() || decisions[peak] == static_cast<float>(highest)) continue;
    for (std::size_t label = 0; label < width; ++label)
      line[label] = decisions[peak] == static_cast<float>(label) ? 1 : 0;
  }
  return lines;
}

/// The library chooses its arithmetic by the batch's size, so all batches have the same. And a
/// model may let the peaks of a batch act on each other, as dynamic quantisation does. Then each
/// peak has a batch to itself.
class RuntimeEngine final : public TriedEngine {
 public:
  explicit RuntimeEngine(const nn::Model& model) : name_(model.name) {
    const Graph graph(model.onnx);
    input_ = graph.input();
    output_ = graph.output();
    classes_ = classes_of(graph);
    if (input_.shape[0] > kMaxBatchValues / input_.width())
      throw InputError(fmt::format("its fixed batch has over {} values", kMaxBatchValues));
    const std::string bytes = with_outputs(graph, classes_, kDecision).SerializeAsString();

    void* const environment = shared().environment;
    const Owned<kReleaseSessionOptions> options(create(kCreateSessionOptions));
    call(kSetIntraOpNumThreads, options.get(), 1);
    call(kSetInterOpNumThreads, options.get(), 1);
    session_.reset(create(kCreateSessionFromArray, environment,
                          static_cast<const void*>(bytes.data()), bytes.size(), options.get()));
    try_out();
  }

  void run(ConstSpan<float> windows, Span<float> lines) const override {
    in_context(name_, [&] { run_batches(windows, lines); });
  }

 private:
  static constexpr std::size_t kBatchPeaks = 32;
  static constexpr std::int64_t kMaxBatchValues = std::int64_t{1} << 27;
  static constexpr const char* kDecision = "driftlock.decision";

  void try_out() {
    const std::vector<float> windows = trial_windows(input_.width());
    const std::size_t smallest = std::max<std::size_t>(input_.shape[0], 1);
    batch_ = smallest;
    const std::size_t count = run_batch({windows.data(), input_.width()}).size();
    if (count == 0 || count % batch_ != 0)
      throw InputError(fmt::format("it gave {} values for {} peaks", count, batch_));
    outputs = count / batch_;

    if (input_.shape[0] == 0) batch_ = kBatchPeaks;
    std::vector<float> lines = tried(windows, 1);
    const std::vector<float> regrouped = tried(windows, kTrialGroups);
    if (lines.empty() || regrouped.empty() ||
        std::memcmp(lines.data(), regrouped.data(), lines.size() * sizeof(float)) != 0) {
      batch_ = smallest;
      is_alone_ = true;
      if (outputs == 1) lines = tried(windows, 1);
    }
    gives_probability = outputs == 1 && are_probabilities(lines);
  }

  /// The outputs for windows that are given in equal parts, or nothing if the model refuses them.
  [[nodiscard]] std::vector<float> tried(ConstSpan<float> windows, std::size_t parts) const {
    std::vector<float> lines(windows.size() / input_.width() * outputs);
    const std::size_t in = windows.size() / parts;
    const std::size_t out = lines.size() / parts;
    try {
      for (std::size_t i = 0; i < parts; ++i)
        run_batches(windows.slice(i * in, (i + 1) * in), {&lines[i * out], out});
    } catch (const InputError&) {
      lines.clear();
    }
    return lines;
  }

  void run_batches(ConstSpan<float> windows, Span<float> lines) const {
    const std::size_t width = input_.width();
    DRIFTLOCK_CHECK(width > 0);
    const std::size_t peaks = windows.size() / width;
    const std::size_t step = is_alone_ ? 1 : batch_;
    for (std::size_t first = 0; first < peaks; first += step) {
      const std::size_t end = std::min(first + step, peaks);
      const std::vector<float> values = run_batch(windows.slice(first * width, end * width));
      if (values.size() != batch_ * outputs) {
        throw InputError(fmt::format("it gave {} values for {} peaks, not {} for each",
                                     values.size(), batch_, outputs));
      }
      std::copy_n(values.begin(), (end - first) * outputs, &lines[first * outputs]);
    }
  }

  /// Fewer windows than the batch holds are repeated.
  [[nodiscard]] std::vector<float> run_batch(ConstSpan<float> windows) const {
    std::vector<float> filled;
    if (const std::size_t count = batch_ * input_.width(); windows.size() < count) {
      while (filled.size() < count) filled.insert(filled.end(), windows.begin(), windows.end());
      windows = {filled.data(), count};
    }
    if (input_.type == Tensor::FLOAT) return run_on(windows);
    if (input_.type == Tensor::DOUBLE) {
      const std::vector<double> doubles(windows.begin(), windows.end());
      return run_on<double>(doubles);
    }
    std::vector<std::uint16_t> halves(windows.size());
    std::ranges::transform(windows, halves.begin(), to_half);
    return run_on<std::uint16_t>(halves);
  }

  template <class Element>
  [[nodiscard]] std::vector<float> run_on(Span<const Element> batch) const {
    std::vector<std::int64_t> shape = input_.shape;
    shape[0] = static_cast<std::int64_t>(batch_);
    const Owned<kReleaseValue> input(create(kCreateTensorWithDataAsOrtValue, shared().host_memory,
                                            static_cast<const void*>(batch.data()),
                                            batch.size() * sizeof(Element), shape.data(),
                                            shape.size(), input_.type));

    const char* const input_name = input_.name.c_str();
    void* const tensor = input.get();
    const std::array output_names{output_.name.c_str(), kDecision};
    std::array<void*, 2> results{};
    const bool decides = classes_ && !classes_->decision.empty();
    call(kRun, session_.get(), static_cast<void*>(nullptr), &input_name, &tensor, std::size_t{1},
         output_names.data(), std::size_t{decides ? 2U : 1U}, results.data());
    const Owned<kReleaseValue> scores(results[0]);
    const Owned<kReleaseValue> decisions(results[1]);
    std::vector<float> values = values_of(scores.get());
    if (!classes_) return values;
    const std::vector<float> labels = decides ? values_of(decisions.get()) : std::vector<float>();
    return by_label(values, labels, batch_, *classes_);
  }

  std::string name_;
  Port input_, output_;
  std::optional<Classes> classes_;
  std::size_t batch_ = 1;
  bool is_alone_ = false;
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

std::shared_ptr<const TriedEngine> make_onnx_runtime_engine(const nn::Model& model) {
  return in_context(model.name, [&] { return std::make_shared<const RuntimeEngine>(model); });
}

}  // namespace driftlock::io
