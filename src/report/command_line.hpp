#pragma once

#include <optional>
#include <string>
#include <vector>

namespace driftlock::report {

/// A command for the user to paste into a POSIX shell. Options that were not given are left out.
class CommandLine {
 public:
  CommandLine(const std::string& program, const std::string& command) {
    add_words({program, command});
  }

  CommandLine& add_words(const std::vector<std::string>& words);
  CommandLine& add_file(const std::string& path);
  CommandLine& add(const std::string& option, const std::string& value);
  template <class Number>
  CommandLine& add(const std::string& option, const std::optional<Number>& value) {
    return value ? add(option, std::to_string(*value)) : *this;
  }
  CommandLine& add_each(const std::string& option, const std::vector<std::string>& values);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace driftlock::report
