#include <driftlock/core/lists.hpp>

#include <driftlock/base/errors.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace driftlock {
namespace {

std::uint32_t checked_index(std::uint64_t count) {
  if (count >= kNoIndex) {
    throw InputError(fmt::format("{} records exceed the limit of {}", count, kNoIndex - 1));
  }
  return static_cast<std::uint32_t>(count);
}

}  // namespace

void Lists::append(const Lists& other) {
  if (!other.present()) return;
  if (start.empty()) start.push_back(0);
  const std::uint32_t base = start.back();
  checked_index(value.size() + other.value.size());
  for (std::size_t i = 1; i < other.start.size(); ++i) start.push_back(base + other.start[i]);
  value.insert(value.end(), other.value.begin(), other.value.end());
}

void check_starts(std::string_view what, ConstSpan<std::uint32_t> start, std::size_t groups,
                  std::size_t total) {
  if (start.size() != groups + 1) {
    throw InputError(fmt::format("{} has {} entries, not {}", what, start.size(), groups + 1));
  }
  if (start[0] != 0 || start[groups] != total) {
    throw InputError(fmt::format("{} runs from {} to {}, not from 0 to {}", what, start[0],
                                 start[groups], total));
  }
  const auto* fall = std::is_sorted_until(start.begin(), start.end());
  if (fall != start.end()) {
    throw InputError(fmt::format("{} falls at entry {}", what, fall - start.begin()));
  }
}

std::uint32_t group_of(ConstSpan<std::uint32_t> start, std::uint32_t item) {
  return static_cast<std::uint32_t>(std::upper_bound(start.begin(), start.end(), item) -
                                    start.begin() - 1);
}

void counts_to_starts(Span<std::uint32_t> counts) {
  std::uint64_t total = 0;
  for (std::size_t i = 0; i + 1 < counts.size(); ++i) {
    total += std::exchange(counts[i], static_cast<std::uint32_t>(total));
  }
  counts[counts.size() - 1] = checked_index(total);
}

}  // namespace driftlock
