#include "src/checker/emulator/memory.hpp"

#include "src/checker/races/thread_hazards.hpp"

#include <sys/auxv.h>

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
      has_shared_with_host = true;
      checker.share_with_host(*variable_near(program, address, false));
    }
  }
  // NOLINTEND(performance-no-int-to-ptr)
}

Buffer& Memory::allocate(std::size_t bytes, std::string name, Space space, Site site) {
  Buffer& buffer = arena_.allocate(bytes, checker_.poison, checker_);
  buffer.name = std::move(name);
  buffer.space = space;
  buffer.allocated = site;
  buffer.shadow.reset(bytes);
  has_shared_with_host |= is_host_visible(space);
  return buffer;
}

Buffer* Memory::allocate_on_heap(std::size_t bytes, Site site) {
  if (bytes > most_heap_bytes - std::min(heap_bytes_, most_heap_bytes)) {
    report_full_heap(checker_.findings, {"call", checker_.ordering.stamp(AccessKind::kRead, site)},
                     most_heap_bytes);
    return nullptr;
  }
  try {
    Buffer& buffer = allocate(bytes, "the device heap", Space::kGlobal, site);
    buffer.is_on_heap = true;
    heap_bytes_ += bytes;
    return &buffer;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

Buffer* Memory::registered_at(const void* address) const {
  const auto after = registered_.upper_bound(address);
  if (after == registered_.begin()) return nullptr;
  Buffer& before = *std::prev(after)->second;
  return lies_in(address, before.memory) ? &before : nullptr;
}

bool Memory::register_memory(std::span<std::byte> range) {
  const auto after = registered_.lower_bound(range.data());
  if (registered_at(range.data()) != nullptr ||
      (after != registered_.end() && lies_in(after->first, range)))
    return false;
  Buffer& buffer = *(registered_[range.data()] = std::make_unique<Buffer>());
  buffer = {"registered", Space::kPinned, range};
  buffer.shadow.reset(range.size());
  has_shared_with_host = true;
  return true;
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
  if (buffer->is_on_heap != checker_.ordering.in_kernel()) {
    checker_.findings.report(
        HazardKind::kInvalidCall, {party_of(stamp)},
        [] { return "what a kernel has allocated is freed in a kernel, and nothing else is"; },
        {buffer, 0});
    return false;
  }
  if (buffer->is_on_heap) heap_bytes_ -= buffer->memory.size();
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
  if (arena_.contains(address)) return allocation_near(address);
  if (Buffer* const buffer = registered_at(address);
      buffer != nullptr || checks_ != Checks::kProgram)
    return buffer;
  const Image* const image = Image::containing(address);
  return image != nullptr && image->is_program() ? variable_near(*image, address, false) : nullptr;
}

}  // namespace driftlock::emulator
