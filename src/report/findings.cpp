#include <driftlock/report/findings.hpp>

#include <driftlock/base/errors.hpp>
#include "src/base/files/line_reader.hpp"
#include "src/base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iomanip>
#include <sstream>

namespace driftlock::report {
namespace {

HazardKind kind_named(const std::string& word) {
  const auto* const name = std::find(kHazardNames.begin(), kHazardNames.end(), to_lower(word));
  if (name == kHazardNames.end()) {
    const auto guess = closest_spelling(word, {kHazardNames.begin(), kHazardNames.end()});
    throw InputError(
        fmt::format("{} is no kind of hazard; {}", quoted_excerpt(word),
                    guess ? "did you mean " + *guess + "?"
                          : fmt::format("expected one of {}", fmt::join(kHazardNames, ", "))));
  }
  const auto kind = static_cast<HazardKind>(name - kHazardNames.begin());
  if (kind == HazardKind::kProgramFailure)
    throw InputError("a program's failure cannot be suppressed");
  return kind;
}

SourceLine line_named(const std::string& word) {
  const std::size_t colon = word.rfind(':');
  const auto number = parse_number<int>(colon == std::string::npos ? "" : word.substr(colon + 1));
  if (colon == 0 || number.value_or(0) < 1)
    throw InputError("expected FILE:LINE, not " + quoted_excerpt(word));
  return {std::filesystem::path(word.substr(0, colon)).lexically_normal(), *number, {}};
}

/// A path may leave out leading folders, so that an entry holds in any checkout.
bool names(const SourceLine& given, const SourceLine& actual) {
  return given.line == actual.line &&
         (actual.file == given.file || actual.file.ends_with("/" + given.file));
}

}  // namespace

void merge(std::vector<Finding>& findings, Finding finding) {
  for (Finding& known : findings) {
    if (!is_same_finding(known.hazard, finding.hazard)) continue;
    if (finding.hazard.reach > known.hazard.reach) known.replay = finding.replay;
    add_occurrences(known.hazard, std::move(finding.hazard));
    return;
  }
  findings.push_back(std::move(finding));
}

void put_causes_first(std::vector<Finding>& findings) {
  for (auto cause = findings.begin(); cause != findings.end(); ++cause) {
    const Hazard& stray = cause->hazard;
    if (stray.kind != HazardKind::kOutOfBounds && stray.kind != HazardKind::kUseAfterFree) continue;
    const std::vector<SourceLine> lines = lines_of(stray);
    const auto effect = std::find_if(findings.begin(), cause, [&](const Finding& other) {
      const std::vector<SourceLine> racing = lines_of(other.hazard);
      return other.hazard.kind == HazardKind::kRace &&
             (stray.buffer.empty() || stray.buffer == other.hazard.buffer) &&
             std::ranges::find_first_of(racing, lines) != racing.end();
    });
    std::rotate(effect, cause, cause + 1);
  }
}

std::string display_path(const std::string& file) {
  std::error_code ignored;
  const std::string folder = std::filesystem::current_path(ignored).string() + "/";
  return folder.size() > 1 && file.starts_with(folder) ? file.substr(folder.size()) : file;
}

std::string suppression_of(const Hazard& hazard) {
  std::ostringstream text;
  text << name_of(hazard.kind);
  for (const SourceLine& line : lines_of(hazard)) {
    const std::filesystem::path shown = display_path(line.file);
    const std::string word = fmt::format(
        "{}:{}",
        (shown.is_absolute() ? shown.parent_path().filename() / shown.filename() : shown).string(),
        line.line);
    text << ' ';
    if (word.find_first_of(" \t\"#") == std::string::npos) {
      text << word;
    } else {
      text << std::quoted(word);
    }
  }
  return text.str();
}

Suppressions::Suppressions(const std::filesystem::path& path) {
  if (path.empty()) return;
  io::LineReader reader(path);
  while (const auto line = reader.next()) {
    std::istringstream text{std::string(*line)};
    std::vector<std::string> words;
    while ((text >> std::ws).peek() != '#' && text.peek() != EOF) {
      if (!(text >> std::quoted(words.emplace_back())))
        throw InputError(reader.place() + ": a quote is not closed");
    }
    if (words.empty()) continue;
    in_context(reader.place(), [&] {
      Entry entry{kind_named(words[0]), {}, reader.place()};
      if (words.size() > 3)
        throw InputError("a finding has at most two source lines; a comment begins with #");
      for (std::size_t i = 1; i < words.size(); ++i) entry.lines.push_back(line_named(words[i]));
      entries_.push_back(std::move(entry));
    });
  }
}

bool Suppressions::Entry::matches(const Hazard& hazard) const {
  const std::vector<SourceLine> actual = lines_of(hazard);
  if (hazard.kind != kind) return false;
  if (lines.empty() || actual.empty()) return lines.empty() && actual.empty();
  return (names(lines.front(), actual.front()) && names(lines.back(), actual.back())) ||
         (names(lines.front(), actual.back()) && names(lines.back(), actual.front()));
}

bool Suppressions::silences(const Hazard& hazard) const {
  return std::any_of(entries_.begin(), entries_.end(),
                     [&](const Entry& entry) { return entry.matches(hazard); });
}

std::vector<std::string> Suppressions::unused(const std::vector<Finding>& findings) const {
  std::vector<std::string> places;
  for (const Entry& entry : entries_) {
    if (std::none_of(findings.begin(), findings.end(),
                     [&](const Finding& each) { return entry.matches(each.hazard); })) {
      places.push_back(entry.place);
    }
  }
  return places;
}

}  // namespace driftlock::report
