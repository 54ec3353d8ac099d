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
  reco::SetOf<reco::Step> steps;
};

constexpr reco::SetOf kOfClusters{reco::Step::kClustering};
constexpr reco::SetOf kOfTracks{reco::Step::kTracking, reco::Step::kMerging};
constexpr reco::SetOf kOfBoth{reco::Step::kClustering, reco::Step::kTracking, reco::Step::kMerging};

constexpr auto kNamedMargins =
    std::to_array<NamedMargin>({{"efficiency", &Margins::efficiency, true, kOfBoth},
                                {"coverage", &Margins::coverage, true, kOfTracks},
                                {"clones", &Margins::clones, true, kOfBoth},
                                {"fakes", &Margins::fakes, true, kOfBoth},
                                {"outliers", &Margins::outliers, true, kOfTracks},
                                {"resolution", &Margins::resolution, false, kOfBoth},
                                {"charge", &Margins::charge, true, kOfClusters},
                                {"bits", &Margins::bits, false, {reco::Step::kCompression}}});

/// Returns the margin's name.
std::string_view take_margin(std::string_view text, const std::vector<Stage>& stages,
                             Margins& margins) {
  const std::vector<std::string_view> sides = split(text, '=');
  const auto* const named =
      std::ranges::find(kNamedMargins, to_lower(sides[0]), &NamedMargin::name);
  if (sides.size() != 2 || named == kNamedMargins.end()) {
    throw InputError(
        fmt::format("expected NAME=VALUE, such as fakes=0.02 or fakes=2%, where NAME is one of {}",
                    fmt::join(kNamedMargins | std::views::transform(&NamedMargin::name), ", ")));
  }
  const auto has_it = [&](Stage stage) { return named->steps.has(row_of(stage).step); };
  if (!stages.empty() && std::ranges::none_of(stages, has_it))
    throw InputError("it would have no effect, as this stage has no such figure");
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

Margins read_margins(const std::vector<std::string>& texts, std::optional<double> budget,
                     const std::vector<Stage>& stages) {
  Margins margins{.budget = budget};
  std::set<std::string_view> given;
  for (const std::string& text : texts) {
    in_context("--margin " + quoted_excerpt(text), [&] {
      for (const std::string_view item : split(text, ',')) {
        if (!given.insert(take_margin(item, stages, margins)).second)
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
