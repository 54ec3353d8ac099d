#pragma once

#include <string_view>
#include <vector>

namespace driftlock::checker {

/// A word, a number, a literal or one punctuation character. `::` and `->` are one token.
struct Token {
  std::string_view text;  ///< Within the source.
  std::string_view file;  ///< As the last line marker spells it, quotes included.
  int line;

  [[nodiscard]] bool is_word() const;
  bool operator==(std::string_view other) const { return text == other; }
};

/// Splits a preprocessor's output, leaving out its line markers and pragmas.
std::vector<Token> tokens_of(std::string_view source);

}  // namespace driftlock::checker
