#include "src/checker/ptx/decoding/module.hpp"

#include "src/base/text.hpp"
#include "src/checker/ptx/decoding/decode.hpp"
#include "src/checker/ptx/instructions/rounding.hpp"

#include <cstring>

namespace driftlock::ptx {

Module::Module(std::string_view text, emulator::Memory& memory)
    : syntax_(parse(text)), memory_(memory) {}

Kernel& Module::kernel(std::string_view name) {
  if (const auto known = kernels_.find(name); known != kernels_.end()) return known->second;
  const auto found = syntax_.functions.find(name);
  if (found == syntax_.functions.end() || !found->second.is_kernel || !found->second.has_body)
    throw InputError("its PTX lacks it, and may have been cut short");
  const Function& function = found->second;
  Code code = decode(syntax_, function, [&](const Declaration& variable) {
    return reinterpret_cast<U64>(address_of(variable));
  });
  const U64 most =
      function.most_threads != 0 ? function.most_threads : emulator::kMaxThreadsPerBlock;
  return kernels_[function.name] = {
             std::move(code), syntax_.target,
             static_cast<unsigned>(std::min<U64>(most, emulator::kMaxThreadsPerBlock))};
}

std::span<std::byte> Module::variable(std::string_view name) {
  const auto found = syntax_.variables.find(name);
  if (found == syntax_.variables.end() || found->second.space == StateSpace::kShared ||
      found->second.is_extern)
    throw InputError("the PTX does not define the variable " + quoted_excerpt(name));
  return {address_of(found->second), found->second.bytes()};
}

std::byte* Module::address_of(const Declaration& variable) {
  if (const auto known = addresses_.find(&variable); known != addresses_.end())
    return known->second;
  const emulator::Space space =
      variable.is_managed ? emulator::Space::kManaged : emulator::Space::kVariable;
  const std::span<std::byte> memory =
      memory_
          .allocate(variable.bytes(), plain_name(std::string(variable.name)), space,
                    emulator::kNoSite)
          .memory;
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
  const U64 address = syntax_.functions.contains(value.name)
                          ? address_of_function(syntax_, value.name)
                          : reinterpret_cast<U64>(this->variable(value.name).data());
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
