#include "src/io/csv/csv_reader.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace driftlock::io {
namespace {

constexpr std::size_t kMaxTitleLines = 100;

std::string_view unquoted(std::string_view cell) {
  cell = trim(cell);
  const bool quoted = cell.size() >= 2 && cell.front() == '"' && cell.back() == '"';
  return quoted ? trim(cell.substr(1, cell.size() - 2)) : cell;
}

/// "Vertex Z" is "vertex_z".
std::string folded(std::string_view name) {
  std::string text = to_lower(name);
  std::replace_if(
      text.begin(), text.end(), [](char c) { return c == ' ' || c == '-'; }, '_');
  return text;
}

}  // namespace

bool may_group_thousands(std::string_view number) {
  if (number.starts_with('-')) number.remove_prefix(1);
  const std::size_t comma = number.find(',');
  return comma >= 1 && comma <= 3 && number.size() - comma == 4 && number[0] != '0';
}

std::optional<bool> parse_flag(std::string_view text) {
  const std::string word = to_lower(text);
  if (word == "true" || word == "t" || word == "yes" || parse_number<double>(word) == 1)
    return true;
  if (word == "false" || word == "f" || word == "no" || parse_number<double>(word) == 0)
    return false;
  return std::nullopt;
}

CsvReader::CsvReader(LineReader lines, const std::vector<Names>& layouts, std::size_t listed)
    : lines_(std::move(lines)) {
  std::string first_line;
  Names lines_above;
  for (auto line = lines_.next(); line && lines_.line_number() <= kMaxTitleLines;
       line = lines_.next()) {
    if (first_line.empty()) first_line = trim(*line);
    for (const char separator : {',', ';', '\t', '|'}) {
      separator_ = separator;
      split_line(*line);
      for (layout_ = 0; layout_ < layouts.size(); ++layout_) {
        // Some of the unlisted layouts are so short that a title such as "dropped,0" would fit.
        if (layout_ >= listed && parse_number<double>(trim(cells_.back()))) break;
        if (!take_as_header(layouts[layout_])) continue;
        refuse_records_among(lines_above);
        return;
      }
    }
    lines_above.emplace_back(*line);
  }
  std::vector<std::string> wanted;
  wanted.reserve(layouts.size());
  for (const Names& names : layouts) wanted.push_back(fmt::format("'{}'", fmt::join(names, ",")));
  wanted.resize(std::min(wanted.size(), listed));
  throw InputError(fmt::format(
      "{}: no header line names the columns {}; {}", lines_.name(), fmt::join(wanted, " or "),
      first_line.empty() ? "the file is empty" : "it begins " + quoted_excerpt(first_line)));
}

/// Returns false if the line ends inside quotes. `in_quotes` tells whether it starts inside them.
bool CsvReader::split_line(std::string_view line, bool in_quotes) {
  cells_.clear();
  std::size_t start = 0;
  char opening = in_quotes ? '"' : ' ';  // The cell's first character that is not blank.
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (opening == ' ' || opening == '\t') opening = line[i];
    // A quote in the middle of an unquoted cell, as in 5", is just a character.
    if (line[i] == '"' && opening == '"') in_quotes = !in_quotes;
    if (line[i] != separator_ || in_quotes) continue;
    cells_.push_back(unquoted(line.substr(start, i - start)));
    start = i + 1;
    opening = ' ';
  }
  cells_.push_back(unquoted(line.substr(start)));
  return !in_quotes;
}

/// Whether it has cells for the layout's columns, and numbers for most of them.
bool CsvReader::looks_like_record(std::string_view line) const {
  const std::vector<std::string_view> cells = split(line, separator_);
  const std::size_t numbers = std::ranges::count_if(cells, [](std::string_view cell) {
    cell = unquoted(cell);
    // A list of numbers counts as one, but a date or "13.6 TeV" does not.
    return parse_number<double>(cell.substr(0, cell.find_first_of(" ,"))) &&
           cell.find_first_not_of("0123456789+-.eE ,") == std::string_view::npos;
  });
  const std::size_t last = *std::max_element(columns_.data(), columns_.data() + layout_columns_);
  return !trim(line).starts_with('#') && cells.size() > last && 2 * numbers > layout_columns_;
}

void CsvReader::refuse_records_among(const Names& lines_above) const {
  for (std::size_t i = 0; i < lines_above.size(); ++i) {
    if (!looks_like_record(lines_above[i])) continue;
    throw InputError(fmt::format("{}: a record stands above the header, which is on line {}",
                                 lines_.place_of(i + 1), lines_.line_number()));
  }
}

/// Splits the row that starts with `line` and goes on in later ones, and returns it.
std::string_view CsvReader::join_quoted_lines(std::string_view line) {
  const std::string opened_at = lines_.place();
  joined_ = line;
  std::optional<std::string_view> more;
  do {
    more = lines_.next();
    // A second stray quote would otherwise turn all the records between the two into one cell.
    if (!more || joined_.size() > LineReader::kMaxLineBytes || looks_like_record(*more))
      throw InputError(opened_at + ": a quote is never closed");
    joined_.append("\n").append(*more);
  } while (!split_line(*more, true));
  split_line(joined_);
  return joined_;
}

