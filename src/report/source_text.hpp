#pragma once

#include <driftlock/base/hazard.hpp>

namespace driftlock::report {

/// The line as its file has it now. It is empty if that cannot be read.
std::string source_text_of(const SourceLine& line);

/// Six hexadecimal digits that follow from the line's text without its spaces, and from how many
/// lines above it have the same. They stay when the line moves. Empty if it cannot be read.
std::string fingerprint_of(const SourceLine& line);

}  // namespace driftlock::report
