#pragma once

// A context's QA and event display.

#include <driftlock/base/files/output_file.hpp>
#include <driftlock/reco/configuration.hpp>
#include <driftlock/reco/results.hpp>

namespace driftlock::reco {

bool is_scored(std::uint64_t number, const QaSettings& settings);
/// Throws InputError if the frame has no truth.
std::shared_ptr<const Qa> score(std::uint64_t number, const Frame& frame,
                                const QaSettings& settings);

void write_display(std::uint64_t number, const Frame& frame, const DisplaySettings& settings);

/// FOLDER/frame-N.EXTENSION. It makes the folder.
class FrameOutput {
 public:
  FrameOutput(const std::filesystem::path& folder, const char* extension);

  std::ostream& stream() { return file_.stream(); }
  /// N is the first number from `number` on that no file has, so no other run's work is replaced.
  void commit(std::uint64_t number);

 private:
  io::OutputFile file_;
};

}  // namespace driftlock::reco
