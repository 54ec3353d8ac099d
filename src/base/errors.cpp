#include <driftlock/base/errors.hpp>

#include <cstdio>
#include <cstdlib>

namespace driftlock {

void abort_on_broken_invariant(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "driftlock: broken invariant at %s:%d: %s\n", file, line, condition);
  std::abort();
}

}  // namespace driftlock
