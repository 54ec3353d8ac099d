#pragma once

#include <driftlock/cli/options.hpp>
#include <driftlock/core/slices.hpp>

namespace driftlock::cli {

/// Draws a bar on standard error, if that is a terminal and the command is not quiet.
void show_progress(const Options& options, const std::string& label, std::size_t done,
                   std::size_t total);

/// Draws an empty bar, which the result fills.
Progress progress_bar(const Options& options, const std::string& label);

/// Must come before any other output.
void erase_progress();

}  // namespace driftlock::cli
