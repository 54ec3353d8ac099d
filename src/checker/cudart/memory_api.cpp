// Copies and fills. Without a stream, each is the call that is not named asynchronous.

#include "src/checker/cudart/exports.hpp"
#include "src/checker/cudart/state.hpp"

#include <cstring>

using namespace driftlock::cudart;
using driftlock::emulator::Direction;
using driftlock::emulator::Rows;

namespace {

Direction direction_of(cudaMemcpyKind kind) {
  if (kind > cudaMemcpyDefault) State::fail(cudaErrorInvalidMemcpyDirection);
  return static_cast<Direction>(kind);
}

void copy_in(State& state, void* to, const void* from, Rows rows, cudaMemcpyKind kind,
             std::optional<cudaStream_t> stream) {
  if (stream)
    return state.submit(*stream, cudaGraphNodeTypeMemcpy, work_of_copy(to, from, rows, kind));
  state.graphs.forbid_waiting(state.device(), nullptr);
  state.device().copy_now(to, from, rows, direction_of(kind));
}

cudaError_t copy(void* to, const void* from, Rows rows, cudaMemcpyKind kind,
                 std::optional<cudaStream_t> stream) {
  return State::call([&](State& state) { copy_in(state, to, from, rows, kind, stream); });
}

cudaError_t copy_to_symbol(const void* symbol, const void* from, std::size_t bytes,
                           std::size_t offset, cudaMemcpyKind kind,
                           std::optional<cudaStream_t> stream) {
  return State::call([&](State& state) {
    copy_in(state, state.variable(symbol).data() + offset, from, {0, 0, bytes, 1}, kind, stream);
  });
}

cudaError_t copy_from_symbol(void* to, const void* symbol, std::size_t bytes, std::size_t offset,
                             cudaMemcpyKind kind, std::optional<cudaStream_t> stream) {
  return State::call([&](State& state) {
    copy_in(state, to, state.variable(symbol).data() + offset, {0, 0, bytes, 1}, kind, stream);
  });
}

/// Calls `visit(to, from, rows)` for each slice.
template <class Visit>
void for_each_slice(const cudaMemcpy3DParms& copy, Visit visit) {
  if (copy.srcArray != nullptr || copy.dstArray != nullptr) State::lack("CUDA arrays");
  const auto start_of = [](const cudaPitchedPtr& block, cudaPos at, std::size_t slice) {
    return static_cast<char*>(block.ptr) + ((at.z + slice) * block.ysize + at.y) * block.pitch +
           at.x;
  };
  for (std::size_t slice = 0; slice < copy.extent.depth; ++slice) {
    visit(start_of(copy.dstPtr, copy.dstPos, slice), start_of(copy.srcPtr, copy.srcPos, slice),
          Rows{copy.dstPtr.pitch, copy.srcPtr.pitch, copy.extent.width, copy.extent.height});
  }
}

cudaError_t fill(void* to, int byte, Rows rows, std::optional<cudaStream_t> stream) {
  return State::call([&](State& state) {
    if (stream)
      return state.submit(*stream, cudaGraphNodeTypeMemset, work_of_fill(to, byte, 1, rows));
    state.graphs.forbid_waiting(state.device(), nullptr);
    state.device().fill_now(to, byte, rows);
  });
}

cudaError_t fill(const cudaPitchedPtr& block, int byte, cudaExtent size,
                 std::optional<cudaStream_t> stream) {
  cudaError_t error = cudaSuccess;
  for (std::size_t slice = 0; slice < size.depth && error == cudaSuccess; ++slice) {
    error = fill(static_cast<char*>(block.ptr) + slice * block.ysize * block.pitch, byte,
                 {block.pitch, 0, size.width, size.height}, stream);
  }
  return error;
}

}  // namespace

namespace driftlock::cudart {

Work work_of_copy(void* to, const void* from, Rows rows, cudaMemcpyKind kind) {
  return [=, direction = direction_of(kind)](State& state, cudaStream_t stream) {
    state.device().copy(to, from, rows, direction, stream);
  };
}

Work work_of_copy(const cudaMemcpy3DParms& copy) {
  return [copy](State& state, cudaStream_t stream) {
    for_each_slice(copy, [&](void* to, const void* from, Rows rows) {
      state.device().copy(to, from, rows, direction_of(copy.kind), stream);
    });
  };
}

Work work_of_fill(void* to, unsigned value, unsigned element_bytes, Rows rows) {
  return [=](State& state, cudaStream_t stream) {
    if (element_bytes == 1) return state.device().fill(to, static_cast<int>(value), rows, stream);
    std::vector<char> row(rows.width * element_bytes);
    for (std::size_t at = 0; at < row.size(); at += element_bytes)
      std::memcpy(&row[at], &value, element_bytes);
    for (std::size_t i = 0; i < rows.height; ++i) {
      state.device().copy(static_cast<char*>(to) + i * rows.to_pitch, row.data(),
                          {0, 0, row.size(), 1}, Direction::kAny, stream);
    }
  };
}

}  // namespace driftlock::cudart

// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage): CUDA's own names.

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return copy(to, from, {0, 0, bytes, 1}, kind, std::nullopt);
}
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return copy(to, from, {0, 0, bytes, 1}, kind, stream);
}
cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                         size_t width, size_t height, cudaMemcpyKind kind) {
  return copy(to, from, {to_pitch, from_pitch, width, height}, kind, std::nullopt);
}
cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  return copy(to, from, {to_pitch, from_pitch, width, height}, kind, stream);
}
cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset,
                               cudaMemcpyKind kind) {
  return copy_to_symbol(symbol, from, bytes, offset, kind, std::nullopt);
}
cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes,
                                    size_t offset, cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_to_symbol(symbol, from, bytes, offset, kind, stream);
}
cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset,
                                 cudaMemcpyKind kind) {
  return copy_from_symbol(to, symbol, bytes, offset, kind, std::nullopt);
}
cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_from_symbol(to, symbol, bytes, offset, kind, stream);
}

cudaError_t cudaMemset(void* to, int byte, size_t bytes) {
  return fill(to, byte, {0, 0, bytes, 1}, std::nullopt);
}
cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t stream) {
  return fill(to, byte, {0, 0, bytes, 1}, stream);
}
cudaError_t cudaMemset2D(void* to, size_t pitch, int byte, size_t width, size_t height) {
  return fill(to, byte, {pitch, 0, width, height}, std::nullopt);
}
cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int byte, size_t width, size_t height,
                              cudaStream_t stream) {
  return fill(to, byte, {pitch, 0, width, height}, stream);
}

cudaError_t cudaMemset3D(cudaPitchedPtr block, int byte, cudaExtent size) {
  return fill(block, byte, size, std::nullopt);
}
cudaError_t cudaMemset3DAsync(cudaPitchedPtr block, int byte, cudaExtent size,
                              cudaStream_t stream) {
  return fill(block, byte, size, stream);
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* copy) {
  return State::call([&](State& state) {
    for_each_slice(*copy, [&](void* to, const void* from, Rows rows) {
      copy_in(state, to, from, rows, copy->kind, std::nullopt);
    });
  });
}
cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* copy, cudaStream_t stream) {
  return State::call(
      [&](State& state) { state.submit(stream, cudaGraphNodeTypeMemcpy, work_of_copy(*copy)); });
}

cudaError_t cudaMemcpyPeerAsync(void* to, int /*to_gpu*/, const void* from, int /*from_gpu*/,
                                size_t bytes, cudaStream_t stream) {
  return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream);
}
/// It comes after all work on both GPUs, and before all later work.
cudaError_t cudaMemcpyPeer(void* to, int /*to_gpu*/, const void* from, int /*from_gpu*/,
                           size_t bytes) {
  return State::call([&](State& state) {
    state.device().device.synchronize();
    copy_in(state, to, from, {0, 0, bytes, 1}, cudaMemcpyDeviceToDevice, std::nullopt);
    state.device().device.synchronize();
  });
}

DRIFTLOCK_PER_THREAD(cudaMemcpy_ptds, cudaMemcpy, 4)
DRIFTLOCK_PER_THREAD(cudaMemcpy2D_ptds, cudaMemcpy2D, 7)
DRIFTLOCK_PER_THREAD(cudaMemcpy3D_ptds, cudaMemcpy3D, 1)
DRIFTLOCK_PER_THREAD(cudaMemcpyToSymbol_ptds, cudaMemcpyToSymbol, 5)
DRIFTLOCK_PER_THREAD(cudaMemcpyFromSymbol_ptds, cudaMemcpyFromSymbol, 5)
DRIFTLOCK_PER_THREAD(cudaMemset_ptds, cudaMemset, 3)
DRIFTLOCK_PER_THREAD(cudaMemset2D_ptds, cudaMemset2D, 5)
DRIFTLOCK_PER_THREAD(cudaMemset3D_ptds, cudaMemset3D, 3)
DRIFTLOCK_PER_THREAD(cudaMemcpyAsync_ptsz, cudaMemcpyAsync, 5)
DRIFTLOCK_PER_THREAD(cudaMemcpy2DAsync_ptsz, cudaMemcpy2DAsync, 8)
DRIFTLOCK_PER_THREAD(cudaMemcpy3DAsync_ptsz, cudaMemcpy3DAsync, 2)
DRIFTLOCK_PER_THREAD(cudaMemcpyToSymbolAsync_ptsz, cudaMemcpyToSymbolAsync, 6)
DRIFTLOCK_PER_THREAD(cudaMemcpyFromSymbolAsync_ptsz, cudaMemcpyFromSymbolAsync, 6)
DRIFTLOCK_PER_THREAD(cudaMemsetAsync_ptsz, cudaMemsetAsync, 4)
DRIFTLOCK_PER_THREAD(cudaMemset2DAsync_ptsz, cudaMemset2DAsync, 6)
DRIFTLOCK_PER_THREAD(cudaMemset3DAsync_ptsz, cudaMemset3DAsync, 4)

// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)
