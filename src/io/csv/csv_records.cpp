#include "src/io/csv/csv_records.hpp"

#include "src/base/text.hpp"
#include "src/core/digit_range.hpp"
#include "src/io/csv/column_names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace driftlock::io {
namespace {

/// Sorts the digits, and refuses two in one cell.
Digits sort_distinct(const CsvReader& csv, const HostArray<Digit>& list,
                     const HostArray<std::uint32_t>& line_of, HostArray<std::uint32_t>& order) {
  Digits digits = sort_digits(list, &order);
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    for (std::uint32_t i = digits.row_start[row] + 1; i < digits.row_start[row + 1]; ++i) {
      if (digits.cell[i] != digits.cell[i - 1]) continue;
      throw InputError(
          fmt::format("{}: duplicate digit: {}, pad {}, time bin {} is also on line {}",
                      csv.lines().place_of(line_of[order[i]]), describe_row(row),
                      pad_of(digits.cell[i]), time_bin_of(digits.cell[i]), line_of[order[i - 1]]));
    }
  }
  return digits;
}

/// pandas and R write a list of one as they write a real number.
std::optional<std::uint32_t> parse_index(std::string_view word) {
  if (const auto index = parse_number<std::uint32_t>(word)) return index;
  const auto real = parse_number<double>(word);
  if (!real || word.ends_with(".000") || *real != std::floor(*real) || *real < 0 ||
      *real > kNoIndex)
    return std::nullopt;
  return static_cast<std::uint32_t>(*real);
}

}  // namespace

RowReader::RowReader(CsvReader& csv, const DetectorShape& shape)
    : csv_(csv), shape_(shape), side_(csv.optional_column("side")) {
  for (const std::string& name : csv.unused_columns()) {
    if (numbers_frames(name)) frame_columns_.push_back({name, csv.optional_column(name).value()});
  }
}

std::uint32_t RowReader::global_row() {
  for (auto& [name, number, value] : frame_columns_) {
    const std::string_view cell = csv_.text(number);
    if (value.empty()) value = cell;
    if (!cell.empty() && cell != value)
      csv_.fail(several_frames(name, quoted_excerpt(value), quoted_excerpt(cell)));
  }
  const std::uint32_t sector = csv_.up_to(0, shape_.sectors() - 1);
  if (side_) {
    const std::string side = to_lower(csv_.text(*side_));
    if (!shape_.is_side_c(sector) ? side == "c" || side == "1" : side == "a" || side == "0") {
      csv_.fail(
          fmt::format("sector {} is not on side {}; side A has sectors 0 to {}, and C {} to {}",
                      sector, csv_.text(*side_), shape_.sectors_per_side - 1,
                      shape_.sectors_per_side, shape_.sectors() - 1));
    }
  }
  return sector * kRows + csv_.up_to(1, shape_.rows - 1);
}

std::vector<std::uint32_t> read_indices(const CsvReader& csv, std::size_t column) {
  std::vector<std::uint32_t> indices;
  if (csv.is_missing(column)) return indices;
  std::string text(csv.text(column));
  if (text.starts_with('[') && text.ends_with(']'))
    std::ranges::replace_if(
        text, [](char c) { return c == '[' || c == ']' || c == ','; }, ' ');
  for (const std::string_view word : split(text, ' ')) {
    if (word.empty()) continue;
    const auto index = parse_index(word);
    if (!index) csv.fail(quoted_excerpt(word) + " is not the index of a record");
    indices.push_back(*index);
  }
  return indices;
}

std::optional<std::size_t> exactly_named_column(CsvReader& csv, const std::string& name) {
  if (const auto column = csv.optional_column(name)) return column;
  for (const std::string& other : csv.unused_columns()) {
    if (other.find(name) == std::string::npos) continue;
    csv.fail(fmt::format("the column {} would be ignored; name it '{}', or remove it",
                         quoted_excerpt(other), name));
  }
  return std::nullopt;
}

CsvReader::Names digit_columns() { return {"sector", "row", "pad", "time", "adc"}; }

Digits read_digits(CsvReader& csv, const Detector& detector) {
  RowReader rows(csv, detector);
  const std::optional<std::size_t> label_column = csv.optional_column("labels");
  HostArray<Digit> list;
  Lists labels;
  HostArray<std::uint32_t> line_of;
  HostArray<std::uint32_t> order;
  // Duplicates are also looked for on the way, so that a file full of them ends early.
  std::size_t next_look = 1 << 16;
  while (csv.next()) {
    const std::uint32_t row = rows.global_row();
    const Digit digit{row / kRows, row % kRows, csv.up_to(2, kNoIndex),
                      csv.up_to<std::uint32_t>(3, kMaxLastTimeBin), csv.real(4)};
    std::string fault = fault_of(digit, kMaxLastTimeBin + 1, detector);
    if (fault.empty()) fault = range_fault_of(digit.time_bin, digit.charge_adc, kMaxLastTimeBin);
    if (!fault.empty()) csv.fail(fault);
    list.push_back(digit);
    line_of.push_back(csv.lines().line_number());
    if (label_column) labels.push_back(read_indices(csv, *label_column));
    if (std::max(list.size(), labels.value.size()) >= kNoIndex)
      csv.fail(fmt::format("there are more than {} digits or labels", kNoIndex - 1));
    if (list.size() < next_look) continue;
    sort_distinct(csv, list, line_of, order);
    next_look *= 8;
  }

  Digits digits = sort_distinct(csv, list, line_of, order);
  if (!label_column) return digits;
  digits.labels = Lists::none();
  for (const std::uint32_t source : order) digits.labels.push_back(labels[source]);
  return digits;
}

bool holds_sector_tracks(CsvReader& csv) {
  return !csv.optional_column("leg") && csv.optional_column("sector");
}

}  // namespace driftlock::io
