#pragma once

#include <driftlock/base/hazard.hpp>

namespace driftlock::checker {

/// Finds the structs whose data members differ between a source as it is preprocessed for the
/// device and for the host. One that a kernel or a device variable takes is a fault, and any other
/// a warning.
std::vector<Hazard> layout_mismatches(std::string_view for_device, std::string_view for_host);

}  // namespace driftlock::checker
