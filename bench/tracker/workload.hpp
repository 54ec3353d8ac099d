#pragma once

#include <driftlock/base/files/output_file.hpp>
#include <driftlock/campaign/options.hpp>
#include "bench/tracker/measure.hpp"
#include "bench/tracker/sides.hpp"

namespace driftlock::bench {

/// The frame to measure on, and the back ends to measure. Without an `input`, a frame is simulated.
struct WorkloadOptions : campaign::SimulationOptions {
  std::string input;
  std::vector<std::string> backends;
};

/// The frame that the options name, in a temporary file, so that every build gets the same digits.
class Workload {
 public:
  /// It tells the plan's `progress` if it simulates. Throws InputError.
  Workload(const WorkloadOptions& options, const Plan& plan);

  /// Of a build, or of a module under this build's program. A module goes by its file's name, or
  /// by `label`.
  [[nodiscard]] Command command_for(const Side& side, const std::string& label = "") const;
  /// Of a measurement that starts now.
  [[nodiscard]] Origin origin(const std::string& commit) const;

 private:
  std::vector<std::string> backends_;
  io::OutputFile file_;  // Never committed.
  std::string description_, hash_, overrides_;
};

}  // namespace driftlock::bench
