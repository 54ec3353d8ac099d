#pragma once

#include <nlohmann/json.hpp>

namespace driftlock {

/// Objects keep their members in the order in which they were added.
using Json = nlohmann::ordered_json;

/// Bytes that are not UTF-8 are replaced. A negative `indent` gives one line.
inline std::string json_text(const Json& json, int indent = 2) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace driftlock
