// libFuzzer's entry points. DRIFTLOCK_PARSER names the parser.

#include "property-tests/fuzzing/parsers.hpp"

#include <cstdint>
#include <cstdlib>

// NOLINTNEXTLINE(readability-identifier-naming,misc-use-internal-linkage): the library's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static driftlock::fuzzing::Parser* const parse = [] {
    const char* const name = std::getenv("DRIFTLOCK_PARSER");
    return driftlock::fuzzing::parsers().at(name != nullptr ? name : "");
  }();
  parse({reinterpret_cast<const char*>(data), size});
  return 0;
}
