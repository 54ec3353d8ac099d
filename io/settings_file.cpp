#include <driftlock/io/settings_file.hpp>

#include <driftlock/core/settings_text.hpp>
#include <driftlock/core/text.hpp>
#include <driftlock/io/json_file.hpp>

#include <fmt/core.h>

namespace driftlock::io {
namespace {

void apply_json(Settings& settings, const std::filesystem::path& path) {
  const auto text_of = [](const nlohmann::json& value) {
    if (value.is_string()) return value.get<std::string>();
    const std::string text = value.dump();  // To JSON, 5.0 is the same number as 5.
    return text.ends_with(".0") ? text.substr(0, text.size() - 2) : text;
  };
  const nlohmann::json groups = read_json_object(path);
  in_context(path.string(), [&] {
    for (const auto& [name, group] : groups.items()) {
      if (!group.is_object()) {
        assign(settings, name, text_of(group));
        continue;
      }
      for (const auto& [key, value] : group.items())
        assign(settings, fmt::format("{}.{}", name, key), text_of(value));
    }
  });
}

void apply_ini_line(Settings& settings, std::string_view line, std::string& prefix) {
  line = trim(line.substr(0, line.find_first_of("#;")));
  if (line.empty()) return;
  if (line.front() == '[' && line.back() == ']') {
    prefix = std::string(trim(line.substr(1, line.size() - 2))) + ".";
    return;
  }
  const std::size_t equals = line.find('=');
  if (equals == std::string_view::npos) {
    throw InputError(quoted_excerpt(line) + " is neither [group] nor key=value");
  }
  std::string_view value = trim(line.substr(equals + 1));
  if (value.size() >= 2 && value.front() == '"' && value.back() == '"') {
    value = value.substr(1, value.size() - 2);
  }
  assign(settings, prefix + std::string(trim(line.substr(0, equals))), value);
}

void apply_ini(Settings& settings, const std::filesystem::path& path) {
  LineReader lines(path);
  std::string prefix;
  while (const auto line = lines.next()) {
    in_context(lines.place(), [&] {
      // A semicolon starts a comment here, so a second assignment behind one would be lost.
      const std::size_t semicolon = line->substr(0, line->find('#')).find(';');
      if (semicolon != std::string_view::npos && !trim(line->substr(0, semicolon)).empty() &&
          line->find('=', semicolon) != std::string_view::npos) {
        throw InputError("put each setting on a line of its own; a semicolon starts a comment");
      }
      apply_ini_line(settings, *line, prefix);
    });
  }
}

}  // namespace

void apply_settings_file(Settings& settings, const std::filesystem::path& path) {
  Settings changed = settings;
  if (to_lower(path.extension().string()) == ".json") {
    apply_json(changed, path);
  } else {
    apply_ini(changed, path);
  }
  settings = changed;
}

}  // namespace driftlock::io
