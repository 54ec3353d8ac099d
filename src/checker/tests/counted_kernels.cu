// Kernels whose counts can be worked out by hand.

#include "src/checker/tests/counted_kernels.hpp"

#include "gpu/primitives/coalescing.hpp"

namespace driftlock::test {
namespace {

using gpu::global_thread_index;
using Word = std::uint32_t;

constexpr std::size_t kBlock = 128;
constexpr std::size_t kThreads = 2 * kBlock;

__global__ void in_order(const Word* in, Word* out) {
  out[global_thread_index()] = in[global_thread_index()];
}

__global__ void strided(const Word* in, Word* out) {
  const Word value = in[8 * global_thread_index()];
  out[global_thread_index()] = value;
}

__global__ void broadcast(const Word* in, Word* out) { out[global_thread_index()] = in[0]; }

__global__ void in_pieces(const Word* in, Word* out) {
  using Triple = std::array<Word, 3>;
  reinterpret_cast<Triple*>(out)[global_thread_index()] =
      reinterpret_cast<const Triple*>(in)[global_thread_index()];
}

__global__ void whole(const Word* in, Word* out) {
  const auto* const quads = reinterpret_cast<const gpu::Whole<std::array<Word, 4>>*>(in);
  const std::array<Word, 4> quad = quads[global_thread_index()].get();
  out[global_thread_index()] = quad[0] + quad[1] + quad[2] + quad[3];
}

/// Even and odd lanes have their second turn in different rows, so they must not be counted as one
/// request there, nor as two in the rows that both take.
__global__ void skipping_rows(const Word* in, Word* out) {
  const Word rows = in[0] + 4;
  for (Word row = 0; row < rows; ++row) {
    if (row != 0 || threadIdx.x % 2 == 0) out[row * kThreads + global_thread_index()] = row;
  }
}

__global__ void uneven_inner_loops(const Word* in, Word* out) {
  const Word rows = in[0] + 4;
  for (Word row = 0; row < rows; ++row) {
    Word value = (threadIdx.x + row) % 7 + 1;
    while (value != 1) value = value % 2 == 0 ? value / 2 : 3 * value + 1;
    out[row * kThreads + global_thread_index()] = value;
  }
}

template <std::size_t kStride>
__device__ void through_shared(Word* out) {
  __shared__ std::array<Word, kBlock * kStride> tile;
  tile[kStride * threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[global_thread_index()] = tile[0];
}
__global__ void one_word_a_bank(const Word* /*in*/, Word* out) { through_shared<1>(out); }
__global__ void two_words_a_bank(const Word* /*in*/, Word* out) { through_shared<2>(out); }
__global__ void all_in_one_bank(const Word* /*in*/, Word* out) { through_shared<32>(out); }

__global__ void every_fourth_adds(const Word* /*in*/, Word* out) {
  if (threadIdx.x % 4 == 0) atomicAdd(out, 1U);
}

}  // namespace

std::map<std::string, KernelCounts> count_sample_kernels(unsigned warp_size, std::uint64_t seed) {
  emulator::Device device({.seed = seed, .warp_size = warp_size, .counted = true},
                          emulator::Checks::kModule);
  emulator::Stream stream(device);
  constexpr std::size_t kBytes = 8 * kThreads * sizeof(Word);
  auto* const in = static_cast<Word*>(device.allocate(kBytes, "in"));
  auto* const out = static_cast<Word*>(device.allocate(kBytes, "out"));
  stream.fill(in, 0, kBytes);
  for (const auto kernel :
       {in_order, strided, broadcast, in_pieces, whole, skipping_rows, uneven_inner_loops,
        one_word_a_bank, two_words_a_bank, all_in_one_bank, every_fourth_adds, every_fourth_adds}) {
    stream.launch(kernel, kThreads / kBlock, kBlock, in, out);
  }
  stream.synchronize();
  std::map<std::string, KernelCounts> by_name;
  for (const KernelCounts& counts : device.counts().kernels) by_name[counts.name] = counts;
  return by_name;
}

}  // namespace driftlock::test
