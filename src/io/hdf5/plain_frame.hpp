#pragma once

#include <driftlock/io/frame_file.hpp>

namespace driftlock::io {

/// Writes a timeframe file without compression, which is quicker for one that is read only once.
/// The other arguments are FrameWriter's.
void write_plain_frame(const Frame& frame, OutputFile& file, Networks networks,
                       const std::vector<std::string>& more_groups);

}  // namespace driftlock::io
