#include "src/checker/ptx/syntax/lexer.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace driftlock::ptx {
namespace {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

constexpr bool is_in_word(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
         c == '%' || c == '.';
}

std::optional<U64> in_base(std::string_view digits, int base) {
  U64 value = 0;
  const auto result = std::from_chars(digits.begin(), digits.end(), value, base);
  return result.ec == std::errc() && result.ptr == digits.end() ? std::optional(value)
                                                                : std::nullopt;
}

std::optional<Operand> literal_of(std::string_view word) {
  const auto as = [](Operand::Kind kind, std::optional<U64> bits) {
    return bits ? std::optional(Operand{.kind = kind, .number = *bits}) : std::nullopt;
  };
  const char form = word.size() > 2 && word[0] == '0' ? static_cast<char>(word[1] | 0x20) : '\0';
  if (form == 'f' && word.size() == 10) return as(Operand::kSingle, in_base(word.substr(2), 16));
  if (form == 'd' && word.size() == 18) return as(Operand::kDouble, in_base(word.substr(2), 16));
  if (word.ends_with('U')) word.remove_suffix(1);
  if (form == 'x') return as(Operand::kInteger, in_base(word.substr(2), 16));
  if (form == 'b') return as(Operand::kInteger, in_base(word.substr(2), 2));
  if (word.find_first_of(".eE") == word.npos)
    return as(Operand::kInteger, in_base(word, word[0] == '0' ? 8 : 10));
  const std::optional<double> value = parse_number<double>(word);
  return value ? as(Operand::kDouble, std::bit_cast<U64>(*value)) : std::nullopt;
}

}  // namespace

void Lexer::skip_blanks() {
  while (next_ < text_.size()) {
    const std::string_view rest = text_.substr(next_);
    if (rest[0] == ' ' || rest[0] == '\t' || rest[0] == '\r' || rest[0] == '\n') {
      line_ += rest[0] == '\n' ? 1 : 0;
      ++next_;
    } else if (rest.starts_with("//")) {
      next_ += std::min(rest.find('\n'), rest.size());
    } else if (rest.starts_with("/*")) {
      const std::size_t end = rest.find("*/", 2);
      if (end == rest.npos) fail("the text ends within a comment");
      line_ += std::ranges::count(rest.substr(0, end), '\n');
      next_ += end + 2;
    } else {
      return;
    }
  }
}

void Lexer::advance() {
  skip_blanks();
  const std::string_view rest = text_.substr(next_);
  std::size_t size = 0;
  const auto is_exponent_sign = [&] {
    return size > 1 && is_digit(rest[0]) && (rest[size] == '-' || rest[size] == '+') &&
           (rest[size - 1] | 0x20) == 'e' && rest.substr(0, size).find('.') != rest.npos;
  };
  while (size < rest.size()) {
    if (is_in_word(rest[size]) || is_exponent_sign()) {
      ++size;
    } else if (size > 0 && rest.substr(size).starts_with("::")) {
      size += 2;
    } else {
      break;
    }
  }
  if (rest.starts_with('"')) {
    size = rest.find_first_of("\"\n", 1);
    if (size == rest.npos || rest[size] != '"') fail("a string does not end");
    ++size;
  }
  token_ = rest.substr(0, std::max<std::size_t>(size, 1));
  next_ += token_.size();
}

bool Lexer::is_at_number() const {
  return !token_.empty() && (is_digit(token_[0]) || token_ == "-");
}

std::string_view Lexer::take() {
  if (token_.empty()) fail("the text is cut short");
  const std::string_view token = token_;
  advance();
  return token;
}

bool Lexer::take_if(std::string_view token) {
  if (token_ != token) return false;
  advance();
  return true;
}

void Lexer::expect(std::string_view token) {
  if (!take_if(token)) fail_expecting(quoted_excerpt(token));
}

std::string_view Lexer::name() {
  if (token_.empty() || !is_in_word(token_[0]) || is_digit(token_[0]) || token_[0] == '.')
    fail_expecting("a name");
  return take();
}

std::string_view Lexer::string() {
  if (!token_.starts_with('"')) fail_expecting("a string");
  const std::string_view token = take();
  return token.substr(1, token.size() - 2);
}

Operand Lexer::literal() {
  const bool is_negative = take_if("-");
  std::optional<Operand> operand;
  if (!token_.empty() && is_digit(token_[0])) operand = literal_of(token_);
  if (!operand) fail_expecting("a number");
  advance();
  if (is_negative && operand->kind == Operand::kInteger) operand->number = 0 - operand->number;
  if (is_negative && operand->kind == Operand::kSingle) operand->number ^= U64{1} << 31;
  if (is_negative && operand->kind == Operand::kDouble) operand->number ^= U64{1} << 63;
  return *operand;
}

U64 Lexer::count(U64 most) {
  const Operand operand = literal();
  if (operand.kind != Operand::kInteger || operand.number > most)
    fail(fmt::format("a whole number from 0 to {} is needed here", most));
  return operand.number;
}

void Lexer::skip_past(std::string_view token) {
  while (take() != token) {
  }
}

void Lexer::fail(const std::string& cause) const {
  throw InputError(fmt::format("line {} of the PTX: {}", line_, cause));
}

void Lexer::fail_expecting(std::string_view wanted) const {
  if (token_.empty()) fail(fmt::format("the text is cut short where {} should follow", wanted));
  fail(fmt::format("expected {}, and found {}", wanted, quoted_excerpt(token_)));
}

}  // namespace driftlock::ptx
