#include "src/io/settings_file.hpp"

#include "src/base/files/json_file.hpp"
#include "src/base/text.hpp"
#include "src/io/csv/csv_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace driftlock::io {
namespace {

/// A number may have a decimal comma, unless that could also group thousands.
std::string with_decimal_point(std::string_view value) {
  std::string text(value);
  const std::size_t comma = text.find(',');
  if (comma == std::string::npos) return text;
  text[comma] = '.';
  if (!parse_number<double>(text)) return std::string(value);
  if (!may_group_thousands(value)) return text;
  throw InputError(
      fmt::format("in {} the comma may group thousands or start decimals; write it without a comma",
                  quoted_excerpt(value)));
}

void read_json(const std::filesystem::path& path, const Assign& assign) {
  const auto text_of = [](const nlohmann::json& value) {
    if (value.is_string()) return with_decimal_point(value.get<std::string>());
    const std::string text = value.dump();  // To JSON, 5.0 is the same number as 5.
    return text.ends_with(".0") ? text.substr(0, text.size() - 2) : text;
  };
  const nlohmann::json groups = read_json_object(path);
  in_context(path.string(), [&] {
    for (const auto& [name, group] : groups.items()) {
      if (!group.is_object()) {
        assign(name, text_of(group));
        continue;
      }
      for (const auto& [key, value] : group.items())
        assign(fmt::format("{}.{}", name, key), text_of(value));
    }
  });
}

std::string_view without_quotes(std::string_view text) {
  text = trim(text);
  const bool quoted = text.size() >= 2 && (text.front() == '"' || text.front() == '\'') &&
                      text.back() == text.front();
  return quoted ? trim(text.substr(1, text.size() - 2)) : text;
}

/// Whether the text's first word is a setting's key, with or without its group.
bool starts_with_setting(std::string_view text) {
  text = trim(text);
  const std::string word =
      "." + to_lower(without_quotes(text.substr(0, text.find_first_of(" \t:["))));
  const std::vector<SettingDescription> all = describe({});
  return std::any_of(all.begin(), all.end(), [&](const SettingDescription& setting) {
    return ("." + to_lower(setting.key)).ends_with(word);
  });
}

std::string_view without_comment(std::string_view line) {
  line = line.substr(0, line.find('#'));
  const std::size_t semicolon = line.find(';');
  // A second assignment behind the semicolon would be lost.
  if (semicolon != std::string_view::npos && !trim(line.substr(0, semicolon)).empty() &&
      (line.find('=', semicolon) != std::string_view::npos ||
       (line.find_first_of(":\t", semicolon) != std::string_view::npos &&
        starts_with_setting(line.substr(semicolon + 1))))) {
    throw InputError("put each setting on a line of its own; a semicolon starts a comment");
  }
  return trim(line.substr(0, semicolon));
}

bool is_group(std::string_view line) { return line.front() == '[' && line.back() == ']'; }

bool is_value(std::string_view text) {
  std::string lower = to_lower(without_quotes(text));
  std::ranges::replace(lower, ',', '.');
  return parse_number<double>(lower) || lower == "true" || lower == "false" ||
         lower.starts_with('[');
}

/// Outside a group, an assignment starts with `group.key`.
bool could_be_title(std::string_view line) {
  const std::string_view word = line.substr(0, line.find_first_of(" \t:"));
  const bool assigns =
      line.find('=') != std::string_view::npos ||
      (line.find_first_of(":\t") != std::string_view::npos && starts_with_setting(line)) ||
      (starts_with_setting(line) && is_value(trim(line.substr(word.size()))));
  return !is_group(line) && !assigns &&
         word.substr(0, word.size() - 1).find('.') == std::string_view::npos;
}

void read_ini_line(std::string_view line, std::string& prefix, const Assign& assign) {
  if (is_group(line)) {
    prefix = std::string(without_quotes(line.substr(1, line.size() - 2))) + ".";
    return;
  }
  std::size_t separator = line.find_first_of("=:");
  if (separator == std::string_view::npos) separator = line.find('\t');
  if (separator == std::string_view::npos) {
    throw InputError(quoted_excerpt(line) + " is neither [group] nor key=value");
  }
  assign(prefix + std::string(without_quotes(line.substr(0, separator))),
         with_decimal_point(without_quotes(line.substr(separator + 1))));
}

void read_ini(const std::filesystem::path& path, const Assign& assign) {
  LineReader lines(path, LineReader::kMaxLineBytes);
  std::string prefix;
  std::string title_fault;
  bool has_begun = false;
  while (const auto whole = lines.next()) {
    in_context(lines.place(), [&] {
      const std::string_view line = without_comment(*whole);
      if (line.empty()) return;
      has_begun = has_begun || !could_be_title(line);
      if (has_begun) return read_ini_line(line, prefix, assign);
      if (title_fault.empty()) {
        title_fault = fmt::format("{}: {} is neither [group] nor group.key=value", lines.place(),
                                  quoted_excerpt(line));
      }
    });
  }
  if (!has_begun && !title_fault.empty()) throw InputError(title_fault);
}

}  // namespace

void read_settings_file(const std::filesystem::path& path, const Assign& assign) {
  std::set<std::string> keys;
  const Assign assign_once = [&](std::string_view key, std::string_view value) {
    if (!keys.insert(to_lower(key)).second)
      throw InputError("the key " + quoted_excerpt(key) + " is given twice");
    assign(key, value);
  };
  if (is_named_json(path)) return read_json(path, assign_once);
  read_ini(path, assign_once);
}

bool is_named_json(const std::filesystem::path& path) {
  return to_lower(path.extension().string()) == ".json";
}

}  // namespace driftlock::io
