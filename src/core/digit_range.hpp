#pragma once

// What a read-out can deliver. The stages take more, as O2's do: they cap a charge, and cluster to
// the end of a fragment. Users' digits are held to the range first, so that neither goes unseen.

#include <driftlock/core/slices.hpp>

namespace driftlock {

/// The ADC has ten bits.
inline constexpr float kChargeLimitAdc = 1024;

/// The last time bin that a frame may fill. A triggered one lasts a full drift, with a margin.
std::uint32_t last_time_bin_of(const RunSettings& run,
                               const DetectorShape& shape DRIFTLOCK_OR_ALICE);

/// Why a digit of that time and charge is out of range, or nothing.
std::string range_fault_of(std::uint32_t time_bin, float charge_adc, std::uint32_t last_time_bin);

/// The same digits, unless one is out of range. Then an InputError that starts with `name` is
/// thrown, at once or when a DigitSource comes to that digit.
Product<Digits> held_to_range(Product<Digits> digits, const RunSettings& run,
                              const std::string& name,
                              const DetectorShape& shape DRIFTLOCK_OR_ALICE);

}  // namespace driftlock
