#include <driftlock/core/calibration.hpp>

#include <driftlock/core/errors.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace driftlock {

void Calibration::set_gain(std::uint32_t pad_index, float relative_gain) {
  const float correction = relative_gain > 1e-5F ? std::min(1 / relative_gain, 2.0F) : 1;
  gain_code.resize(kPads, kUnitGainCode);
  gain_code.at(pad_index) = static_cast<std::uint16_t>(std::lround(correction * 65534.0F / 2));
}

void Calibration::set_dead(std::uint32_t pad_index) {
  dead.resize(kPads, 0);
  dead.at(pad_index) = 1;
}

void validate(const Calibration& calibration) {
  for (const std::size_t size : {calibration.gain_code.size(), calibration.dead.size()}) {
    if (size == 0 || size == kPads) continue;
    throw InputError(fmt::format("a calibration map has {} entries, not 0 or {}", size, kPads));
  }
}

}  // namespace driftlock
