#pragma once

// Hazards as JSON, for passing them between processes of one build. This is no stored format. It is
// all inline, so that the modules that link `base` get nothing of the JSON library.

#include <driftlock/base/hazard.hpp>
#include "src/base/text.hpp"

#include <nlohmann/json.hpp>

namespace driftlock {

/// A JSON string must be UTF-8, and a file's name need not be. Such text becomes a list of bytes.
inline nlohmann::json json_of_bytes(const std::string& text) {
  if (is_utf8(text)) return text;
  return std::vector<std::uint8_t>(text.begin(), text.end());
}

inline std::string bytes_of_json(const nlohmann::json& json) {
  if (json.is_string()) return json.get<std::string>();
  const auto bytes = json.get<std::vector<std::uint8_t>>();
  return {bytes.begin(), bytes.end()};
}

inline void to_json(nlohmann::json& json, const SourceLine& line) {
  json["file"] = json_of_bytes(line.file);
  json["line"] = line.line;
  json["function"] = json_of_bytes(line.function);
}

inline void from_json(const nlohmann::json& json, SourceLine& line) {
  line.file = bytes_of_json(json.at("file"));
  json.at("line").get_to(line.line);
  line.function = bytes_of_json(json.at("function"));
}

inline void to_json(nlohmann::json& json, const HazardSide& side) {
  json["action"] = json_of_bytes(side.action);
  json["agent"] = json_of_bytes(side.agent);
  json["stack"] = side.stack;
}

inline void from_json(const nlohmann::json& json, HazardSide& side) {
  side.action = bytes_of_json(json.at("action"));
  side.agent = bytes_of_json(json.at("agent"));
  json.at("stack").get_to(side.stack);
}

inline void to_json(nlohmann::json& json, const Hazard& hazard) {
  json["kind"] = hazard.kind;
  json["message"] = json_of_bytes(hazard.message);
  json["sides"] = hazard.sides;
  json["buffer"] = json_of_bytes(hazard.buffer);
  json["memory"] = json_of_bytes(hazard.memory);
  if (hazard.offset) json["offset"] = *hazard.offset;
  json["count"] = hazard.count;
  json["reach"] = hazard.reach;
  json["severity"] = hazard.severity;
}

inline void from_json(const nlohmann::json& json, Hazard& hazard) {
  json.at("kind").get_to(hazard.kind);
  hazard.message = bytes_of_json(json.at("message"));
  json.at("sides").get_to(hazard.sides);
  hazard.buffer = bytes_of_json(json.at("buffer"));
  hazard.memory = bytes_of_json(json.at("memory"));
  if (json.contains("offset")) hazard.offset = json.at("offset").get<std::int64_t>();
  json.at("count").get_to(hazard.count);
  json.at("reach").get_to(hazard.reach);
  json.at("severity").get_to(hazard.severity);
}

}  // namespace driftlock
