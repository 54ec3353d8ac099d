#pragma once

// From a user's request to simulated timeframe files.

#include <driftlock/base/files/output_file.hpp>
#include <driftlock/campaign/options.hpp>
#include <driftlock/report/result.hpp>

namespace driftlock::campaign {

struct SimulationRequest : SimulationOptions {
  std::string particles;   ///< A HepMC or CSV file with the primaries.
  std::string from;        ///< A timeframe file whose simulation is to be repeated.
  bool per_event = false;  ///< Makes a campaign, with a triggered frame for each event.
};

/// Simulates one frame. The caller commits the file.
report::Result simulate_frame(const SimulationRequest& request, io::OutputFile& file,
                              report::Listener listener);

/// Simulates this task's missing frames of a campaign into the request's folder.
report::Result simulate_campaign(const SimulationRequest& request, report::Listener listener);

}  // namespace driftlock::campaign
