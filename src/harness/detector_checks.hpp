#pragma once

// Keeps a detector's data from back ends that do not know it, and from another detector's data.

#include <driftlock/core/frame.hpp>

namespace driftlock::harness {

/// Throws Declined unless the detector is ALICE's or the back end takes any.
void require_detector_taken(const Backend& backend, const DetectorSettings& detector);

/// Throws InputError, which says what differs, unless the two are the same detector.
void require_one_detector(const std::string& name_a, const DetectorSettings& a,
                          const std::string& name_b, const DetectorSettings& b);

/// That of a timeframe file, for CSV that goes with it. For any other path it is ALICE's.
DetectorSettings detector_of_file(const std::string& path);

/// Does nothing unless the stage reads a stream, which is then fetched. A frame that has nothing
/// else to tell its detector by takes the stream's. Any other must agree with it, or InputError is
/// thrown.
void settle_detector_of_stream(Stage stage, Frame& frame);

}  // namespace driftlock::harness
