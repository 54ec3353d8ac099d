#pragma once

#include <iosfwd>
#include <string>

namespace driftlock::checker {

/// Clang's alignment sanitizer skips copies of whole structs, such as float4, though a device
/// faults on them. Its IR still has their alignment, so this puts a check before each one.
std::string with_aligned_copies(std::istream& llvm_ir);

}  // namespace driftlock::checker
