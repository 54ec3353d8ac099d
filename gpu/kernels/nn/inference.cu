// Step 2 of docs/neural.md, by the built-in engine. A block computes one tile of a layer:
// kTileOutputs outputs for as many peaks as it has threads. It takes the inputs through shared
// memory in ascending chunks. Each sum stays in one thread, so the tiles do not change its order.

#include "gpu/kernels/nn/steps.hpp"
#include "gpu/primitives/multiply_add.hpp"
#include "src/core/nn/activation.hpp"

#include <algorithm>

namespace driftlock::gpu {
namespace {

// The block's threads form a grid of kColumns columns. Each thread keeps 8 x 8 sums in registers:
// eight outputs for eight peaks. A quad is four consecutive floats. The thread in column c has the
// tile's output quads c and c + kColumns. The thread in row r of n has peaks r, r + n, r + 2n and
// so on. We chose these sizes, and no result depends on them.
constexpr unsigned kColumns = 8;
constexpr unsigned kPeaksPerThread = 8;
constexpr unsigned kTileOutputs = 8 * kColumns;
constexpr unsigned kChunkInputs = 4 * kColumns;

/// The inputs and the weights that a block has in shared memory at one time.
struct Chunk {
  /// The spare quad puts consecutive peaks in different banks.
  std::array<std::array<Quad, kColumns + 1>, kMaxBlockSize> inputs;
  std::array<std::array<Quad, kTileOutputs / 4>, kChunkInputs> weights;
};

struct LayerView {
  std::uint32_t inputs, outputs;
  ConstSpan<float> weights, bias;
  nn::Finish finish;
};

/// A layer's inputs, as one line of values for each peak.
struct Lines {
  ConstSpan<float> values;
  ConstSpan<std::uint32_t> chosen;  ///< The lines to use. If it is empty, all are used.
  std::uint32_t count;
  bool to_half;
};

/// A thread's row and column in its block, the block's number of rows, and where its tile starts.
struct ThreadPlace {
  unsigned row, column, rows;
  std::uint32_t first_peak, first_output;
};

/// The four values of a line from index `first` on. Those from index `end` on are `filler`.
__device__ Quad load_quad(const float* line, std::uint32_t first, std::uint32_t end, float filler) {
  if (first + 4 <= end) return {{line[first], line[first + 1], line[first + 2], line[first + 3]}};
  return {{first < end ? line[first] : filler, first + 1 < end ? line[first + 1] : filler,
           first + 2 < end ? line[first + 2] : filler, filler}};
}

/// Applies the activation and stores the outputs. It is not inlined, since the code of all the
/// activations would make the caller's loop too large to unroll.
__device__ __attribute__((noinline)) void store_quad(Quad sums, nn::Finish finish, float* line,
                                                     std::uint32_t first, std::uint32_t end) {
  DRIFTLOCK_UNROLL
  for (unsigned i = 0; i < 4; ++i) {
    if (first + i < end) line[first + i] = formulas::finished(sums.values[i], finish);
  }
}

/// The last chunk is filled up with inputs of -0 and weights of 0. Their product is -0, and adding
/// that changes no sum, not even the sign of a zero.
__device__ void load_chunk(const LayerView& layer, const Lines& lines, ThreadPlace thread,
                           std::uint32_t first_input, Chunk& chunk) {
  DRIFTLOCK_UNROLL
  for (unsigned p = 0; p < kPeaksPerThread; ++p) {
    const unsigned place = thread.row + p * thread.rows;
    const std::uint32_t peak =
        thread.first_peak + place < lines.count ? thread.first_peak + place : 0;
    const std::size_t line = lines.chosen.empty() ? peak : lines.chosen[peak];
    Quad quad = load_quad(&lines.values[line * layer.inputs], first_input + 4 * thread.column,
                          layer.inputs, -0.0F);
    if (lines.to_half) {
      for (float& value : quad.values) value = formulas::rounded_to_half(value);
    }
    chunk.inputs[place][thread.column] = quad;
  }
  for (unsigned k = thread.row; k < kChunkInputs; k += thread.rows) {
    const bool exists = first_input + k < layer.inputs;
    const float* line = &layer.weights[exists ? std::size_t{first_input + k} * layer.outputs : 0];
    for (unsigned quad = thread.column; quad < 2 * kColumns; quad += kColumns)
      chunk.weights[k][quad] =
          load_quad(line, thread.first_output + 4 * quad, exists ? layer.outputs : 0, 0);
  }
}

/// Adds the chunk's inputs to the thread's sums, in ascending order and four at a time.
__device__ void add_chunk(const Chunk& chunk, ThreadPlace thread, ProductSums& sums) {
  const unsigned low = thread.column;
  const unsigned high = thread.column + kColumns;
  for (unsigned quad = 0; quad < kColumns; ++quad) {
    const auto* const w = &chunk.weights[std::size_t{4} * quad];
    const auto* const x = &chunk.inputs[thread.row];
    const std::size_t n = thread.rows;
    multiply_add({x[0][quad], x[n][quad], x[2 * n][quad], x[3 * n][quad], x[4 * n][quad],
                  x[5 * n][quad], x[6 * n][quad], x[7 * n][quad]},
                 {w[0][low], w[0][high], w[1][low], w[1][high], w[2][low], w[2][high], w[3][low],
                  w[3][high]},
                 sums);
  }
}

/// Step 2, inference, for one layer.
__global__ __launch_bounds__(kMaxBlockSize) void apply_fused_layer(LayerView layer, Lines lines,
                                                                   Span<float> out) {
  __shared__ Chunk chunk;
  const unsigned tiles_across = (layer.outputs + kTileOutputs - 1) / kTileOutputs;
  const ThreadPlace thread{threadIdx.x / kColumns, threadIdx.x % kColumns, blockDim.x / kColumns,
                           blockIdx.x / tiles_across * blockDim.x,
                           blockIdx.x % tiles_across * kTileOutputs};
  const auto first_output_of = [&](unsigned quad) {
    return thread.first_output + 4 * (thread.column + quad % 2 * kColumns);
  };
  const bool has_work =
      first_output_of(0) < layer.outputs && thread.first_peak + thread.row < lines.count;

  ProductSums sums;
  DRIFTLOCK_UNROLL
  for (unsigned i = 0; i < sums.size(); ++i)
    sums[i] =
        i < 2 ? load_quad(layer.bias.data(), first_output_of(i), layer.outputs, 0) : sums[i % 2];
  for (std::uint32_t input = 0; input < layer.inputs; input += kChunkInputs) {
    load_chunk(layer, lines, thread, input, chunk);
    __syncthreads();
    if (has_work) add_chunk(chunk, thread, sums);
    __syncthreads();
  }
  DRIFTLOCK_UNROLL
  for (unsigned i = 0; i < sums.size(); ++i) {
    const std::size_t peak = thread.first_peak + thread.row + i / 2 * thread.rows;
    if (peak < lines.count)
      store_quad(sums[i], layer.finish, &out[peak * layer.outputs], first_output_of(i),
                 layer.outputs);
  }
}

/// The softmax, with one thread for each peak.
__global__ void normalise_lines(std::uint32_t width, bool to_half, Span<float> lines) {
  const std::size_t first = global_thread_index() * width;
  if (first < lines.size()) formulas::apply_softmax(lines.slice(first, first + width), to_half);
}

}  // namespace

DeviceModel::DeviceModel(Stream& stream, const nn::Model& model) : model_(model) {
  if (model.engine) return;
  for (const nn::Layer& layer : model.network->layers) {
    weights_.emplace_back(stream, layer.weights, "network weights");
    biases_.emplace_back(stream, layer.bias, "network biases");
  }
}

void DeviceModel::run(Stream& stream, ConstSpan<float> windows, ConstSpan<std::uint32_t> chosen,
                      Span<float> outputs) const {
  if (model_.engine) return run_on_host(stream, windows, chosen, outputs);
  const auto count = static_cast<std::uint32_t>(outputs.size() / model_.outputs);
  const std::size_t peak_tiles = (count - 1) / stream.block_size() + 1;
  Lines lines{windows, chosen, count, model_.network->half_input};
  DeviceArray<float> hidden;
  for (std::size_t i = 0; i < weights_.size(); ++i) {
    const nn::Layer& layer = model_.network->layers[i];
    DeviceArray<float> next(
        stream, i + 1 < weights_.size() ? std::size_t{count} * layer.outputs : 0, "hidden layer");
    const Span<float> out = next.empty() ? outputs : next;
    launch(apply_fused_layer, one_block_per(peak_tiles * ((layer.outputs - 1) / kTileOutputs + 1)),
           stream, LayerView{layer.inputs, layer.outputs, weights_[i], biases_[i], layer.finish},
           lines, out);
    if (layer.finish.activation == nn::Activation::kSoftmax)
      launch(normalise_lines, one_thread_per(count), stream, layer.outputs, layer.finish.to_half,
             out);
    hidden = std::move(next);
    lines = {out, {}, count, false};
  }
}

void DeviceModel::run_on_host(Stream& stream, ConstSpan<float> windows,
                              ConstSpan<std::uint32_t> chosen, Span<float> outputs) const {
  HostArray<float> inputs(windows.size());
  HostArray<std::uint32_t> lines(chosen.size());
  stream.download(inputs.data(), windows.data(), windows.size() * sizeof(float));
  stream.download(lines.data(), chosen.data(), chosen.size() * sizeof(std::uint32_t));
  const std::size_t width = model_.inputs;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (lines[i] > i) std::copy_n(&inputs[lines[i] * width], width, &inputs[i * width]);
  }
  inputs.resize(outputs.size() / model_.outputs * width);
  HostArray<float> results(outputs.size());
  model_.engine->run(inputs, results);
  stream.upload(outputs.data(), results.data(), results.size() * sizeof(float));
}

}  // namespace driftlock::gpu
