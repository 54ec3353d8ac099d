#pragma once

#include <driftlock/cli/report.hpp>

namespace driftlock::cli {

/// Verifies the options' frame or the standard frames, and finishes the report.
ExitStatus verify_frames(const Options& options, Report& report);

ExitStatus verify_campaign(const Options& options);

}  // namespace driftlock::cli
