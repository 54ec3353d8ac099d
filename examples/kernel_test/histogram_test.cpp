#include "histogram.hpp"

#include <driftlock/properties/kernel_test.hpp>

namespace {

using Bytes = std::vector<std::uint8_t>;

std::vector<unsigned> count_on_host(const Bytes& bytes) {
  std::vector<unsigned> counts(256);
  for (const std::uint8_t byte : bytes) ++counts[byte];
  return counts;
}

TEST(Histogram, EqualsTheHosts) {
  // Up to 2,000 bytes, so that every thread has some.
  driftlock::expect_kernel_agrees(rc::gen::scale(20, rc::gen::arbitrary<Bytes>()), count_on_host,
                                  histogram);
}

}  // namespace
