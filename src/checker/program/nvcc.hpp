#pragma once

// Programs for the virtual device: building them with nvcc, and starting them with the stand-in for
// CUDA's libraries in place.

#include "src/checker/program/compile.hpp"
#include "src/checker/program/sweep.hpp"

namespace driftlock::checker {

/// Whether this installation has the stand-in, which is built only where CUDA's headers are.
bool has_stand_in();

/// Makes the call run on the virtual device. `folder` must last as long as the call is used.
void use_virtual_device(ProgramCall& call, const std::filesystem::path& folder);

/// Builds a CUDA program with the nvcc on the path. Failures throw InputError.
class NvccBuilder {
 public:
  NvccBuilder(ProgramSources sources, int processes);

  std::filesystem::path build(const Target& target);
  /// Whether a file of the last build compares `__CUDA_ARCH__` with a number.
  [[nodiscard]] bool depends_on_card() const { return depends_on_card_; }

 private:
  std::filesystem::path build_as(const Target& target, const std::string& standard);
  [[nodiscard]] std::string host_flags_for(const std::string& file) const;

  ProgramSources sources_;
  int processes_;
  WorkFolder folder_;
  bool depends_on_card_ = false;
};

}  // namespace driftlock::checker
