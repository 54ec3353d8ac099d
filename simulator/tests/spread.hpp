#pragma once

#include <cmath>

namespace driftlock::test {

struct Spread {
  double weight = 0, sum = 0, squares = 0;

  void add(double value, double count = 1) {
    weight += count;
    sum += count * value;
    squares += count * value * value;
  }
  [[nodiscard]] double mean() const { return sum / weight; }
  [[nodiscard]] double width() const { return std::sqrt(squares / weight - mean() * mean()); }
};

}  // namespace driftlock::test
