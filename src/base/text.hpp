#pragma once

// No result here depends on the locale. Users' modules include this header, so it may include only
// the standard library.

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace driftlock {

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);

inline constexpr std::string_view kReplacementCharacter = "\uFFFD";

/// The text with kReplacementCharacter in place of each character that is not UTF-8.
std::string valid_utf8(std::string_view text);
bool is_utf8(std::string_view text);

/// The trimmed pieces between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The number that is the whole of `text`, if it is one and fits the type.
template <class T>
std::optional<T> parse_number(std::string_view text) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  T value{};
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (status != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// The candidate that `word` is probably a misspelling of.
std::optional<std::string> closest_spelling(std::string_view word,
                                            const std::vector<std::string>& candidates);

/// 1234567 as "1,234,567".
std::string grouped(std::uint64_t count);

/// Users' text for a message: in quotes, cut short if long, with control characters escaped.
std::string quoted_excerpt(std::string_view text);

/// A function's or variable's name without its scopes, template arguments and parameters.
std::string plain_name(const std::string& symbol);
/// The same, but an instance of a template keeps its arguments, or a hash of them if they are long.
std::string instance_name(const std::string& symbol);

}  // namespace driftlock
