#pragma once

// Shorthands for drawing values inside a property or rc::gen::exec. Each shrinks towards its first
// or lowest value, and does not depend on the size of the test case.

#include <rapidcheck.h>

namespace driftlock::gen {

inline int between(int lowest, int highest) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(lowest, highest + 1));
}

inline bool chance(int percent) { return between(0, 99) >= 100 - percent; }

template <class T>
T one_of(std::initializer_list<T> values) {
  return values.begin()[between(0, static_cast<int>(values.size()) - 1)];
}

/// Leaves `setting` at its default most of the time.
template <class T>
void sometimes(T& setting, std::initializer_list<std::type_identity_t<T>> values) {
  if (chance(25)) setting = one_of(values);
}

/// Up to `most` results of `draw`, any of which shrinking may drop.
template <class Draw>
auto list_of(int most, Draw draw) {
  using List = std::vector<std::invoke_result_t<Draw>>;
  return *rc::gen::resize(most, rc::gen::container<List>(rc::gen::exec(draw)));
}

}  // namespace driftlock::gen
