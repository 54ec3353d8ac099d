#include <driftlock/core/hazard.hpp>

#include <algorithm>
#include <iomanip>
#include <istream>
#include <ostream>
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
  const std::uint64_t count = known.count + again.count;
  if (again.reach > known.reach) known = std::move(again);
  known.count = count;
}

void write_hazard(std::ostream& out, const Hazard& hazard) {
  out << static_cast<int>(hazard.kind) << ' ' << std::quoted(hazard.message) << ' '
      << std::quoted(hazard.buffer) << ' ' << std::quoted(hazard.memory) << ' '
      << hazard.offset.has_value() << ' ' << hazard.offset.value_or(0) << ' ' << hazard.count << ' '
      << hazard.reach << ' ' << hazard.sides.size();
  for (const HazardSide& side : hazard.sides) {
    out << ' ' << std::quoted(side.action) << ' ' << std::quoted(side.agent) << ' '
        << side.stack.size();
    for (const SourceLine& line : side.stack) {
      out << ' ' << std::quoted(line.file) << ' ' << line.line << ' ' << std::quoted(line.function);
    }
  }
  out << '\n';
}

std::optional<Hazard> read_hazard(std::istream& in) {
  Hazard hazard;
  std::size_t kind = 0;
  std::size_t sides = 0;
  bool has_offset = false;
  std::int64_t offset = 0;
  in >> kind >> std::quoted(hazard.message) >> std::quoted(hazard.buffer) >>
      std::quoted(hazard.memory) >> has_offset >> offset >> hazard.count >> hazard.reach >> sides;
  while (in && hazard.sides.size() < sides) {
    HazardSide& side = hazard.sides.emplace_back();
    std::size_t lines = 0;
    in >> std::quoted(side.action) >> std::quoted(side.agent) >> lines;
    while (in && side.stack.size() < lines) {
      SourceLine& line = side.stack.emplace_back();
      in >> std::quoted(line.file) >> line.line >> std::quoted(line.function);
    }
  }
  if (!in || kind >= kHazardNames.size()) return std::nullopt;
  hazard.kind = static_cast<HazardKind>(kind);
  if (has_offset) hazard.offset = offset;
  return hazard;
}

}  // namespace driftlock
