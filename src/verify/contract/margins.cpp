#include "src/verify/contract/margins.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <set>

namespace driftlock::verify {
namespace {

struct NamedMargin {
  std::string_view name;
  double Margins::*member;
  /// From 1 on, such a margin would let anything pass.
  bool stays_below_one;
};

constexpr auto kNamedMargins =
    std::to_array<NamedMargin>({{"efficiency", &Margins::efficiency, true},
                                {"coverage", &Margins::coverage, true},
                                {"clones", &Margins::clones, true},
                                {"fakes", &Margins::fakes, true},
                                {"resolution", &Margins::resolution, false},
                                {"charge", &Margins::charge, true},
                                {"bits", &Margins::bits, false}});

/// Returns the margin's name.
std::string_view take_margin(std::string_view text, Margins& margins) {
  const std::vector<std::string_view> sides = split(text, '=');
  const auto* const named =
      std::ranges::find(kNamedMargins, to_lower(sides[0]), &NamedMargin::name);
  if (sides.size() != 2 || named == kNamedMargins.end()) {
    throw InputError(
        fmt::format("expected NAME=VALUE, such as fakes=0.02 or fakes=2%, where NAME is one of {}",
                    fmt::join(kNamedMargins | std::views::transform(&NamedMargin::name), ", ")));
  }
  const bool is_percent = sides[1].ends_with('%');
  const double number =
      parse_number<double>(trim(sides[1].substr(0, sides[1].size() - (is_percent ? 1 : 0))))
          .value_or(-1);
  if (!std::isfinite(number) || number < 0) throw InputError("expected a number from 0");
  const double value = is_percent ? number / 100 : number;
  if (value >= 1 && named->stays_below_one)
    throw InputError("a margin of 1 is 100 %, and lets anything pass; for a percentage, add %");
  margins.*named->member = value;
  return named->name;
}

}  // namespace

Margins read_margins(const std::vector<std::string>& texts, std::optional<double> budget) {
  Margins margins{.budget = budget};
  std::set<std::string_view> given;
  for (const std::string& text : texts) {
    in_context("--margin " + quoted_excerpt(text), [&] {
      for (const std::string_view item : split(text, ',')) {
        if (!given.insert(take_margin(item, margins)).second)
          throw InputError("this margin is given twice");
      }
    });
  }
  if (budget && (!std::isfinite(*budget) || *budget <= 0))
    throw InputError("--budget must be a positive number of bits");
  if (budget && given.contains("bits"))
    throw InputError("--budget takes the place of the margin for bits, so give only one of them");
  return margins;
}

}  // namespace driftlock::verify
