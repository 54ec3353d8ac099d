#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace driftlock::checker {

// Each gives a feature that the emulator lacks, with where the program uses it.

/// From the headers that a preprocessor has entered: a vendor's own may be installed.
std::optional<std::string> unsupported_in_headers(std::string_view preprocessed);
/// From the errors of g++ or clang, in the C locale.
std::optional<std::string> unsupported_in_errors(std::string_view errors);

}  // namespace driftlock::checker
