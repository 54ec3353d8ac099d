#pragma once

#include <driftlock/reco/setup_options.hpp>
#include <driftlock/report/result.hpp>

namespace driftlock::campaign {

struct WindowsRequest : reco::SetupOptions {
  std::string input;         ///< A simulated timeframe file.
  std::optional<int> every;  ///< Only every Nth peak is taken.
};

/// Writes each peak's window with its truth, as docs/training.md describes. Throws InputError.
void export_windows(const WindowsRequest& request, const std::string& output,
                    report::Listener listener);

}  // namespace driftlock::campaign
