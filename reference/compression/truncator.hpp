#pragma once

// Step 6 of docs/compression.md, truncation.

#include <driftlock/core/formulas/packing.hpp>

namespace driftlock::reference {

/// Gives the same as formulas::truncated, but looks up the results for all common charges.
class Truncator {
 public:
  explicit Truncator(const CompressSettings& settings) : settings_(settings) {
    for (std::uint16_t value = 0; value < kTabulated; ++value) {
      const auto width = static_cast<std::uint8_t>(value);
      const Cluster c = formulas::truncated({0, 0, width, width, value, value}, settings);
      width_[width] = c.sigma_pad_packed;
      qmax_[value] = c.qmax;
      qtot_[value] = c.qtot;
    }
  }

  Cluster operator()(Cluster c) const {
    if ((c.qmax | c.qtot) >= kTabulated) [[unlikely]] {
      return formulas::truncated(c, settings_);
    }
    return {c.time_and_flags,           c.pad_packed,  width_[c.sigma_time_packed],
            width_[c.sigma_pad_packed], qmax_[c.qmax], qtot_[c.qtot]};
  }

 private:
  /// In ADC counts. It is a power of two, so that one comparison tests both charges.
  static constexpr std::uint16_t kTabulated = 2048;

  CompressSettings settings_;
  std::array<std::uint8_t, formulas::kWidthLimit> width_;
  std::array<std::uint16_t, kTabulated> qmax_, qtot_;
};

}  // namespace driftlock::reference
