#include <driftlock/report/findings.hpp>
#include "src/report/source_text.hpp"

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

std::string entry_for(const Hazard& hazard, bool has_fingerprints) {
  std::ostringstream text;
  text << name_of(hazard.kind);
  for (const SourceLine& line : lines_of(hazard)) {
    const std::filesystem::path shown = display_path(line.file);
    std::string word = fmt::format(
        "{}:{}",
        (shown.is_absolute() ? shown.parent_path().filename() / shown.filename() : shown).string(),
        line.line);
    if (const std::string mark = has_fingerprints ? fingerprint_of(line) : ""; !mark.empty())
      word += '@' + mark;
    text << ' ';
    if (word.find_first_of(" \t\"#") == std::string::npos) {
      text << word;
    } else {
      text << std::quoted(word);
    }
  }
  return text.str();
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
  std::ranges::stable_partition(findings, [](const Finding& each) {
    return each.hazard.kind != HazardKind::kScheduleDependentOutput &&
           each.hazard.kind != HazardKind::kProgramFailure;
  });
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

std::string title_of(const Hazard& hazard) { return entry_for(hazard, false); }
std::string suppression_of(const Hazard& hazard) { return entry_for(hazard, true); }

Suppressions::Line::Line(const std::string& word) {
  const std::size_t colon = word.rfind(':');
  const std::string rest = colon == std::string::npos ? "" : word.substr(colon + 1);
  const std::size_t mark = rest.find('@');
  file = std::filesystem::path(word.substr(0, colon)).lexically_normal();
  number = parse_number<int>(rest.substr(0, mark)).value_or(0);
  if (colon == 0 || number < 1) throw InputError("expected FILE:LINE, not " + quoted_excerpt(word));
  if (mark == std::string::npos) return;
  fingerprint = to_lower(rest.substr(mark + 1));
  if (fingerprint.size() != 6 ||
      fingerprint.find_first_not_of("0123456789abcdef") != std::string::npos)
    throw InputError("expected six hexadecimal digits after the @ of " + quoted_excerpt(word));
}

/// A path may leave out leading folders, so that an entry holds in any checkout.
bool Suppressions::Line::names(const SourceLine& actual) const {
  if (actual.file != file && !actual.file.ends_with("/" + file)) return false;
  const std::string actuals = fingerprint.empty() ? "" : fingerprint_of(actual);
  return actuals.empty() ? number == actual.line : fingerprint == actuals;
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
      for (std::size_t i = 1; i < words.size(); ++i) entry.lines.emplace_back(words[i]);
      entries_.push_back(std::move(entry));
    });
  }
}

bool Suppressions::Entry::matches(const Hazard& hazard) const {
  const std::vector<SourceLine> actual = lines_of(hazard);
  if (hazard.kind != kind) return false;
  if (lines.empty() || actual.empty()) return lines.empty() && actual.empty();
  return (lines.front().names(actual.front()) && lines.back().names(actual.back())) ||
         (lines.front().names(actual.back()) && lines.back().names(actual.front()));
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
