#pragma once

#include <driftlock/core/errors.hpp>
#include <driftlock/io/line_reader.hpp>

#include <nlohmann/json.hpp>

namespace driftlock::io {

/// A file that holds one JSON object, in which comments are allowed. Throws InputError.
inline nlohmann::json read_json_object(const std::filesystem::path& path) {
  const auto limit_depth = [&path](int depth, nlohmann::json::parse_event_t, nlohmann::json&) {
    if (depth > 16) throw InputError(path.string() + ": it is nested too deeply");
    return true;
  };
  try {
    nlohmann::json json = nlohmann::json::parse(read_small_text(path), limit_depth, true, true);
    if (!json.is_object()) throw InputError(path.string() + ": expected one JSON object");
    return json;
  } catch (const nlohmann::json::exception& error) {
    const std::string message = error.what();  // After the library's own code in brackets.
    throw InputError(path.string() + ": " + message.substr(message.find("] ") + 2));
  }
}

}  // namespace driftlock::io
