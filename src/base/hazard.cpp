#include <driftlock/base/hazard.hpp>

#include <algorithm>
#include <tuple>

namespace driftlock {

std::vector<SourceLine> lines_of(const Hazard& hazard) {
  std::vector<SourceLine> lines;
  for (const HazardSide& side : hazard.sides) {
    if (!side.stack.empty()) lines.push_back({side.stack[0].file, side.stack[0].line, {}});
  }
  std::sort(lines.begin(), lines.end(), [](const SourceLine& a, const SourceLine& b) {
    return std::tie(a.file, a.line) < std::tie(b.file, b.line);
  });
  lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
  return lines;
}

bool is_same_finding(const Hazard& a, const Hazard& b) {
  if (a.kind != b.kind) return false;
  const std::vector<SourceLine> lines = lines_of(a);
  return lines == lines_of(b) && (!lines.empty() || a.buffer == b.buffer);
}

void add_occurrences(Hazard& known, Hazard again) {
  if (again.severity > known.severity) return;
  const bool is_graver = again.severity < known.severity;
  const std::uint64_t count = (is_graver ? 0 : known.count) + again.count;
  if (is_graver || again.reach > known.reach) known = std::move(again);
  known.count = count;
}

}  // namespace driftlock
