#pragma once

// The record of a detector other than ALICE's, as the compressed columns and the stream store it.

#include <driftlock/core/compressed.hpp>

namespace driftlock {

/// Sectors a side, drift length and the number of rows come first, and then the rows.
inline constexpr std::size_t kDetectorRecordStart = 12;
inline constexpr std::size_t kMostDetectorRecordBytes =
    kDetectorRecordStart + kRows * sizeof(RowDescription);
static_assert(kMostDetectorRecordBytes == 3052, "stored streams rely on this layout");

/// ALICE's detector has no record, so it gives no bytes.
HostArray<std::byte> record_of(const DetectorSettings& detector);

/// Reads the record at the start of `bytes`. Throws InputError unless it is what `record_of` gives
/// for a possible detector.
DetectorSettings read_detector_record(ConstSpan<std::byte> bytes);

/// Throws InputError unless the header was made for this kind of detector, ALICE's or another.
void require_version_of(const DetectorSettings& detector, const CompressedHeader& header);

}  // namespace driftlock
