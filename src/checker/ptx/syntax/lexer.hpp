#pragma once

#include "src/checker/ptx/syntax/syntax.hpp"

namespace driftlock::ptx {

/// Cuts PTX into words, strings and single marks. A word keeps its dots, so `ld.global.u32` is one.
/// Whatever it cannot give throws InputError with the line.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) { advance(); }

  /// Empty at the end of the text.
  [[nodiscard]] std::string_view peek() const { return token_; }
  [[nodiscard]] U32 line() const { return line_; }
  [[nodiscard]] bool is_at_number() const;

  std::string_view take();
  bool take_if(std::string_view token);
  void expect(std::string_view token);
  std::string_view name();
  std::string_view string();
  /// A whole number from 0 to `most`.
  U64 count(U64 most);
  /// An integer or floating-point literal, which may have a sign.
  Operand literal();
  void skip_past(std::string_view token);

  [[noreturn]] void fail(const std::string& cause) const;
  [[noreturn]] void fail_expecting(std::string_view wanted) const;

 private:
  void advance();
  void skip_blanks();

  std::string_view text_, token_;
  std::size_t next_ = 0;
  U32 line_ = 1;
};

}  // namespace driftlock::ptx
