#pragma once

// The table of rows as the value of the setting `detector.rows`, and the checks on a detector.

#include <driftlock/core/geometry.hpp>
#include <driftlock/core/stage_settings.hpp>

#include <optional>
#include <string_view>

namespace driftlock {

inline constexpr std::uint32_t kFewestRows = 12;

/// The rows that a table stands for, which are ALICE's if it has none.
RowTable spelled_out(const RowTable& table);
/// The other way: a table that equals ALICE's gives the one without rows.
RowTable shortened(const RowTable& table);

/// "alice", or `chamber:x:pads:width:height` for each row, with spaces between the rows.
std::string text_of(const RowTable& table);
std::optional<RowTable> parse_row_table(std::string_view text);

struct RowFault {
  std::uint32_t row;
  std::string cause;
};

/// The first row that makes the detector impossible, if there is one.
std::optional<RowFault> first_fault_of(const DetectorSettings& settings);

/// "ALICE's detector", or "a detector of 24 sectors with 45 rows", for messages.
std::string describe_detector(const DetectorSettings& settings);

}  // namespace driftlock
