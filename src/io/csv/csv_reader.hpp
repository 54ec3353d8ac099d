#pragma once

#include "src/base/files/line_reader.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace driftlock::io {

/// Whether a number with one comma, such as 1,023, could be a whole one.
bool may_group_thousands(std::string_view number);

/// The value of 0, 1, True, FALSE, yes and the like.
std::optional<bool> parse_flag(std::string_view text);

/// Reads a table by the names of its columns, as people and spreadsheets save it: with commas,
/// semicolons or tabs, with quotes, blank rows, a title above the header, extra columns, R's row
/// names, and any order and letter case of the names. Failures throw InputError, naming the file
/// and the line.
class CsvReader {
 public:
  using Names = std::vector<std::string>;

  /// Finds the first line that has all the names of one of `layouts`. If there is none, the error
  /// lists the first `listed` of them.
  CsvReader(const std::filesystem::path& path, const std::vector<Names>& layouts,
            std::size_t listed = SIZE_MAX)
      : CsvReader(LineReader(path), layouts, listed) {}
  CsvReader(LineReader lines, const std::vector<Names>& layouts, std::size_t listed = SIZE_MAX);

  /// Which of the layouts the file has. Columns are numbered by its names.
  [[nodiscard]] std::size_t layout() const { return layout_; }
  /// The number of a column that is not in the layout, if the file has it.
  std::optional<std::size_t> optional_column(const std::string& name);
  /// Those that have not been asked for.
  [[nodiscard]] Names unused_columns() const;

  /// Moves to the next row that is not blank.
  bool next();
  [[nodiscard]] std::string_view text(std::size_t column) const { return cells_[columns_[column]]; }
  /// Whether the cell is blank, or marks a missing value as R, pandas or a spreadsheet does.
  [[nodiscard]] bool is_missing(std::size_t column) const;
  [[nodiscard]] float real(std::size_t column) const;
  [[nodiscard]] float finite(std::size_t column) const;
  /// Where the range is 0 to 1, true and false may be spelt out.
  [[nodiscard]] std::int64_t integer(std::size_t column, std::int64_t lowest,
                                     std::int64_t highest) const;
  template <class T>
  [[nodiscard]] T up_to(std::size_t column, T highest) const {
    return static_cast<T>(integer(column, 0, highest));
  }

  [[nodiscard]] const LineReader& lines() const { return lines_; }
  [[noreturn]] void fail(const std::string& cause) const;

 private:
  bool split_line(std::string_view line, bool in_quotes = false);
  [[nodiscard]] bool looks_like_record(std::string_view line) const;
  void refuse_records_among(const Names& lines_above) const;
  std::string_view join_quoted_lines(std::string_view line);
  bool take_as_header(const Names& names);
  template <class T>
  std::optional<T> number(std::size_t column) const;

  LineReader lines_;
  char separator_ = ',';
  std::size_t layout_ = 0;
  std::size_t layout_columns_ = 0;
  Names header_;
  std::optional<bool> has_row_names_;  // Known from the first record on.
  std::vector<std::size_t> columns_;
  std::vector<std::string_view> cells_;
  std::string joined_;  // A row whose quotes hold line ends.
};

}  // namespace driftlock::io
