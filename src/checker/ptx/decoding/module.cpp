#include "src/checker/ptx/decoding/module.hpp"

#include "src/base/text.hpp"
#include "src/checker/ptx/instructions/rounding.hpp"

#include <cstring>

namespace driftlock::ptx {

Module::Module(std::vector<std::string> texts, const Setting& setting)
    : texts_(std::move(texts)), linked_({texts_.begin(), texts_.end()}), setting_(setting) {}

Kernel& Module::kernel(std::string_view name) {
  if (const auto known = kernels_.find(name); known != kernels_.end()) return known->second;
  const Function* const function = linked_.kernel(name);
  if (function == nullptr) throw InputError("its PTX lacks it, and may have been cut short");
  Code code = decode(
      linked_, *function,
      [&](const Declaration& variable) { return reinterpret_cast<U64>(address_of(variable)); },
      setting_.purpose);
  const U64 most =
      function->most_threads != 0 ? function->most_threads : emulator::kMaxThreadsPerBlock;
  return kernels_[function->name] = {
             std::move(code), function,
             static_cast<unsigned>(std::min<U64>(most, emulator::kMaxThreadsPerBlock)),
             setting_.most_registers};
}

std::span<std::byte> Module::variable(std::string_view name) {
  const Declaration* const found = linked_.variable(name);
  if (found == nullptr || found->space == StateSpace::kShared)
    throw InputError("the PTX does not define the variable " + quoted_excerpt(name));
  return {address_of(*found), found->bytes()};
}

std::byte* Module::address_of(const Declaration& variable) {
  if (const auto known = addresses_.find(&variable); known != addresses_.end())
    return known->second;
  if (variable.is_managed && setting_.on_first_gpu != nullptr)
    return setting_.on_first_gpu->variable(variable.name).data();
  const emulator::Space space =
      variable.is_managed ? emulator::Space::kManaged : emulator::Space::kVariable;
  emulator::Buffer& buffer = setting_.memory.allocate(
      variable.bytes(), plain_name(std::string(variable.name)), space, emulator::kNoSite);
  if (!variable.is_managed) buffer.home = emulator::Gpus{1} << setting_.gpu;
  buffer.is_constant = variable.space == StateSpace::kConstant;
  const std::span<std::byte> memory = buffer.memory;
  std::byte* const address = addresses_[&variable] =
      variable.is_managed ? memory.data() : emulator::Arena::instance().hidden(memory.data());
  uninitialised_.emplace_back(&variable, memory);
  if (uninitialised_.size() > 1) return address;  // An outer call is working through the list.
  try {
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
    for (std::size_t i = 0; i < uninitialised_.size(); ++i)
      initialise(*uninitialised_[i].first, uninitialised_[i].second);
  } catch (...) {
    for (const auto& [each, bytes] : std::exchange(uninitialised_, {})) addresses_.erase(each);
    throw;
  }
  uninitialised_.clear();
  return address;
}

U64 Module::bits_of(const Operand& value, const Declaration& variable) {
  if (value.kind != Operand::kName) {
    if (const std::optional<U64> bits = bits_of_literal(value, variable.type)) return *bits;
    throw InputError("an initial value of " + quoted_excerpt(variable.name) + " has another type");
  }
  const Function* const function = linked_.function(*variable.unit, value.name);
  const Declaration* const other = linked_.variable(*variable.unit, value.name);
  if (function == nullptr &&
      (other == nullptr || other->is_extern || other->space == StateSpace::kShared))
    throw InputError("the PTX does not define the variable " + quoted_excerpt(value.name));
  const U64 address = function != nullptr ? address_of_function(linked_, *function)
                                          : reinterpret_cast<U64>(address_of(*other));
  return ((address + value.number) & value.mask) >> std::countr_zero(value.mask);
}

void Module::initialise(const Declaration& variable, std::span<std::byte> memory) {
  std::ranges::fill(memory, std::byte{0});
  const std::size_t bytes = variable.type.bytes();
  for (std::size_t i = 0; i < variable.initial_values.size(); ++i) {
    const U64 bits = bits_of(variable.initial_values[i], variable);
    std::memcpy(&memory[i * bytes], &bits, std::min(bytes, sizeof bits));
  }
}

}  // namespace driftlock::ptx
