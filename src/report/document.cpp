#include "src/report/document.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

namespace driftlock::report {
namespace {

using Row = Document::Row;

std::string one_line(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  return text;
}

std::string escaped(const std::string& text) {
  std::string safe;
  for (const char c : one_line(text)) {
    if (std::string_view("\\`*_[]<>|&~#$!@").find(c) != std::string_view::npos) safe += '\\';
    safe += c;
  }
  return safe;
}

std::string aligned(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      text += fmt::format("  {:{}}", one_line(row[i]), widths[i]);
    text.resize(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string markdown_of(Row row) {
  for (std::string& cell : row) cell = escaped(cell);
  return fmt::format("| {} |\n", fmt::join(row, " | "));
}

}  // namespace

void Document::add(Row header, std::vector<Row> rows) {
  if (rows.empty()) return;
  rows.insert(rows.begin(), std::move(header));
  parts_.push_back(std::move(rows));
}

std::string Document::text() const {
  std::string text;
  for (const std::vector<Row>& part : parts_) {
    if (part.size() > 1) {
      text += '\n' + aligned(part) + '\n';
    } else {
      text += (part[0].size() == 1 ? one_line(part[0][0]) : part[0][1]) + '\n';
    }
  }
  for (std::size_t at = 0; (at = text.find("\n\n\n", at)) != std::string::npos;) text.erase(at, 1);
  return text.substr(0, text.find_last_not_of('\n') + 1);
}

std::string Document::markdown() const {
  std::string text;
  for (const std::vector<Row>& part : parts_) {
    if (part.size() == 1 && part[0].size() == 2) {
      // No line can end an indented block, as one with backticks could end a fenced one.
      std::istringstream lines(part[0][1]);
      for (std::string line; std::getline(lines, line);) text += "    " + one_line(line) + '\n';
    } else if (part.size() == 1) {
      text += escaped(part[0][0]) + '\n';
    } else {
      text += markdown_of(part[0]) + markdown_of(Row(part[0].size(), "---"));
      for (std::size_t i = 1; i < part.size(); ++i) text += markdown_of(part[i]);
    }
    text += '\n';
  }
  return text;
}

}  // namespace driftlock::report
