#include "src/core/detector/scaled_settings.hpp"

#include <algorithm>

namespace driftlock {
namespace {

/// Replaces `value` if it still has its default.
template <class T>
void adapt(T& value, const T& usual, const std::type_identity_t<T>& scaled) {
  if (value == usual) value = scaled;
}

/// The greatest distance in x that a link spans.
float longest_link_cm(const Detector& detector) {
  float longest = 0;
  for (std::uint32_t row = 2; row < detector.rows; ++row) {
    longest = std::max(longest, detector.row[row].x_cm - detector.row[row - 2].x_cm);
  }
  return longest;
}

}  // namespace

Settings scaled_to_detector(Settings s) {
  const Detector detector(s.detector);
  if (detector.is_alice) return s;
  const Detector alice;
  const Settings usual;

  const auto scale_rows = [&](int& value, int for_alice, std::uint32_t least) {
    adapt(value, for_alice, static_cast<int>(detector.scaled_rows(for_alice, least)));
  };
  scale_rows(s.extend.min_rows, usual.extend.min_rows, 3);
  scale_rows(s.extend.row_range, usual.extend.row_range, 4);
  scale_rows(s.extend.min_hits, usual.extend.min_hits, 3);

  const float coarseness = std::max(longest_link_cm(detector) / longest_link_cm(alice), 1.0F);
  adapt(s.link.window, usual.link.window, usual.link.window * coarseness);

  const float shift_cm = detector.inner_wall_cm - alice.inner_wall_cm;
  adapt(s.error.cage_radius, usual.error.cage_radius,
        {usual.error.cage_radius[0] + shift_cm, usual.error.cage_radius[1] + shift_cm});
  adapt(s.fit.reference_x, usual.fit.reference_x, usual.fit.reference_x + shift_cm);

  // The error model is fitted to ALICE's gas and gain, so a track's own scatter must count for
  // more.
  adapt(s.fit.error_scale, usual.fit.error_scale, {0.05F, 20});

  adapt(s.dedx.total_chambers, usual.dedx.total_chambers, {1, 1, 1, 1});
  adapt(s.dedx.peak_chambers, usual.dedx.peak_chambers, {1, 1, 1, 1});
  return s;
}

}  // namespace driftlock
