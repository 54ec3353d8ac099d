#pragma once

// Every JSON file is read through these, so that all have the same limits. Comments are allowed.

#include <driftlock/base/errors.hpp>
#include "src/base/files/line_reader.hpp"
#include "src/base/text.hpp"

#include <nlohmann/json.hpp>

namespace driftlock::io {

inline constexpr std::size_t kMaxJsonBytes = std::size_t{256} << 20;
inline constexpr std::size_t kMaxJsonDepth = 64;
inline constexpr std::size_t kMaxJsonValues = 8000000;

enum class RepeatedKey { kRefuse, kKeepFirst };

/// Throws InputError, which names no file.
nlohmann::ordered_json parse_json(std::string_view text,
                                  RepeatedKey repeated = RepeatedKey::kRefuse);

/// Throws InputError, naming the file.
nlohmann::ordered_json read_json(const std::filesystem::path& path);

/// The same for a file that must hold one object.
nlohmann::json read_json_object(const std::filesystem::path& path);

}  // namespace driftlock::io
