#pragma once

// Columns of users' tables that are not read, but may not be overlooked.

#include <string>

namespace driftlock::io {

/// Whether a column of that name, such as event, EvtNo or run_id, tells frames apart.
bool numbers_frames(const std::string& name);

/// The cause for refusing a table in which such a column has two values.
std::string several_frames(const std::string& name, const std::string& one,
                           const std::string& other);

}  // namespace driftlock::io
