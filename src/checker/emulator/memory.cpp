#include "src/checker/emulator/memory.hpp"

#include <sys/auxv.h>

#include <cstring>

namespace driftlock::emulator {
namespace {

constexpr std::size_t kShortOverrunBytes = 16;

bool is_marked_for_device(const Variable& variable) {
  return variable.offset % DRIFTLOCK_VARIABLE_ALIGNMENT == 0;
}

}  // namespace

Memory::Memory(Checker& checker, Checks checks) : checker_(checker), checks_(checks) {
  if (checks != Checks::kProgram) return;
  // NOLINTBEGIN(performance-no-int-to-ptr)
  const Image& program = *Image::containing(reinterpret_cast<const void*>(getauxval(AT_PHDR)));
  for (const Variable& variable : program.variables()) {
    const auto* const address = reinterpret_cast<const void*>(program.base() + variable.offset);
    if (is_marked_for_device(variable) && !program.is_constant(address)) {
      checker.share_with_host(*variable_near(program, address, false));
    }
  }
  // NOLINTEND(performance-no-int-to-ptr)
}

Buffer& Memory::allocate(std::size_t bytes, std::string name, Space space, Site site) {
  Buffer& buffer = arena_.allocate(bytes, checker_);
  buffer.name = std::move(name);
  buffer.space = space;
  buffer.allocated = site;
  buffer.shadow.reset(bytes);
  std::memset(buffer.memory.data(), checker_.poison, bytes);
  return buffer;
}

bool Memory::release(const void* block, Site site) {
  const Stamp stamp = checker_.ordering.stamp(AccessKind::kFree, site);
  Buffer* const buffer = allocation_near(block);
  if (buffer == nullptr || buffer->memory.data() != block) {
    checker_.findings.report(HazardKind::kInvalidCall, {party_of(stamp)},
                             [] { return "what is freed is not the start of an allocation"; },
                             {buffer, buffer != nullptr ? buffer->offset_of(block) : 0});
    return false;
  }
  const Access whole{block, buffer->memory.size(), AccessKind::kFree, site};
  if (!checker_.check_bounds(*buffer, whole)) return false;
  if (checks_ != Checks::kNone &&
      (checker_.ordering.in_kernel() || !checker_.ordering.follows_all_operations())) {
    checker_.check_history(*buffer, whole);
  }
  arena_.release(*buffer, stamp);
  return true;
}

Buffer* Memory::variable_near(const Image& image, const void* address, bool may_overrun) {
  const OutsideKernel outside;
  const std::vector<Variable>& variables = image.variables();
  if (variables.empty()) return nullptr;
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(address) - image.base();
  const Variable* variable = &variables[nearest_variable(variables, offset)];
  if (checks_ == Checks::kProgram && !is_marked_for_device(*variable) && !variable->is_guard) {
    // The host's variables follow the device's without a gap.
    if (!may_overrun) return nullptr;
    variable = &variables[nearest_variable(variables, offset - kShortOverrunBytes)];
    if (!is_marked_for_device(*variable)) return nullptr;
  }
  const auto [entry, is_new] = variables_.try_emplace(variable);
  Buffer& buffer = entry->second;
  if (is_new) {
    buffer.name = variable->name();
    buffer.space = Space::kVariable;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    buffer.memory = {reinterpret_cast<std::byte*>(image.base() + variable->offset),
                     variable->bytes};
    buffer.shadow.reset(variable->bytes);
  }
  return &buffer;
}

Buffer* Memory::buffer_near(const void* address) {
  if (arena_.contains(address) || checks_ != Checks::kProgram) return allocation_near(address);
  const Image* const image = Image::containing(address);
  return image != nullptr && image->is_program() ? variable_near(*image, address, false) : nullptr;
}

}  // namespace driftlock::emulator
