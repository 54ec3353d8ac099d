#pragma once

#include <driftlock/bench/tracker/contestants.hpp>
#include <driftlock/bench/tracker/measure.hpp>
#include <driftlock/cli/options.hpp>
#include <driftlock/io/output_file.hpp>

namespace driftlock::cli {

/// The frame that the options name, in a temporary file, so that every build gets the same digits.
class Workload {
 public:
  explicit Workload(const Options& options);

  /// Of a build, or of a module under this build's program. A module goes by its file's name, or
  /// by `label`.
  [[nodiscard]] bench::Command command_for(const bench::Contestant& contestant,
                                           const std::string& label = "") const;
  /// Of a measurement that starts now.
  [[nodiscard]] bench::Origin origin(const std::string& commit) const;

 private:
  const Options& options_;
  io::OutputFile file_;  // Never committed.
  std::string description_, hash_, overrides_;
};

}  // namespace driftlock::cli
