// Allocations, copies and fills.

#include "src/checker/compat/program.hpp"

#include "src/checker/compat/heap_watch.hpp"
#include "src/checker/emulator/image.hpp"

#include <fmt/core.h>

#define __DRIFTLOCK__  // NOLINT(bugprone-reserved-identifier)
#include <driftlock/pool.h>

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

/// The block of the heap or the variable that holds `address`. Empty if it is not known.
std::span<const std::byte> host_block_around(const void* address) {
  const emulator::Image* const image = emulator::Image::containing(address);
  if (image == nullptr) {
    return driftlock_heap_block_around != nullptr ? driftlock_heap_block_around(address)
                                                  : std::span<const std::byte>();
  }
  if (!image->is_program() || image->variables().empty()) return {};
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(address) - image->base();
  const emulator::Variable& variable =
      image->variables()[nearest_variable(image->variables(), offset)];
  if (offset - variable.offset >= variable.bytes) return {};
  return {static_cast<const std::byte*>(address) - (offset - variable.offset), variable.bytes};
}

/// The device checks the bounds of its own buffers, and this those of the host's.
void check_host_bounds(Program& program, const void* address, std::size_t bytes, const char* end) {
  if (address == nullptr || program.space_of(address) != Space::kPageable) return;
  const std::span<const std::byte> block = host_block_around(address);
  if (block.empty()) return;
  const std::size_t room = block.data() + block.size() - static_cast<const std::byte*>(address);
  if (bytes <= room) return;
  program.device.report(
      HazardKind::kOutOfBounds, "copy",
      fmt::format("a copy of {} bytes goes past the end of its {} on the host, which has {}", bytes,
                  end, room));
  throw Refusal{Status::kInvalidValue};
}

void check_host_bounds(Program& program, void* to, const void* from, emulator::Rows rows) {
  if (rows.width == 0 || rows.height == 0) return;
  check_host_bounds(program, to, (rows.height - 1) * rows.to_pitch + rows.width, "destination");
  check_host_bounds(program, from, (rows.height - 1) * rows.from_pitch + rows.width, "source");
}

}  // namespace

cudaError_t allocate(void** block, std::size_t bytes, Allocation kind, const char* arguments) {
  return Program::call([&](Program& program) {
    constexpr std::array kSpaces{Space::kGlobal, Space::kPinned, Space::kManaged};
    *block = program.allocate(bytes, name_in(arguments), kSpaces[static_cast<int>(kind)]);
  });
}

cudaError_t allocate_in(void** block, std::size_t bytes, cudaStream_t stream,
                        const char* arguments) {
  return Program::call(
      [&](Program& program) { *block = program.allocate_in(bytes, name_in(arguments), stream); });
}

bool is_device_variable(const void* address) {
  bool is_one = false;
  Program::call([&](Program& program) { is_one = program.space_of(address) == Space::kVariable; });
  return is_one;
}

cudaError_t require_symbol(const void* symbol) {
  return Program::call([&](Program& program) {
    if (program.space_of(symbol) != Space::kVariable)
      program.decline(Status::kInvalidSymbol, "the symbol is no variable of the device");
  });
}

cudaError_t map_host_pointer(void** device, void* host) {
  return Program::call([&](Program& program) {
    if (program.space_of(host) == Space::kPageable)
      program.decline(Status::kInvalidValue, "the memory is neither pinned nor registered");
    *device = host;
  });
}

}  // namespace driftlock::compat

using namespace driftlock::compat;

void driftlock_on_mark(const void* begin, size_t bytes, const char* name) {
  Program::call([&](Program& program) { program.mark_sub_buffer(begin, bytes, name); });
}

void driftlock_on_release(const void* begin) {
  Program::call([&](Program& program) { program.release_sub_buffer(begin); });
}

// NOLINTBEGIN(readability-identifier-naming): CUDA's own names.

cudaError_t cudaFree(void* block) {
  return Program::call([&](Program& program) { program.release(block, false); });
}

cudaError_t cudaFreeHost(void* block) {
  return Program::call([&](Program& program) { program.release(block, true); });
}

cudaError_t cudaFreeAsync(void* block, cudaStream_t stream) {
  return Program::call([&](Program& program) { program.release_in(block, stream); });
}

cudaError_t cudaHostRegister(void* begin, std::size_t bytes, unsigned /*flags*/) {
  return Program::call([&](Program& program) { program.register_memory(begin, bytes); });
}

cudaError_t cudaHostUnregister(void* begin) {
  return Program::call([&](Program& program) { program.unregister_memory(begin); });
}

cudaError_t cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from,
                              std::size_t from_pitch, std::size_t width, std::size_t height,
                              cudaMemcpyKind kind, cudaStream_t stream) {
  return Program::call([&](Program& program) {
    const driftlock::emulator::Rows rows{to_pitch, from_pitch, width, height};
    check_host_bounds(program, to, from, rows);
    program.copy(to, from, rows, static_cast<driftlock::emulator::Direction>(kind), stream);
  });
}

cudaError_t cudaMemcpy2D(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                         std::size_t width, std::size_t height, cudaMemcpyKind kind) {
  return Program::call([&](Program& program) {
    const driftlock::emulator::Rows rows{to_pitch, from_pitch, width, height};
    check_host_bounds(program, to, from, rows);
    program.copy_now(to, from, rows, static_cast<driftlock::emulator::Direction>(kind));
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
  return Program::call([&](Program& program) { program.fill(to, byte, {0, 0, bytes, 1}, stream); });
}

cudaError_t cudaMemset2D(void* to, std::size_t pitch, int byte, std::size_t width,
                         std::size_t height) {
  return Program::call([&](Program& program) {
    program.fill_now(to, byte, {pitch, 0, width, height});
  });
}

cudaError_t cudaMemset(void* to, int byte, std::size_t bytes) {
  return cudaMemset2D(to, 0, byte, bytes, 1);
}

// NOLINTEND(readability-identifier-naming)
