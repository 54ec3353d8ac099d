#pragma once

// Self-contained HTML pages. Their markup, styles and scripts are the files of pages/.

#include <string>
#include <string_view>

namespace driftlock::display {

enum class Page { kQa, kDisplay, kVerify, kHistory };

/// The page that shows `json`, which is valid JSON text. Its strings never become markup.
std::string page_of(Page page, std::string_view json);

}  // namespace driftlock::display
