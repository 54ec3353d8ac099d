#include "src/verify/program/placeholders.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/text.hpp"
#include "src/checker/program/tools.hpp"

#include <algorithm>
#include <array>
#include <functional>

namespace driftlock::verify {
namespace {

bool has_only(std::string_view text, std::string_view signs) {
  return std::ranges::all_of(text, [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           signs.find(c) != signs.npos;
  });
}

/// A known name with a wrong suffix counts, and so does the reverse, so that both can be refused.
std::optional<Placeholder> placeholder_of(std::string_view inside) {
  if (!has_only(inside, "_-.")) return std::nullopt;
  const std::size_t dot = std::min(inside.find('.'), inside.size());
  Placeholder found{to_lower(inside.substr(0, dot)),
                    to_lower(inside.substr(std::min(dot + 1, inside.size())))};
  std::ranges::replace(found.name, '-', '_');
  const bool has_our_name =
      std::ranges::count(std::array{"input", "output", "settings"}, found.name) > 0;
  const bool has_our_suffix = std::ranges::count(std::array{"h5", "csv", "dump"}, found.suffix) > 0;
  return has_our_name || has_our_suffix ? std::optional(found) : std::nullopt;
}

std::string with_each_replaced(const std::string& command,
                               const std::function<std::string(const Placeholder&)>& replacement) {
  std::string text;
  for (std::size_t at = 0; at < command.size(); ++at) {
    const bool may_begin = command[at] == '{' && (at == 0 || command[at - 1] != '$');
    const std::size_t end = may_begin ? command.find('}', at) : command.npos;
    const auto found = end == command.npos
                           ? std::nullopt
                           : placeholder_of(std::string_view(command).substr(at + 1, end - at - 1));
    text += found ? replacement(*found) : std::string(1, command[at]);
    if (found) at = end;
  }
  return text;
}

}  // namespace

std::filesystem::path Placeholder::path_in(const std::filesystem::path& folder) const {
  return suffix == "dump" ? folder / name / "event.0.dump" : folder / (name + '.' + suffix);
}

std::vector<Placeholder> placeholders_in(const std::string& command) {
  std::vector<Placeholder> all;
  with_each_replaced(command, [&](const Placeholder& each) {
    if (std::ranges::count(all, each) == 0) all.push_back(each);
    return "";
  });
  return all;
}

bool is_plain_path(const std::filesystem::path& path) { return has_only(path.string(), "_-./+"); }

std::string with_paths(const std::string& command, const std::filesystem::path& folder) {
  DRIFTLOCK_CHECK(is_plain_path(folder));
  return with_each_replaced(command,
                            [&](const Placeholder& each) { return each.path_in(folder).string(); });
}

std::vector<std::filesystem::path> files_named_in(const std::string& command) {
  std::vector<std::string> words{""};
  char quote = 0;
  for (const char c : command) {
    if (c == quote || (quote == 0 && (c == '\'' || c == '"'))) {
      quote = c == quote ? '\0' : c;
    } else if (quote == 0 && std::string_view(" \t\n;&|<>()=").find(c) != std::string_view::npos) {
      words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  std::vector<std::filesystem::path> files;
  for (const std::string& word : words) {
    std::error_code ignored;
    const std::string file =
        word.empty() || std::filesystem::exists(word, ignored) ? word : checker::find_on_path(word);
    if (std::filesystem::is_regular_file(file, ignored)) files.emplace_back(file);
  }
  return files;
}

}  // namespace driftlock::verify
