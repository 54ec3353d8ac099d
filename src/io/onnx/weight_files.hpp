#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace driftlock::io {

/// Of a model with all its weights.
inline constexpr std::uint64_t kMaxModelBytes = std::uint64_t{256} << 20;

/// The bytes of the model at `path`, into which the tensors that it keeps in other files have been
/// moved. Throws InputError, before any is read, if one lies outside the model's folder or they are
/// too large.
std::string with_weights(std::string onnx, const std::filesystem::path& path);

}  // namespace driftlock::io
