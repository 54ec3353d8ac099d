#pragma once

// What the commands that read a frame and run one back end have in common.

#include <driftlock/core/frame.hpp>
#include <driftlock/reco/setup_options.hpp>
#include "src/report/report.hpp"

namespace driftlock::cli {

struct FrameOptions : reco::SetupOptions {
  std::string input;
  std::vector<std::string> backends;

  /// The one back end of --backend, or the reference.
  [[nodiscard]] std::string backend() const;
};

/// Opens that back end, and names it in the report. This comes before the input is read, so that
/// one that cannot run says so at once.
std::unique_ptr<Backend> open_backend(const FrameOptions& options, report::Report& report);

/// Lets the reference do those of `stages` that the back end lacks, and says so. Throws
/// BackendUnavailable if it lacks them all.
std::unique_ptr<Backend> completed_for(const std::vector<Stage>& stages,
                                       std::unique_ptr<Backend> backend,
                                       const FrameOptions& options, report::Report& report);

/// Applies the options to a frame on which the stages are about to run.
void prepare(Frame& frame, const std::vector<Stage>& stages, const FrameOptions& options,
             bool keeps_only_stream);

/// Lists what was dropped or changed on the way, also as the JSON's `losses`.
void report_losses(const Provenance& provenance, report::Report& report);

}  // namespace driftlock::cli
