#pragma once

#include "src/testing/support.hpp"

#include <nlohmann/json.hpp>

namespace driftlock::test {

struct Outcome {
  int status;
  std::string output;  ///< Both streams.
};

/// Gives foreign digits the nominal field and drift, and a continuous read-out.
inline const std::string nominal_conditions =
    " --set 'run.bz=-5.00668;run.driftPerBin=0.514984;run.lastTimeBin=-1' ";

/// Runs commands as a user would: in a shell, in a folder of their own, with `driftlock` on the
/// path. `$SOURCE` is the source tree, `$BUILD` the build tree, `$CASES` is fixtures/cases, and
/// `$EXAMPLES` has the modules with planted faults.
class Program : public ::testing::Test {
 protected:
  [[nodiscard]] Outcome shell(const std::string& command) const;
  /// Its output. Fails the test unless it succeeds.
  std::string succeed(const std::string& command) const;
  /// The same for a command that must end with `status`.
  std::string output_of(int status, const std::string& command) const;
  /// The report of a command that succeeds.
  [[nodiscard]] nlohmann::json report_of(const std::string& command) const;
  /// The report of a command that ends in a finding.
  [[nodiscard]] nlohmann::json findings_of(const std::string& command) const;

  TemporaryFolder folder_;
};

/// Its tests are skipped unless nvcc is on the path.
class ProgramWithNvcc : public Program {
 protected:
  void SetUp() override {
    if (shell("command -v nvcc").status != 0) GTEST_SKIP() << "nvcc was not found";
  }
};

}  // namespace driftlock::test
