#pragma once

// A context's QA and event display.

#include <driftlock/reco/configuration.hpp>
#include <driftlock/reco/results.hpp>

namespace driftlock::reco {

bool is_scored(std::uint64_t number, const QaSettings& settings);
/// Throws InputError if the frame has no truth.
std::shared_ptr<const Qa> score(std::uint64_t number, const Frame& frame,
                                const QaSettings& settings);

void write_display(std::uint64_t number, const Frame& frame, const DisplaySettings& settings);

/// FOLDER/frame-NUMBER.EXTENSION. It makes the folder.
std::filesystem::path frame_path(const std::filesystem::path& folder, std::uint64_t number,
                                 const char* extension);

}  // namespace driftlock::reco
