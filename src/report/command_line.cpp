#include "src/report/command_line.hpp"

#include "src/base/text.hpp"

#include <fmt/core.h>

namespace driftlock::report {
namespace {

std::string shell_word(const std::string& argument) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@";
  if (!argument.empty() && argument.find_first_not_of(kPlain) == std::string::npos) return argument;
  std::string word = "'";
  const bool is_text = is_utf8(argument);  // Reports can hold nothing else.
  for (const char c : argument) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= 0x80 && !is_text) {
      word += fmt::format(R"sh('"$(printf '\{:o}')"')sh", byte);
    } else {
      word += c == '\'' ? std::string("'\\''") : std::string(1, c);
    }
  }
  return word + "'";
}

}  // namespace

CommandLine& CommandLine::add_words(const std::vector<std::string>& words) {
  for (const std::string& word : words) text_ += (text_.empty() ? "" : " ") + shell_word(word);
  return *this;
}

CommandLine& CommandLine::add_file(const std::string& path) {
  return path.empty() ? *this : add_words({path.starts_with('-') ? "./" + path : path});
}

CommandLine& CommandLine::add(const std::string& option, const std::string& value) {
  return value.empty() ? *this : add_words({option, value});
}

CommandLine& CommandLine::add_each(const std::string& option,
                                   const std::vector<std::string>& values) {
  for (const std::string& value : values) add(option, value);
  return *this;
}

}  // namespace driftlock::report
