#pragma once

#include <string>
#include <vector>

namespace driftlock::report {

/// Paragraphs and tables, for a terminal and as Markdown. What is put in stays text.
class Document {
 public:
  using Row = std::vector<std::string>;

  void add(std::string paragraph) { parts_.push_back({{std::move(paragraph)}}); }
  /// Lines that keep their breaks and their indentation.
  void add_verbatim(std::string lines) { parts_.push_back({{"", std::move(lines)}}); }
  /// A table without rows is left out.
  void add(Row header, std::vector<Row> rows);

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string markdown() const;

 private:
  /// One with a single row is a paragraph or, if the row has two cells, verbatim lines.
  std::vector<std::vector<Row>> parts_;
};

}  // namespace driftlock::report
