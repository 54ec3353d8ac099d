#pragma once

namespace driftlock::io {

/// Where SIGHUP, SIGINT or SIGTERM would end the process, they first remove its half-written files.
/// A signal that is ignored or handled stays so.
void clean_up_on_signals();

}  // namespace driftlock::io
