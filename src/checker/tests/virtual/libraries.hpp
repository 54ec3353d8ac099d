#pragma once

// Calls of CUB and Thrust as their users make them. Each takes host data, and gives host data.

#include <cstdint>
#include <vector>

namespace driftlock::test {

using Numbers = std::vector<std::uint32_t>;

Numbers cub_exclusive_sum(const Numbers& values);
/// The positions of the keys, in the order of a stable sort.
Numbers cub_radix_sort_order(const Numbers& keys);
std::uint32_t cub_sum(const Numbers& values);
Numbers cub_select_odd(const Numbers& values);

Numbers thrust_sort(const Numbers& values);
/// By a comparison of the caller's, which takes CUB's merge sort.
Numbers thrust_stable_sort_by_low_byte(const Numbers& values);
// These two work in place. The first starts at an address that is not aligned.
Numbers thrust_square_all_but_first(const Numbers& values);
Numbers thrust_unique(const Numbers& values);

/// Two streams scan at once with the same scratch memory. Returns the line that starts the scans.
int cub_scans_sharing_scratch(const Numbers& values);

}  // namespace driftlock::test
