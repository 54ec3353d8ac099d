#pragma once

#include <driftlock/cli/options.hpp>

namespace driftlock::cli {

/// `export --table nn-windows`.
void export_windows(const Options& options);

}  // namespace driftlock::cli
