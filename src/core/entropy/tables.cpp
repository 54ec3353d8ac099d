// Step 4 of docs/entropy-coding.md, tables.

#include <driftlock/core/entropy/tables.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace driftlock::entropy {
namespace {

constexpr std::uint32_t kSlots = 1U << kFrequencyBits;
/// A table's counts are scaled down to this total, as more precision would not show in the
/// frequencies.
constexpr std::uint64_t kMostCounted = std::uint64_t{4} * kSlots;

/// Every symbol with a weight gets one slot, and a share of the others by its squared weight. The
/// slots that rounding leaves go to the first symbol of the largest weight. So a table without
/// weights gives all its slots to symbol 0.
void divide_slots(const std::uint8_t* weight, Range* range) {
  std::uint32_t sum = 0;
  std::uint32_t spare = kSlots;
  for (std::uint32_t s = 0; s < kSymbols; ++s) {
    sum += weight[s] * weight[s];
    spare -= weight[s] > 0 ? 1 : 0;
  }
  std::uint32_t left = kSlots;
  for (std::uint32_t s = 0; s < kSymbols; ++s) {
    range[s].frequency = weight[s] > 0 ? 1 + weight[s] * weight[s] * spare / sum : 0;
    left -= range[s].frequency;
  }
  range[std::max_element(weight, weight + kSymbols) - weight].frequency += left;
  for (std::uint32_t s = 0, start = 0; s < kSymbols; start += range[s++].frequency)
    range[s].start = start;
}

}  // namespace

Tables Tables::from_counts(ConstSpan<std::uint32_t> counts) {
  HostArray<std::uint8_t> weight(counts.size(), 0);
  for (std::size_t first = 0; first < counts.size(); first += kSymbols) {
    const std::uint64_t total =
        std::accumulate(&counts[first], &counts[first] + kSymbols, std::uint64_t{0});
    for (std::size_t i = first; i < first + kSymbols && total > 0; ++i) {
      if (counts[i] == 0) continue;
      const std::uint64_t scaled = counts[i] * kMostCounted / std::max(total, kMostCounted);
      weight[i] = static_cast<std::uint8_t>(
          std::max(1.0, std::round(std::sqrt(static_cast<double>(scaled)))));
    }
  }
  return from_weights(std::move(weight));
}

Tables Tables::from_weights(HostArray<std::uint8_t> weight) {
  const std::size_t size = weight.size();
  Tables tables{std::move(weight), HostArray<Range>(size), HostArray<std::uint8_t>(size)};
  for (std::size_t first = 0; first < size; first += kSymbols) {
    const Range* const range = &tables.range[first];
    divide_slots(&tables.weight[first], &tables.range[first]);
    for (std::uint32_t entry = 0, s = 0; entry < kSymbols; ++entry) {
      while (range[s].start + std::uint32_t{range[s].frequency} <= entry * kSlotsPerEntry) ++s;
      tables.first_symbol[first + entry] = s;
    }
  }
  return tables;
}

}  // namespace driftlock::entropy
