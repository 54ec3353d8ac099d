#pragma once

#include <driftlock/core/errors.hpp>
#include <driftlock/core/text.hpp>
#include <driftlock/io/line_reader.hpp>

#include <nlohmann/json.hpp>

#include <set>

namespace driftlock::io {

/// A file that holds one JSON object, in which comments are allowed. Throws InputError.
inline nlohmann::json read_json_object(const std::filesystem::path& path,
                                       std::size_t max_bytes = LineReader::kMaxLineBytes) {
  using Event = nlohmann::json::parse_event_t;
  std::vector<std::set<std::string>> keys;  // Of each open object. The library would keep the last.
  const auto check = [&](int depth, Event event, nlohmann::json& parsed) {
    if (depth > 16) throw InputError(path.string() + ": it is nested too deeply");
    if (event == Event::object_start) keys.emplace_back();
    if (event == Event::object_end) keys.pop_back();
    if (event == Event::key && !keys.back().insert(parsed.get<std::string>()).second) {
      throw InputError(path.string() + ": the key " + quoted_excerpt(parsed.get<std::string>()) +
                       " is given twice");
    }
    return true;
  };
  try {
    nlohmann::json json =
        nlohmann::json::parse(read_small_text(path, max_bytes), check, true, true);
    if (!json.is_object()) throw InputError(path.string() + ": expected one JSON object");
    return json;
  } catch (const nlohmann::json::exception& error) {
    const std::string message = error.what();  // After the library's own code in brackets.
    throw InputError(path.string() + ": " + message.substr(message.find("] ") + 2));
  }
}

}  // namespace driftlock::io
