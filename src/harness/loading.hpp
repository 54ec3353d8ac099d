#pragma once

// Back ends by the names that users type, and frames whose raw data is decoded when it is needed.

#include <driftlock/harness/modules.hpp>
#include <driftlock/io/frame_file.hpp>

namespace driftlock::harness {

inline constexpr const char* kReference = "cpu";

/// The standard back ends, whether or not they were built, and any others that are installed.
std::vector<std::string> known_backends();

/// Throws InputError if `name` is neither a known back end nor a path.
void require_known_backend(const std::string& name);
Module load_backend(const std::string& name);

/// `listed` are the back end's `own_substages`. The reference has all, but lists none, since it has
/// the whole stages too.
bool has_substage(const std::string& name, const std::vector<Stage>& listed, Stage substage);

/// Replaces the raw pages that a frame from `path` may have by digits, which the back end, or else
/// the reference, unpacks as they are asked for.
void unpack_when_needed(Frame& frame, const std::string& path,
                        std::shared_ptr<Backend> backend = nullptr);

/// Lets the reference decode a frame's pages and compressed clusters as they are asked for.
void decode_when_needed(Frame& frame, const std::string& path);
Frame open_decoded(const std::string& path, const io::FrameParts& parts = {});

/// Runs `action`, and names the back end in any BackendUnavailable that it throws.
template <class Action>
decltype(auto) on_backend(const std::string& name, Action&& action) {
  try {
    return action();
  } catch (const BackendUnavailable& error) {
    throw BackendUnavailable("back end " + name + " cannot run here: " + error.what());
  }
}

}  // namespace driftlock::harness
