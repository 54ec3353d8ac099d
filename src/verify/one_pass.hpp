#pragma once

#include <driftlock/verify/verify.hpp>
#include "src/report/report.hpp"

namespace driftlock::verify {

/// Verifies the request's frame or the standard frames, and concludes the report.
report::Result verify_frames(const Request& request, report::Report& report);

}  // namespace driftlock::verify
