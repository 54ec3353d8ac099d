#include "src/core/compressed_detector.hpp"

#include <driftlock/base/errors.hpp>
#include "src/core/detector/row_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace driftlock {
namespace {

struct RecordStart {
  std::int32_t sectors_per_side;
  float drift_length;
  std::uint32_t rows;  ///< 0 stands for ALICE's rows.
};
static_assert(sizeof(RecordStart) == kDetectorRecordStart);

template <class T>
void require_in_range(std::string_view name, const T& value, double lowest, double highest) {
  if constexpr (std::is_arithmetic_v<T>) {
    require_sound(value >= lowest && value <= highest,
                  fmt::format("its detector's {} is {}, but must lie from {} to {}", name, value,
                              lowest, highest));
  }
}

void require_possible(const DetectorSettings& detector) {
#define DRIFTLOCK_REQUIRE_IN_RANGE(Type, name, initial, lowest, highest) \
  require_in_range(#name, detector.name, lowest, highest);
  DRIFTLOCK_DETECTOR_SETTINGS(DRIFTLOCK_REQUIRE_IN_RANGE)
#undef DRIFTLOCK_REQUIRE_IN_RANGE
  if (const auto fault = first_fault_of(detector))
    require_sound(false, fmt::format("row {} of its detector: {}", fault->row, fault->cause));
}

}  // namespace

HostArray<std::byte> record_of(const DetectorSettings& detector) {
  if (is_alice(detector)) return {};
  const RowTable table = shortened(detector.rows);
  DRIFTLOCK_CHECK(table.count <= kRows);
  const RecordStart start{detector.sectors_per_side, detector.drift_length, table.count};
  HostArray<std::byte> bytes(sizeof start + table.count * sizeof(RowDescription));
  std::memcpy(bytes.data(), &start, sizeof start);
  std::memcpy(bytes.data() + sizeof start, table.rows.data(), bytes.size() - sizeof start);
  return bytes;
}

DetectorSettings read_detector_record(ConstSpan<std::byte> bytes) {
  RecordStart start{};
  require_sound(bytes.size() >= sizeof start, "its detector is cut short");
  std::memcpy(&start, bytes.data(), sizeof start);
  require_sound(start.rows <= kRows,
                fmt::format("its detector has {} rows, and at most {} fit", start.rows, kRows));
  const std::size_t row_bytes = start.rows * sizeof(RowDescription);
  require_sound(bytes.size() >= sizeof start + row_bytes, "its detector is cut short");

  DetectorSettings detector;
  detector.sectors_per_side = start.sectors_per_side;
  detector.drift_length = start.drift_length;
  detector.rows.count = start.rows;
  std::memcpy(detector.rows.rows.data(), bytes.data() + sizeof start, row_bytes);
  require_possible(detector);
  require_sound(record_of(detector).size() == sizeof start + row_bytes,
                "it spells out ALICE's detector or rows, which are never stored");
  return detector;
}

void require_version_of(const DetectorSettings& detector, const CompressedHeader& header) {
  if (is_alice(detector) != (header.version == kCompressedVersionWithDetector)) return;
  throw InputError(fmt::format("compressed clusters of {} have a header that was made for another",
                               describe_detector(detector)));
}

}  // namespace driftlock
