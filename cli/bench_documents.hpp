#pragma once

// What the bench commands tell people.

#include <driftlock/bench/tracker/history.hpp>
#include <driftlock/bench/tracker/verdicts.hpp>
#include <driftlock/cli/document.hpp>

namespace driftlock::cli {

void describe(const bench::Result& result, Document& document);
void describe(const bench::Verdicts& verdicts, Document& document);
void describe(const bench::Track& track, Document& document);

/// "1,024 to 2,048 (+100 %)".
std::string change_text(const bench::FigureChange& change);
/// "+10.2 % (+7.9 % to +12.6 %)".
std::string change_text(const bench::Ratio& ratio);

}  // namespace driftlock::cli
