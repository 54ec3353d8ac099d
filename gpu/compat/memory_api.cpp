// Allocations, copies and fills.

#include <driftlock/gpu/compat/program.hpp>

#pragma GCC visibility push(default)
#define __DRIFTLOCK__  // NOLINT(bugprone-reserved-identifier)
#include <driftlock/pool.h>
#pragma GCC visibility pop

namespace driftlock::compat {
namespace {

using emulator::Space;

/// "d_in" for the arguments "(void**)&d_in, n * 4".
std::string name_in(std::string_view arguments) {
  int depth = 0;
  std::size_t end = 0;
  for (; end < arguments.size() && (depth > 0 || arguments[end] != ','); ++end) {
    depth += arguments[end] == '(' ? 1 : arguments[end] == ')' ? -1 : 0;
  }
  std::string_view name = arguments.substr(0, end);
  if (const std::size_t cast = name.rfind('&'); cast != name.npos) name.remove_prefix(cast + 1);
  const std::size_t first = name.find_first_not_of("( ");
  if (first == name.npos) return "a buffer";
  return std::string(name.substr(first, name.find_last_not_of(") ") + 1 - first));
}

void check_direction(Program& program, const void* to, const void* from, cudaMemcpyKind kind) {
  const auto check = [&](const void* address, bool on_device, const char* end) {
    const Space space = program.device.space_of(address);
    if (address == nullptr)
      program.misuse(cudaErrorInvalidValue, std::string("the copy's ") + end + " is null");
    if (kind == cudaMemcpyDefault ||
        (on_device ? space != Space::kPageable : space != Space::kGlobal))
      return;
    program.misuse(cudaErrorInvalidValue,
                   std::string("the copy's ") + end + (on_device ? " is not" : " is") +
                       " device memory, against the direction that is given");
  };
  check(to, kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice, "destination");
  check(from, kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice, "source");
}

struct Rows {
  std::size_t to_pitch, from_pitch, width, height;
};

void copy(Program& program, void* to, const void* from, Rows rows, cudaMemcpyKind kind,
          cudaStream_t handle) {
  if (rows.width == 0 || rows.height == 0) return;
  check_direction(program, to, from, kind);
  emulator::Stream& stream = program.next_in(handle);
  for (std::size_t row = 0; row < rows.height; ++row) {
    if (!stream.copy(static_cast<char*>(to) + row * rows.to_pitch,
                     static_cast<const char*>(from) + row * rows.from_pitch, rows.width)) {
      throw Refusal{cudaErrorInvalidValue};
    }
  }
}

/// The host does not wait for work that stays on the device.
void wait_if_host_is_involved(Program& program, const void* a, const void* b) {
  if (is_host_visible(program.device.space_of(a)) || is_host_visible(program.device.space_of(b))) {
    program.next_in(nullptr).synchronize();
  }
}

cudaError_t release(void* block, bool is_pinned) {
  return Program::call([&](Program& program) {
    if (block == nullptr) return;
    program.synchronize();
    const Space space = program.device.space_of(block);
    if (space != Space::kPageable && (space == Space::kPinned) != is_pinned) {
      program.misuse(cudaErrorInvalidValue,
                     "pinned memory is freed with cudaFreeHost, and only that");
    }
    if (!program.device.release(block)) throw Refusal{cudaErrorInvalidValue};
  });
}

}  // namespace

cudaError_t allocate(void** block, std::size_t bytes, Allocation kind, const char* arguments) {
  return Program::call([&](Program& program) {
    constexpr std::array kSpaces{Space::kGlobal, Space::kPinned, Space::kManaged};
    try {
      *block = program.device.allocate(bytes, name_in(arguments), kSpaces[static_cast<int>(kind)]);
    } catch (const std::bad_alloc&) {
      throw Refusal{cudaErrorMemoryAllocation};
    }
  });
}

cudaError_t map_host_pointer(void** device, void* host) {
  return Program::call([&](Program& program) {
    if (program.device.space_of(host) == Space::kPageable) {
      unsupported("kernels that use memory from cudaHostRegister");
    }
    *device = host;
  });
}

}  // namespace driftlock::compat

using namespace driftlock::compat;

void driftlock_mark_sub_buffer(const void* begin, size_t bytes, const char* name) {
  Program::call([&](Program& program) {
    if (program.device.carve(begin, bytes, name)) return;
    program.misuse(cudaErrorInvalidValue, "the sub-buffer does not lie within an allocation");
  });
}

void driftlock_release_sub_buffer(const void* begin) {
  Program::call([&](Program& program) {
    if (!program.device.release_carved(begin))
      program.misuse(cudaErrorInvalidValue, "no sub-buffer starts here");
  });
}

// NOLINTBEGIN(readability-identifier-naming): CUDA's own names.

cudaError_t cudaFree(void* block) { return release(block, false); }
cudaError_t cudaFreeHost(void* block) { return release(block, true); }

cudaError_t cudaFreeAsync(void* block, cudaStream_t stream) {
  return Program::call([&](Program& program) {
    if (block != nullptr) program.next_in(stream).release(block);
  });
}

cudaError_t cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from,
                              std::size_t from_pitch, std::size_t width, std::size_t height,
                              cudaMemcpyKind kind, cudaStream_t stream) {
  return Program::call([&](Program& program) {
    copy(program, to, from, {to_pitch, from_pitch, width, height}, kind, stream);
  });
}

cudaError_t cudaMemcpy2D(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                         std::size_t width, std::size_t height, cudaMemcpyKind kind) {
  return Program::call([&](Program& program) {
    copy(program, to, from, {to_pitch, from_pitch, width, height}, kind, nullptr);
    wait_if_host_is_involved(program, to, from);
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return cudaMemcpy2DAsync(to, 0, from, 0, bytes, 1, kind, stream);
}

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  return cudaMemcpy2D(to, 0, from, 0, bytes, 1, kind);
}

cudaError_t cudaMemsetAsync(void* to, int byte, std::size_t bytes, cudaStream_t stream) {
  return Program::call([&](Program& program) {
    if (!program.next_in(stream).fill(to, byte, bytes)) throw Refusal{cudaErrorInvalidValue};
  });
}

cudaError_t cudaMemset2D(void* to, std::size_t pitch, int byte, std::size_t width,
                         std::size_t height) {
  return Program::call([&](Program& program) {
    for (std::size_t row = 0; row < height; ++row) {
      if (!program.next_in(nullptr).fill(static_cast<char*>(to) + row * pitch, byte, width)) {
        throw Refusal{cudaErrorInvalidValue};
      }
    }
    wait_if_host_is_involved(program, to, to);
  });
}

cudaError_t cudaMemset(void* to, int byte, std::size_t bytes) {
  return cudaMemset2D(to, 0, byte, bytes, 1);
}

// NOLINTEND(readability-identifier-naming)
