#include "distinct.hpp"

#include <driftlock/properties/kernel_test.hpp>

#include <set>

namespace {

std::vector<int> on_host(const std::vector<short>& values) {
  std::set<int> squares;
  for (const int value : values) squares.insert(value * value);
  return {squares.begin(), squares.end()};
}

TEST(DistinctSquares, EqualTheHosts) {
  driftlock::expect_kernel_agrees(rc::gen::scale(20, rc::gen::arbitrary<std::vector<short>>()),
                                  on_host, distinct_squares);
}

}  // namespace
