#include "property-tests/fuzzing/parsers.hpp"

#include "src/checker/ptx/virtual_device.hpp"

namespace driftlock::fuzzing {

bool parse_ptx(std::string_view input) {
  try {
    ptx::VirtualDevice::check_text(input);
    return true;
  } catch (const BackendUnavailable& refusal) {
    DRIFTLOCK_CHECK(*refusal.what() != '\0');
    return false;
  }
}

}  // namespace driftlock::fuzzing
