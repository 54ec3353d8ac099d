#include "src/report/source_text.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <fstream>

namespace driftlock::report {
namespace {

/// Those up to and with this one, or none.
std::vector<std::string> lines_up_to(const SourceLine& line) {
  std::vector<std::string> lines;
  std::ifstream source(line.file);
  for (std::string text; std::ssize(lines) < line.line && std::getline(source, text);)
    lines.push_back(text);
  return std::ssize(lines) == line.line ? lines : std::vector<std::string>();
}

}  // namespace

std::string source_text_of(const SourceLine& line) {
  const std::vector<std::string> lines = lines_up_to(line);
  return lines.empty() ? "" : lines.back();
}

std::string fingerprint_of(const SourceLine& line) {
  std::vector<std::string> lines = lines_up_to(line);
  if (lines.empty()) return {};
  for (std::string& text : lines) std::erase_if(text, [](unsigned char c) { return c <= ' '; });
  const std::string& own = lines.back();
  return fmt::format(
      "{:06x}", XXH3_64bits_withSeed(own.data(), own.size(), std::ranges::count(lines, own)) >> 40);
}

}  // namespace driftlock::report
