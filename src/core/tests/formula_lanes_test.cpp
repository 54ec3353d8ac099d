// A formula skips work that no lane needs. That must not make a lane depend on its neighbour.

#include "src/core/tests/helix_samples.hpp"

namespace driftlock::test {
namespace {

template <class T>
struct Two {
  Two() = default;
  Two(T both) : first(both), second(both) {}
  Two(T a, T b) : first(a), second(b) {}

  friend Two operator+(Two a, Two b) { return {a.first + b.first, a.second + b.second}; }
  friend Two operator-(Two a, Two b) { return {a.first - b.first, a.second - b.second}; }
  friend Two operator*(Two a, Two b) { return {a.first * b.first, a.second * b.second}; }
  friend Two<bool> operator<(Two a, Two b) { return {a.first < b.first, a.second < b.second}; }
  friend Two<bool> operator>(Two a, Two b) { return b < a; }
  friend Two<bool> operator<=(Two a, Two b) { return {a.first <= b.first, a.second <= b.second}; }
  friend Two<bool> operator>=(Two a, Two b) { return b <= a; }

  T first, second;
};

using Lanes = Two<float>;

bool any(Two<bool> mask) { return mask.first || mask.second; }
Lanes choose(Two<bool> mask, Lanes yes, Lanes no) {
  return {mask.first ? yes.first : no.first, mask.second ? yes.second : no.second};
}
Lanes square_root(Lanes x) { return {std::sqrt(x.first), std::sqrt(x.second)}; }
Lanes absolute(Lanes x) { return {std::fabs(x.first), std::fabs(x.second)}; }

TEST(FormulaLanes, TheFieldCageEndsAtItsReachWhateverTheOtherLaneHolds) {
  const ErrorSettings error{.cage_radius = {85, 80}, .cage_decay = 0.5F};
  for (const float side : {1.0F, -1.0F}) {
    for (const float x : {84.0F, 97.0F, 98.0F, 99.0F, 100.0F}) {
      const TrackStateOf<Lanes> t{.x = {x, 86}, .z = 9};
      EXPECT_EQ(f::cage_variance(t, side, error).first,
                f::cage_variance(TrackState{.x = x, .z = 9}, side, error))
          << x;
    }
  }
}

}  // namespace
}  // namespace driftlock::test
