#pragma once

#include <driftlock/cli/report.hpp>

namespace driftlock::cli {

/// Those of the frame that `verify` simulates if it is given none.
Settings verified_settings(const Options& options);

/// Verifies one frame, and finishes the report.
ExitStatus verify_frame(const Options& options, Report& report);

ExitStatus verify_campaign(const Options& options);

}  // namespace driftlock::cli
