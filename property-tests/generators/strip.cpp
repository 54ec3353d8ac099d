#include "property-tests/generators/strip.hpp"

#include <algorithm>
#include <random>

namespace driftlock::gen {

Digits digits_of(const Strip& strip, std::uint32_t time_limit) {
  constexpr std::array<float, 8> kChargesAdc{0, 1, 1, 15, 20, 20, 21, 30};
  std::minstd_rand random(strip.seed);
  std::vector<Digit> list;
  std::uint32_t row = strip.first_row;
  std::uint32_t step = 0;
  for (int left : strip.row_digits) {
    if (row == kGlobalRows) break;
    if (strip.restarts) step = 0;
    for (; left > 0 && strip.first_bin + step / strip.pads < time_limit; ++step) {
      const Digit digit{row / kRows, row % kRows, strip.first_pad + step % strip.pads,
                        strip.first_bin + step / strip.pads,
                        random() % 4 == 0 ? static_cast<float>(random() % 1600) / 16
                                          : kChargesAdc.at(random() % kChargesAdc.size())};
      if (digit.pad >= row_geometry()[digit.row].pads ||
          std::cmp_greater_equal(random() % 100, strip.filled_percent)) {
        continue;
      }
      list.push_back(digit);
      // An empty digit would not count towards a noisy pad.
      if (strip.pads == 1) list.back().charge_adc = std::max(digit.charge_adc, 1.0F);
      --left;
    }
    ++row;
  }
  Digits digits = sort_digits(list);
  digits.labels = Lists::none();
  for (std::uint32_t i = 0; i < digits.size(); ++i) digits.labels.push_back(std::vector{i});
  return digits;
}

}  // namespace driftlock::gen
