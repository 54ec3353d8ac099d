#pragma once

// Tells a machine without a GPU from one whose GPU is out of order. A vendor's runtime gives the
// same error for both.

namespace driftlock {

/// Whether the system has an NVIDIA card that this process is meant to reach. `says_no_device` is
/// whether the runtime's answer was that there is none, as opposed to any other error.
bool has_nvidia_card(bool says_no_device);

/// Whether the system has an AMD card that this process is meant to reach.
bool has_amd_card();

}  // namespace driftlock
