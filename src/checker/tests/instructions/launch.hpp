#pragma once

// All that the device code shares with the host's. It includes little, which keeps nvcc quick.

#include <cstdint>

namespace driftlock::instructions {

/// The contents of a register, padded with zeros.
using Bits = std::uint64_t;

constexpr unsigned kBlockSize = 64;

struct alignas(16) Operands {
  Bits bits[4];
};

/// Forms that share a kernel.
struct Family {
  /// Each thread takes its own element of the two device arrays.
  void (*launch)(int index, unsigned blocks, Operands* operands, Bits* results);
  int capability;    ///< The lowest for which the kernel holds its instructions.
  unsigned threads;  ///< How many get the same operands.
};

/// `types` names the result's type and four operands' types, with spaces between them.
void add_form(const Family& family, int index, const char* name, const char* types);

/// Writes the compute capability for which the running code was compiled, such as 75.
void launch_capability_probe(Bits* result);

}  // namespace driftlock::instructions
