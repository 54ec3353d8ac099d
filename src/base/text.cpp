#include "src/base/text.hpp"

#include <fmt/format.h>
#include <xxhash.h>
#include <boost/algorithm/string/trim.hpp>
#include <boost/core/demangle.hpp>
#include <boost/locale/utf.hpp>

#include <algorithm>
#include <locale>
#include <numeric>
#include <utility>

namespace driftlock {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> cost(b.size() + 1);
  std::iota(cost.begin(), cost.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = cost[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replace = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(cost[j], std::min({replace, cost[j] + 1, cost[j - 1] + 1}));
    }
  }
  return cost.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  return boost::algorithm::trim_copy_if(
      text, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
}

std::string to_lower(std::string_view text) {
  // Boost's to_lower would look this up for each letter, and the CSV readers call it for each cell.
  static const auto& ascii = std::use_facet<std::ctype<char>>(std::locale::classic());
  std::string lower(text);
  ascii.tolower(lower.data(), lower.data() + lower.size());
  return lower;
}

// Boost's utf_to_utf would also drop the byte that ends a broken character, which may be a quote.
std::string valid_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  using Utf8 = utf::utf_traits<char>;
  std::string valid;
  valid.reserve(text.size());
  const char* const end = text.data() + text.size();
  for (const char* next = text.data(); next != end;) {
    const char* const first = next;
    const utf::code_point decoded = Utf8::decode(next, end);
    if (decoded != utf::illegal && decoded != utf::incomplete) {
      valid.append(first, next);
      continue;
    }
    valid += kReplacementCharacter;
    if (next - first > 1 && Utf8::is_lead(next[-1])) --next;
  }
  return valid;
}

bool is_utf8(std::string_view text) { return valid_utf8(text) == text; }

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (true) {
    const std::size_t end = text.find(separator);
    pieces.push_back(trim(text.substr(0, end)));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

std::optional<std::string> closest_spelling(std::string_view word,
                                            const std::vector<std::string>& candidates) {
  std::optional<std::string> closest;
  std::size_t least = 4;
  for (const std::string& candidate : candidates) {
    const std::size_t distance = edit_distance(to_lower(word), to_lower(candidate));
    if (distance < least) {
      least = distance;
      closest = candidate;
    }
  }
  return closest;
}

std::string quoted_excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  std::string result = "'";
  for (const char c : text.substr(0, kLongest)) {
    const auto byte = static_cast<unsigned char>(c);
    result += byte < 0x20 || byte == 0x7F ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return result + (text.size() > kLongest ? "...'" : "'");
}

std::string grouped(std::uint64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string plain_name(const std::string& symbol) {
  // With separate compilation, nvcc puts its file's name before that of a static function.
  if (const std::size_t start = symbol.find("__Z");
      symbol.starts_with("__nv_static_") && start != std::string::npos)
    return plain_name(symbol.substr(start + 1));
  const std::string full =
      symbol.starts_with("_Z") ? boost::core::demangle(symbol.c_str()) : symbol;
  if (full.find("operator") != std::string::npos && full.back() == ')') return "operator";
  std::string name;
  int depth = 0;
  for (const char c : full) {
    if (c == '(' || c == '<' || c == '[' || c == '{') ++depth;
    if (depth == 0) name += c;
    if (c == ')' || c == '>' || c == ']' || c == '}') --depth;
  }
  if (name.ends_with(" const")) name.resize(name.size() - 6);
  name.resize(name.find_last_not_of(' ') + 1);
  return name.substr(name.find_last_of(": ") + 1);
}

std::string instance_name(const std::string& symbol) {
  constexpr std::size_t kLongestArguments = 40;
  std::string name = plain_name(symbol);
  const std::string full = boost::core::demangle(symbol.c_str());
  const std::size_t start = full.find(name + '<');
  // The arguments of CUB's kernels are its own business, and change with its version.
  if (start == std::string::npos || full.find("cub::") < start) return name;
  std::string arguments;
  int depth = 0;
  for (const char c : full.substr(start + name.size())) {
    depth += c == '<' ? 1 : c == '>' ? -1 : 0;
    if (c != ' ') arguments += c;
    if (depth == 0) break;
  }
  if (arguments.size() <= kLongestArguments) return name + arguments;
  return fmt::format("{}<{:08x}>", name, XXH32(arguments.data(), arguments.size(), 0));
}

}  // namespace driftlock
