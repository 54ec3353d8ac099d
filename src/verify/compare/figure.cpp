#include "src/verify/compare/figure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace driftlock::verify {

double Figure::limit() const {
  if (kind == Kind::kGoodShare) return reference - margin - slack;
  if (kind == Kind::kBadShare) return reference + margin + slack;
  return budget ? *budget * (1 + slack) : reference * (1 + margin + slack);
}

bool Figure::passed() const {
  // A figure that lies just on the limit must not fail by the rounding of the limit.
  constexpr double kRounding = 1e-12;
  return kind == Kind::kGoodShare ? own >= limit() - kRounding : own <= limit() + kRounding;
}

void Figure::allow_for_chance() {
  const auto count = static_cast<double>(records);
  const double bad_share = (kind == Kind::kGoodShare ? 1 - reference : reference) + margin;
  slack = kind == Kind::kSize ? 2 / std::sqrt(count)
                              : (1 + 2 * std::sqrt(std::max(bad_share, 0.0) * count)) / count;
}

std::string Figure::text_of(double value) const {
  return kind == Kind::kSize ? fmt::format("{:.4g}", value) : fmt::format("{:.2f} %", 100 * value);
}

std::string text_of(const Figure& f) {
  return fmt::format("{}, {}: {} against the reference's {}; the {} is {}", f.table, f.name,
                     f.text_of(f.own), f.text_of(f.reference),
                     f.budget && f.slack == 0 ? "budget" : "limit", f.text_of(f.limit()));
}

void add_figures(std::vector<Figure>& sums, const std::vector<Figure>& more) {
  for (const Figure& figure : more) {
    const auto sum = std::ranges::find_if(sums, [&](const Figure& each) {
      return each.table == figure.table && each.name == figure.name;
    });
    if (sum == sums.end()) {
      sums.emplace_back(figure).slack = 0;
      continue;
    }
    sum->records += figure.records;
    const double weight = static_cast<double>(figure.records) / static_cast<double>(sum->records);
    sum->reference += weight * (figure.reference - sum->reference);
    sum->own += weight * (figure.own - sum->own);
  }
}

}  // namespace driftlock::verify
