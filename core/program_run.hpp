#pragma once

// What passes between `driftlock check` and the emulator inside the program that it runs. Both come
// from one build, so these are no stored formats.

#include <driftlock/core/hazard.hpp>

namespace driftlock {

struct ProgramRequest {
  static constexpr const char* kVariable = "DRIFTLOCK_RUN";

  std::uint64_t seed = 1;
  unsigned warp_size = 32;
  bool is_hip = false;
  std::uint64_t max_steps = 2'000'000'000;
  /// Without one, nothing is reported.
  std::string report_path;

  /// The value for kVariable.
  [[nodiscard]] std::string text() const;
  static ProgramRequest from_environment();
};

struct ProgramReport {
  std::uint64_t launches = 0;
  /// Whether the emulator ended the program.
  bool stopped = false;
  /// The feature for want of which it did.
  std::string unsupported;
  std::vector<Hazard> hazards;

  /// Replaces the file whole.
  void write(const std::string& path) const;
  /// An empty report if there is no file: the program never used the device.
  static ProgramReport read(const std::string& path);
};

}  // namespace driftlock
