#pragma once

#include "src/base/text.hpp"

namespace driftlock::audit {

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// What follows `start`, up to any of the characters of `ends`. Empty if there is no `start`.
inline std::string_view after(std::string_view text, std::string_view start,
                              std::string_view ends = "") {
  const std::size_t at = text.find(start);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + start.size());
  return text.substr(0, text.find_first_of(ends));
}

inline std::string_view first_word(std::string_view line) {
  return line.substr(0, line.find_first_of(" \t"));
}

}  // namespace driftlock::audit
