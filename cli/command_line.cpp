#include <driftlock/cli/command_line.hpp>

namespace driftlock::cli {
namespace {

std::string shell_word(const std::string& argument) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@";
  if (!argument.empty() && argument.find_first_not_of(kPlain) == std::string::npos) return argument;
  std::string word = "'";
  for (const char c : argument) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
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

}  // namespace driftlock::cli
