// The search for partners, against trying every record.

#include "src/verify/compare/partners.hpp"
#include "src/testing/support.hpp"

#include <random>

namespace driftlock::test {
namespace {

using verify::FieldPair;

/// Few different values, so that there are ties, and some that are not finite.
io::Values random_numbers(std::mt19937& random, std::size_t count, unsigned kinds) {
  HostArray<float> values;
  for (std::size_t i = 0; i < count; ++i) {
    const unsigned roll = random() % 200;
    values.push_back(roll == 0 ? NAN : roll == 1 ? INFINITY : static_cast<float>(random() % kinds));
  }
  return values;
}

io::Values random_lists(std::mt19937& random, std::size_t count, unsigned kinds) {
  Lists lists = Lists::none();
  for (std::size_t i = 0; i < count; ++i) {
    std::vector<std::uint32_t> list(random() % 5);
    const std::uint32_t family = 4 * (random() % kinds);
    for (std::uint32_t& entry : list) entry = family + random() % 4;
    lists.push_back(list);
  }
  return lists;
}

std::uint32_t closest_of_all(const std::vector<FieldPair>& fields, std::uint32_t i,
                             const std::vector<bool>& is_taken) {
  std::tuple<double, double, std::uint32_t> best{INFINITY, 0, kNoIndex};
  for (std::uint32_t j = 0; j < is_taken.size(); ++j) {
    double sum = 0;
    for (const FieldPair& field : fields) sum += field.excess(i, j);
    if (!is_taken[j] && std::isfinite(sum))
      best = std::min(best, {sum, verify::number_at(fields[0].b, j), j});
  }
  return std::get<2>(best);
}

TEST(Partners, EachRecordGetsTheClosestThatIsLeftHoweverItIsFound) {
  std::size_t pairs = 0, left_over = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    const std::uint32_t count = 1 + random() % 300;
    std::vector<FieldPair> fields;
    for (const auto make : {random_numbers, random_numbers, random_lists}) {
      const unsigned kinds = std::array{1U, 3U, 20U}[random() % 3];
      fields.push_back({"",
                        make(random, count, kinds),
                        make(random, count, kinds),
                        {.absolute = static_cast<double>(random() % 3),
                         .relative = random() % 4 == 0 ? 0.25 : 0}});
    }
    verify::Partners partners(fields, 0, 0, count);
    std::vector<bool> is_taken(count);
    for (std::uint32_t i = 0; i < count; ++i) {
      const std::uint32_t expected = closest_of_all(fields, i, is_taken);
      ASSERT_EQ(partners.take_closest(i), expected) << "seed " << seed << ", record " << i;
      ++(expected == kNoIndex ? left_over : pairs);
      if (expected != kNoIndex) is_taken[expected] = true;
    }
  }
  EXPECT_GT(pairs, 1000U);
  EXPECT_GT(left_over, 1000U);
}

}  // namespace
}  // namespace driftlock::test
