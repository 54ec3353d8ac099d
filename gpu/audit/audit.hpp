#pragma once

// Reads what nvcc and hipcc emit. The emulator runs the host compiler's code, so only this can
// show, without a GPU, that a kernel's arithmetic is still the IEEE arithmetic that was written.

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace driftlock::audit {

enum class Inexactness { kContraction, kApproximation, kFlushToZero };

std::string_view name_of(Inexactness kind);

struct Violation {
  Inexactness kind;
  std::string function;  ///< Mangled.
  std::size_t line;
  std::string instruction;
  std::filesystem::path file;
};

struct Resources {
  std::string kernel, target;
  unsigned registers = 0;      ///< Per thread. On AMD, the vector registers.
  unsigned spilled_bytes = 0;  ///< Per thread, to memory.
  unsigned stack_bytes = 0;    ///< Per thread, spills included.
  unsigned shared_bytes = 0;   ///< Per block.
};

struct Audit {
  std::vector<Violation> violations;
  std::vector<Resources> kernels;
  /// Floating-point instructions seen, by file extension, so that an empty audit shows.
  std::map<std::string, std::size_t> float_instructions;
  /// The kernels whose code was read, once for each target.
  std::multiset<std::string> in_ptx, in_amd_ir, in_amd_assembly;
};

void read_ptx(std::string_view text, Audit& audit);
/// What `ptxas -v` prints.
void read_ptxas_log(std::string_view text, Audit& audit);
/// LLVM's, after optimisation. In machine code, a contraction looks like part of a division.
void read_amd_ir(std::string_view text, Audit& audit);
void read_amd_assembly(std::string_view text, Audit& audit);

/// Reads each .ptx, .ptxas, .ll and .s file at or below `path`. Throws InputError.
void read_files(const std::filesystem::path& path, Audit& audit);

/// What should have been read and was not. Having no violations means nothing unless this is empty.
std::vector<std::string> gaps_of(const Audit& audit);

}  // namespace driftlock::audit
