#pragma once

#include <string>

namespace driftlock::cli {

/// The version, and the commit that this build was made from if that is known.
std::string version_text();

}  // namespace driftlock::cli
