#include <driftlock/io/csv_records.hpp>

#include <driftlock/core/text.hpp>

#include <fmt/core.h>

namespace driftlock::io {

std::uint32_t read_global_row(const CsvReader& csv, std::size_t column) {
  const std::uint32_t sector = csv.up_to(column, kSectors - 1);
  return sector * kRows + csv.up_to(column + 1, kRows - 1);
}

std::vector<std::uint32_t> read_indices(const CsvReader& csv, std::size_t column) {
  std::vector<std::uint32_t> indices;
  for (const std::string_view word : split(csv.text(column), ' ')) {
    if (word.empty()) continue;
    const auto index = parse_number<std::uint32_t>(word);
    if (!index) csv.fail(quoted_excerpt(word) + " is not the index of a record");
    indices.push_back(*index);
  }
  return indices;
}

CsvReader::Names digit_columns() { return {"sector", "row", "pad", "time", "adc"}; }

Digits read_digits(CsvReader& csv) {
  HostArray<Digit> list;
  HostArray<std::uint32_t> line_of;
  while (csv.next()) {
    const std::uint32_t row = read_global_row(csv, 0);
    const Digit digit{row / kRows, row % kRows, csv.up_to(2, kNoIndex),
                      csv.up_to<std::uint32_t>(3, kMaxLastTimeBin), csv.real(4)};
    const std::string fault = fault_of(digit, kMaxLastTimeBin + 1);
    if (!fault.empty()) csv.fail(fault);
    list.push_back(digit);
    line_of.push_back(csv.lines().line_number());
  }

  HostArray<std::uint32_t> order;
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

bool holds_sector_tracks(CsvReader& csv) {
  return !csv.optional_column("leg") && csv.optional_column("sector");
}

}  // namespace driftlock::io
