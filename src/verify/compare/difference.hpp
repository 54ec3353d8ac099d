#pragma once

#include "src/io/table.hpp"

namespace driftlock::verify {

/// One place where two tables part. Side A is the reference, or the first file.
struct Difference {
  std::size_t record = 0;
  std::string address;  ///< Such as "sector 3, row 17".
  std::string field;
  std::string value_a, value_b;
  /// Steps between two floats, or between two integers.
  std::optional<std::uint64_t> ulps;
  bool is_real = false;
};

/// Of the peaks, under a tolerance for their scores.
struct Decisions {
  /// Those whose label could be another within that tolerance, and those of them where it is.
  std::size_t borderline = 0, changed = 0;
};

struct TableComparison {
  std::string table;
  std::size_t records = 0;  ///< Of the longer side.
  /// Records that differ or, under a tolerance, that have no partner within it.
  std::size_t differing = 0;
  /// Set if the tables were matched under a tolerance.
  std::optional<double> allowed_share;
  std::optional<Difference> first;
  std::optional<Decisions> decisions;
  /// Records that may differ beyond the allowed share, as they follow from changed decisions.
  std::size_t excused = 0;

  [[nodiscard]] bool passed() const {
    return static_cast<double>(differing) <=
           allowed_share.value_or(0) * static_cast<double>(records) + static_cast<double>(excused);
  }
};

/// Compares record by record and bit by bit, so that 0 differs from -0 and a NaN equals itself.
TableComparison compare_bitwise(const io::Table& a, const io::Table& b);

/// Under a tolerance NaN agrees with nothing, so equal bits settle the matter only without any.
bool has_nan(const io::Table& table);

/// How a field differs between record `i` of one table and record `j` of another.
Difference describe_difference(const std::string& field, const io::Values& a, std::size_t i,
                               const io::Values& b, std::size_t j);

std::string address_of(const io::Table& table, std::size_t record);

std::uint64_t ulps_between(float a, float b);

}  // namespace driftlock::verify
