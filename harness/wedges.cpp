#include <driftlock/harness/wedges.hpp>

#include <driftlock/core/slices.hpp>

#include <fmt/core.h>

namespace driftlock::harness {

std::string Wedge::name() const {
  if (end == first + 1) return fmt::format("sectors {} and {}", first, first + kSectorsPerSide);
  return fmt::format("sectors {}-{} and {}-{}", first, end - 1, first + kSectorsPerSide,
                     end - 1 + kSectorsPerSide);
}

std::vector<Wedge> wedges_of(const Frame& frame) {
  const auto digits_in = [&](std::uint32_t sector) -> std::size_t {
    if (frame.pages) return frame.pages->host().samples(sector, sector + 1);
    return frame.digits ? estimated_digits(*frame.digits, sector) : 0;
  };
  const std::vector<std::uint32_t> starts =
      slice_starts(kSectorsPerSide, frame.conditions.settings.processing.slice_digits,
                   [&](std::uint32_t sector) {
                     return digits_in(sector) + digits_in(sector + kSectorsPerSide);
                   });
  std::vector<Wedge> wedges;
  for (std::size_t i = 1; i < starts.size(); ++i) wedges.push_back({starts[i - 1], starts[i]});
  return wedges;
}

Frame frame_of(const Frame& frame, Wedge wedge) {
  if (frame.pages) {
    return {.conditions = frame.conditions,
            .pages = frame.pages->host().of_sectors([wedge](std::uint32_t sector) {
              return sector % kSectorsPerSide >= wedge.first &&
                     sector % kSectorsPerSide < wedge.end;
            })};
  }
  Digits digits = digits_of_sectors(*frame.digits, wedge.first, wedge.end);
  append_rows(digits, digits_of_sectors(*frame.digits, wedge.first + kSectorsPerSide,
                                        wedge.end + kSectorsPerSide));
  return {.conditions = frame.conditions, .digits = std::move(digits)};
}

}  // namespace driftlock::harness
