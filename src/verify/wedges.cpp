#include "src/verify/wedges.hpp"

#include <driftlock/core/slices.hpp>

#include <fmt/core.h>

namespace driftlock::verify {

std::string Wedge::name() const {
  const std::uint32_t last = (end - 1) % sectors_per_side;
  return fmt::format("sectors {}-{} and {}-{}", first, last, first + sectors_per_side,
                     last + sectors_per_side);
}

std::vector<Wedge> wedges_of(const Frame& frame) {
  const std::uint32_t sectors_per_side = frame.conditions.detector().sectors_per_side;
  const auto digits_in = [&](std::uint32_t sector) -> std::size_t {
    if (frame.pages) return frame.pages->host().samples(sector, sector + 1);
    return frame.digits ? estimated_digits(*frame.digits, sector) : 0;
  };
  const std::vector<std::uint32_t> starts =
      slice_starts(sectors_per_side, frame.conditions.settings.processing.slice_digits,
                   [&](std::uint32_t sector) {
                     return digits_in(sector) + digits_in(sector + sectors_per_side);
                   });
  if (starts.size() == 2) return {Wedge{}};
  std::vector<Wedge> wedges;
  for (std::size_t i = 1; i < starts.size(); ++i)
    wedges.push_back({starts[i - 1], starts[i] + 1, sectors_per_side});
  return wedges;
}

Frame frame_of(const Frame& frame, Wedge wedge) {
  if (frame.pages) {
    return {.conditions = frame.conditions,
            .pages = frame.pages->host().of_sectors(
                [wedge](std::uint32_t sector) { return wedge.holds(sector); })};
  }
  Digits digits;
  for (std::uint32_t sector = 0; sector < 2 * wedge.sectors_per_side; ++sector) {
    if (wedge.holds(sector))
      append_rows(digits, digits_of_sectors(*frame.digits, sector, sector + 1));
  }
  return {.conditions = frame.conditions, .digits = std::move(digits)};
}

}  // namespace driftlock::verify
