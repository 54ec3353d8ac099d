#pragma once

#include <driftlock/base/errors.hpp>

namespace driftlock::fuzzing {

template <class Parse>
bool accepts(Parse parse) {
  try {
    parse();
    return true;
  } catch (const InputError& error) {
    DRIFTLOCK_CHECK(*error.what() != '\0');
    return false;
  }
}

}  // namespace driftlock::fuzzing
