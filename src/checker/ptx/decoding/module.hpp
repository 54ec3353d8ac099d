#pragma once

#include "src/checker/emulator/machine.hpp"
#include "src/checker/ptx/decoding/code.hpp"

namespace driftlock::ptx {

struct Kernel {
  Code code;
  unsigned target = 0, most_threads = 0;
  /// The site of each place, by the site of the launch. That stands in for the lines of a library.
  std::map<emulator::Site, std::vector<emulator::Site>> sites;
};

/// One PTX text on a device. Its kernels are decoded, and its variables get their memory, when they
/// are first asked for. All failures throw InputError.
class Module {
 public:
  Module(std::string_view text, emulator::Memory& memory);

  Kernel& kernel(std::string_view name);
  /// Its address is the one that kernels and CUDA's runtime know.
  std::span<std::byte> variable(std::string_view name);

 private:
  std::byte* address_of(const Declaration& variable);
  void initialise(const Declaration& variable, std::span<std::byte> memory);
  U64 bits_of(const Operand& value, const Declaration& variable);

  Syntax syntax_;
  emulator::Memory& memory_;
  std::map<std::string_view, Kernel> kernels_;
  std::map<const Declaration*, std::byte*> addresses_;
  /// Variables that have memory, and not yet their values, which may be one another's addresses.
  std::vector<std::pair<const Declaration*, std::span<std::byte>>> uninitialised_;
};

}  // namespace driftlock::ptx
