#pragma once

#include <driftlock/report/result.hpp>
#include "src/display/html.hpp"

namespace driftlock::display {

/// The page that shows a call's result, with the source lines around each hazard.
std::string page_of(Page page, const report::Result& result);

}  // namespace driftlock::display
