#pragma once

// The files through which a program gets a stage's input and gives its result. docs/programs.md
// lists them.

#include <driftlock/core/stages.hpp>
#include "src/verify/answer.hpp"
#include "src/verify/program/placeholders.hpp"

namespace driftlock::verify {

class Exchange {
 public:
  /// A codec with bytes of its own is two programs, and those bytes pass from the one to the other.
  enum class Role { kStage, kEncoder, kDecoder };

  /// Throws InputError unless the command's placeholders suit the stages, which are run as one.
  Exchange(const std::string& command, std::vector<Stage> stages, Role role);

  /// Writes the files that the command reads. Throws InputError.
  void write_inputs(const Answer& so_far, const std::filesystem::path& folder) const;
  /// Puts what the program has written into `answer`, and lets `make_reference` decode a stream.
  /// Throws StageFault if a result is missing, and InputError if it is malformed.
  void read_results(const std::filesystem::path& folder, const BackendFactory& make_reference,
                    Answer& answer) const;

 private:
  /// A file of the command. Unless `table` is empty, it holds only that table of the slot.
  struct File {
    Placeholder placeholder;
    std::optional<Slot> slot;
    std::string table;
  };

  void add(const Placeholder& placeholder);
  /// For {input.X} or {output.X}. Without a slot, the file holds a codec's own bytes.
  static File main_file(const Placeholder& placeholder, const Slot* slot);
  /// `made` has the products of the files that `found` names.
  void take_results(const Frame& made, const std::string& found, Answer& answer) const;
  void write_input(const File& file, const Frame& input, const std::filesystem::path& path) const;
  /// The group `detector` is among them unless the detector is ALICE's.
  [[nodiscard]] std::vector<std::string> setting_groups(const Frame& input) const;

  std::vector<Stage> stages_;
  Role role_;
  /// The first input and the last result are those of {input.csv} and {output.csv}.
  std::vector<Slot> inputs_, results_;
  std::vector<File> read_, written_;  // By the program.
};

/// What one kind of product looks like in files.
struct FileForm {
  Slot slot;
  /// Each list has spaces between its words. The first table is the main one.
  std::string_view tables, suffixes;
};
const FileForm& form_of(Slot slot);

}  // namespace driftlock::verify
