#include "src/checker/program/tokens.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <string>

namespace driftlock::checker {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool continues_word(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || c == '$' || byte >= 0x80;
}

std::size_t literal_length(std::string_view text) {
  std::size_t i = 1;
  while (i < text.size() && text[i] != text[0] && text[i] != '\n') i += text[i] == '\\' ? 2 : 1;
  return std::min(i + 1, text.size());
}

std::size_t raw_literal_length(std::string_view text, std::size_t quote) {
  const std::string closing =
      ")" + std::string(text.substr(quote + 1, text.find('(', quote) - quote - 1)) + '"';
  const std::size_t end = text.find(closing, quote);
  return end == std::string_view::npos ? text.size() : end + closing.size();
}

std::size_t token_length(std::string_view text) {
  if (text[0] == '"' || text[0] == '\'') return literal_length(text);
  if (text.starts_with("::") || text.starts_with("->")) return 2;
  if (!continues_word(text[0])) return 1;
  const bool is_number = is_digit(text[0]);
  std::size_t i = 1;
  while (i < text.size() &&
         (continues_word(text[i]) || (is_number && (text[i] == '.' || text[i] == '\''))))
    ++i;
  const std::string_view word = text.substr(0, i);
  const bool is_raw = word == "R" || word == "LR" || word == "uR" || word == "UR" || word == "u8R";
  return is_raw && text.substr(i).starts_with('"') ? raw_literal_length(text, i) : i;
}

}  // namespace

bool Token::is_word() const {
  return !text.empty() && continues_word(text[0]) && !is_digit(text[0]);
}

std::vector<Token> tokens_of(std::string_view source) {
  std::vector<Token> tokens;
  Token place{{}, "\"\"", 1};
  while (!source.empty()) {
    std::size_t length = 1;
    if (source[0] == '#') {
      const std::string_view line = source.substr(0, source.find('\n'));
      length = line.size();
      if (line.size() > 2 && is_digit(line[2]) && line.find('"') != std::string_view::npos) {
        std::from_chars(&line[2], line.data() + line.size(), place.line);
        --place.line;  // It numbers the next line.
        place.file = line.substr(line.find('"'), line.rfind('"') + 1 - line.find('"'));
      }
    } else if (std::isspace(static_cast<unsigned char>(source[0])) == 0) {
      length = token_length(source);
      tokens.push_back({source.substr(0, length), place.file, place.line});
    }
    place.line += static_cast<int>(std::count(source.begin(), source.begin() + length, '\n'));
    source.remove_prefix(length);
  }
  return tokens;
}

}  // namespace driftlock::checker