bool CsvReader::take_as_header(const Names& names) {
  header_.clear();
  for (const std::string_view cell : cells_) header_.push_back(folded(cell));
  // NumPy writes its header as a comment.
  if (header_[0].starts_with('#')) header_[0] = folded(trim(cells_[0].substr(1)));
  columns_.clear();
  layout_columns_ = names.size();
  return std::all_of(names.begin(), names.end(),
                     [this](const std::string& name) {
                       return std::count(header_.begin(), header_.end(), name) > 0;
                     }) &&
         std::all_of(names.begin(), names.end(),
                     [this](const std::string& name) { return optional_column(name).has_value(); });
}

std::optional<std::size_t> CsvReader::optional_column(const std::string& name) {
  const auto found = std::find(header_.begin(), header_.end(), name);
  if (found == header_.end()) return std::nullopt;
  if (std::count(header_.begin(), header_.end(), name) > 1) {
    fail(fmt::format("two columns are named '{}'", name));
  }
  columns_.push_back(found - header_.begin());
  return columns_.size() - 1;
}

CsvReader::Names CsvReader::unused_columns() const {
  Names names;
  for (std::size_t i = 0; i < header_.size(); ++i) {
    if (!header_[i].empty() && std::count(columns_.begin(), columns_.end(), i) == 0)
      names.push_back(header_[i]);
  }
  return names;
}

bool CsvReader::next() {
  const auto is_empty = [](std::string_view cell) { return cell.empty(); };
  while (auto line = lines_.next()) {
    if (!split_line(*line)) line = join_quoted_lines(*line);
    if (std::all_of(cells_.begin(), cells_.end(), is_empty)) continue;
    // R's write.table starts each record with its quoted name, for which the header has no cell.
    if (!has_row_names_) {
      // A file that quotes every cell and ends each line with a separator has as many.
      const bool is_padded = cells_.back().empty() && !line->ends_with('"') &&
                             line->substr(line->find(separator_) + 1).starts_with('"');
      has_row_names_ = cells_.size() == header_.size() + 1 && line->starts_with('"') && !is_padded;
    }
    if (*has_row_names_) cells_.erase(cells_.begin());
    if (cells_.size() <= *std::max_element(columns_.begin(), columns_.end())) {
      fail(fmt::format("{} values where the header has {}{}", cells_.size(), header_.size(),
                       lines_.line_was_ended() ? "" : "; the file seems to be truncated"));
    }
    const auto surplus = static_cast<std::ptrdiff_t>(std::min(header_.size(), cells_.size()));
    if (!std::all_of(cells_.begin() + surplus, cells_.end(), is_empty)) {
      fail(fmt::format("{} values where the header has {}", cells_.size(), header_.size()));
    }
    return true;
  }
  return false;
}

template <class T>
std::optional<T> CsvReader::number(std::size_t column) const {
  const std::string_view cell = text(column);
  const std::size_t comma = cell.find(',');
  if (comma == std::string_view::npos) return parse_number<T>(cell);
  if (may_group_thousands(cell) && (separator_ != ';' || std::is_same_v<T, double>)) {
    fail(
        fmt::format("{} is {}, where the comma may group thousands or start decimals; write it "
                    "without a comma",
                    header_[columns_[column]], quoted_excerpt(cell)));
  }
  std::string with_point(cell);
  with_point[comma] = '.';
  return parse_number<T>(with_point);
}

bool CsvReader::is_missing(std::size_t column) const {
  const std::string cell = to_lower(text(column));
  return cell.empty() || cell == "na" || cell == "nan" || cell == "<na>" || cell == "#n/a";
}

float CsvReader::real(std::size_t column) const {
  if (const auto value = number<float>(column)) return *value;
  if (const auto tiny = number<double>(column); tiny && std::fabs(*tiny) < 1)
    return static_cast<float>(*tiny);
  fail(fmt::format("{} is {}, not a number in the range of a float", header_[columns_[column]],
                   quoted_excerpt(text(column))));
}

float CsvReader::finite(std::size_t column) const {
  const float value = real(column);
  if (!std::isfinite(value)) fail(quoted_excerpt(text(column)) + " is not a finite number");
  return value;
}

std::int64_t CsvReader::integer(std::size_t column, std::int64_t lowest,
                                std::int64_t highest) const {
  const std::string_view cell = text(column);
  const std::string& name = header_[columns_[column]];
  std::optional<std::int64_t> value = parse_number<std::int64_t>(cell);
  if (!value && lowest == 0 && highest == 1) value = parse_flag(cell);
  // Where decimals are written with commas, 1.000 may mean a thousand.
  const bool may_be_grouped = separator_ == ';' && cell.ends_with(".000");
  if (!value && !may_be_grouped) {  // Such as 12.0 or 1.2e+01.
    const auto real = number<double>(column);
    if (real && *real == std::floor(*real) && std::fabs(*real) < 1e15) {
      value = static_cast<std::int64_t>(*real);
    }
  }
  if (!value) fail(fmt::format("{} is {}, not a plain whole number", name, quoted_excerpt(cell)));
  if (*value < lowest || *value > highest) {
    fail(fmt::format("{} {} is outside {} to {}", name, *value, lowest, highest));
  }
  return *value;
}

void CsvReader::fail(const std::string& cause) const {
  throw InputError(lines_.place() + ": " + cause);
}

}  // namespace driftlock::io
