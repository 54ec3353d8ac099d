#include "src/cli/version.hpp"

#include <fmt/core.h>

namespace driftlock::cli {

std::string version_text() {
  constexpr std::string_view kCommit =
#include "commit.inc"
      ;
  return fmt::format("driftlock {}{}", DRIFTLOCK_VERSION,
                     kCommit.empty() ? "" : fmt::format(" (commit {})", kCommit));
}

}  // namespace driftlock::cli
