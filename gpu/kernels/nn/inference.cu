// The built-in engine. A block makes a tile of a layer's outputs for a tile of peaks, and takes the
// inputs through shared memory in ascending chunks. Each sum stays in one thread.

#include <driftlock/core/nn/activation.hpp>
#include <driftlock/gpu/kernels/nn/steps.hpp>
#include <driftlock/gpu/primitives/multiply_add.hpp>

#include <algorithm>

namespace driftlock::gpu {
namespace {

// A tile has a peak for each thread of the block. The threads stand in rows of kColumns; each has
// two quads of outputs, half a tile apart, for eight peaks, which are a column's length apart.
constexpr unsigned kColumns = 8;
constexpr unsigned kTileOutputs = 8 * kColumns;
constexpr unsigned kChunkInputs = 4 * kColumns;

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

struct Lines {
  ConstSpan<float> values;
  ConstSpan<std::uint32_t> chosen;  ///< Empty for all.
  std::uint32_t count;
  bool to_half;
};

/// A thread's place, and its tile's.
struct Seat {
  unsigned row, column, rows;
  std::uint32_t first_peak, first_output;
};

/// Four values of a line from `first` on, and `filler` from `end` on.
__device__ Quad load_quad(const float* line, std::uint32_t first, std::uint32_t end, float filler) {
  if (first + 4 <= end) return {{line[first], line[first + 1], line[first + 2], line[first + 3]}};
  return {{first < end ? line[first] : filler, first + 1 < end ? line[first + 1] : filler,
           first + 2 < end ? line[first + 2] : filler, filler}};
}

/// Inlined, all the activations would make its caller's loop too large to unroll.
__device__ __attribute__((noinline)) void store_quad(Quad sums, nn::Finish finish, float* line,
                                                     std::uint32_t first, std::uint32_t end) {
  DRIFTLOCK_UNROLL
  for (unsigned i = 0; i < 4; ++i) {
    if (first + i < end) line[first + i] = formulas::finished(sums.values[i], finish);
  }
}

/// Beyond the last input stand -0 and 0, whose product changes no sum, not even the sign of a zero.
__device__ void load_chunk(const LayerView& layer, const Lines& lines, Seat seat,
                           std::uint32_t first_input, Chunk& chunk) {
  DRIFTLOCK_UNROLL
  for (unsigned p = 0; p < 8; ++p) {
    const unsigned place = seat.row + p * seat.rows;
    const std::uint32_t peak = seat.first_peak + place < lines.count ? seat.first_peak + place : 0;
    const std::size_t line = lines.chosen.empty() ? peak : lines.chosen[peak];
    Quad quad = load_quad(&lines.values[line * layer.inputs], first_input + 4 * seat.column,
                          layer.inputs, -0.0F);
    if (lines.to_half) {
      for (float& value : quad.values) value = formulas::rounded_to_half(value);
    }
    chunk.inputs[place][seat.column] = quad;
  }
  for (unsigned k = seat.row; k < kChunkInputs; k += seat.rows) {
    const bool exists = first_input + k < layer.inputs;
    const float* line = &layer.weights[exists ? std::size_t{first_input + k} * layer.outputs : 0];
    for (unsigned quad = seat.column; quad < 2 * kColumns; quad += kColumns)
      chunk.weights[k][quad] =
          load_quad(line, seat.first_output + 4 * quad, exists ? layer.outputs : 0, 0);
  }
}

__device__ void add_chunk(const Chunk& chunk, Seat seat, ProductSums& sums) {
  const unsigned low = seat.column;
  const unsigned high = seat.column + kColumns;
  for (unsigned quad = 0; quad < kColumns; ++quad) {
    const auto* const w = &chunk.weights[std::size_t{4} * quad];
    const auto* const x = &chunk.inputs[seat.row];
    const std::size_t n = seat.rows;
    multiply_add({x[0][quad], x[n][quad], x[2 * n][quad], x[3 * n][quad], x[4 * n][quad],
                  x[5 * n][quad], x[6 * n][quad], x[7 * n][quad]},
                 {w[0][low], w[0][high], w[1][low], w[1][high], w[2][low], w[2][high], w[3][low],
                  w[3][high]},
                 sums);
  }
}

__global__ __launch_bounds__(kMaxBlockSize) void apply_fused_layer(LayerView layer, Lines lines,
                                                                   Span<float> out) {
  __shared__ Chunk chunk;
  const unsigned tiles_across = (layer.outputs + kTileOutputs - 1) / kTileOutputs;
  const Seat seat{threadIdx.x / kColumns, threadIdx.x % kColumns, blockDim.x / kColumns,
                  blockIdx.x / tiles_across * blockDim.x, blockIdx.x % tiles_across * kTileOutputs};
  const auto first_output_of = [&](unsigned quad) {
    return seat.first_output + 4 * (seat.column + quad % 2 * kColumns);
  };
  const bool has_work =
      first_output_of(0) < layer.outputs && seat.first_peak + seat.row < lines.count;

  ProductSums sums;
  DRIFTLOCK_UNROLL
  for (unsigned i = 0; i < sums.size(); ++i)
    sums[i] =
        i < 2 ? load_quad(layer.bias.data(), first_output_of(i), layer.outputs, 0) : sums[i % 2];
  for (std::uint32_t input = 0; input < layer.inputs; input += kChunkInputs) {
    load_chunk(layer, lines, seat, input, chunk);
    __syncthreads();
    if (has_work) add_chunk(chunk, seat, sums);
    __syncthreads();
  }
  DRIFTLOCK_UNROLL
  for (unsigned i = 0; i < sums.size(); ++i) {
    const std::size_t peak = seat.first_peak + seat.row + i / 2 * seat.rows;
    if (peak < lines.count)
      store_quad(sums[i], layer.finish, &out[peak * layer.outputs], first_output_of(i),
                 layer.outputs);
  }
}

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
