#pragma once

#include <driftlock/base/hazard.hpp>

#include <filesystem>

namespace driftlock::report {

/// A hazard, with where the harness met it.
struct Finding {
  Hazard hazard;
  std::string stage;   ///< Empty for a whole program.
  std::string replay;  ///< A command that shows it again.
  bool suppressed = false;
  /// For a hazard without a line: the nearest thing to one, such as the line that declares the
  /// module.
  SourceLine origin;
};

/// Its first line has the form of a compiler's message, which editors and CI logs can follow.
std::string text_of(const Finding& finding);

/// Adds it, or only its count if the list has it already.
void merge(std::vector<Finding>& findings, Finding finding);

/// An access beyond its buffer or its lifetime lands in other data, and races follow from that. So
/// such a finding goes before the races of its own line and buffer. A wrong output or a failure of
/// the program comes last. The others stay as they were found.
void put_causes_first(std::vector<Finding>& findings);

/// Relative to the working folder if it lies within, and else as it is.
std::string display_path(const std::string& file);

/// Its kind and its source lines.
std::string title_of(const Hazard& hazard);

/// The line of a suppression file that silences this hazard and no other, even if its lines move.
std::string suppression_of(const Hazard& hazard);

/// A file of lines `KIND [PLACE [PLACE]]`, where a place is `FILE:LINE[@FINGERPRINT]`.
/// docs/hazards.md has the format.
class Suppressions {
 public:
  Suppressions() = default;
  /// An empty path gives none. Throws InputError.
  explicit Suppressions(const std::filesystem::path& path);

  [[nodiscard]] bool silences(const Hazard& hazard) const;
  /// "FILE, line N" for each entry that matches none of the findings.
  [[nodiscard]] std::vector<std::string> unused(const std::vector<Finding>& findings) const;

 private:
  struct Line {
    std::string file;
    int number;
    std::string fingerprint;  ///< If there is one, the number does not count.

    explicit Line(const std::string& word);
    [[nodiscard]] bool names(const SourceLine& actual) const;
  };
  struct Entry {
    HazardKind kind;
    std::vector<Line> lines;
    std::string place;

    [[nodiscard]] bool matches(const Hazard& hazard) const;
  };
  std::vector<Entry> entries_;
};

}  // namespace driftlock::report
