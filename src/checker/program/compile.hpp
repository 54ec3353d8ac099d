#pragma once

#include <driftlock/base/hazard.hpp>
#include "src/checker/program/targets.hpp"
#include "src/checker/program/work_folder.hpp"

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <vector>

namespace driftlock::checker {

struct ProgramSources {
  std::vector<std::string> files;
  std::vector<std::string> include_folders, definitions;
  /// Files, or names as for -l.
  std::vector<std::string> libraries;
  /// Without one, HIP is what is named so or includes HIP's headers.
  std::optional<Language> language;
  /// Without one, C++20, or nvcc's default C++17 if only that compiles.
  std::string standard;
  /// A g++ or a clang++. Without one, the first of them that is on the path.
  std::string compiler;
  /// Further options for the preprocessor, by source.
  std::map<std::string, std::vector<std::string>> flags_of_file;
  /// For the host's compiler, and for nvcc.
  std::vector<std::string> compiler_flags, nvcc_flags;
};

/// Builds a CUDA or HIP program for the checked emulator, in a folder that goes with this object.
/// Failures throw InputError, which names the feature if the emulator lacks one.
class ProgramBuilder {
 public:
  ProgramBuilder(ProgramSources sources, int processes);

  Language language();
  /// Returns the executable, or nothing if the source takes the same branches for this card as for
  /// one of the same width that has been built. Lane masks and HIP's `warpSize` depend on the
  /// width.
  std::optional<std::filesystem::path> build(const Target& target);
  /// What the text of the sources has shown so far.
  [[nodiscard]] const std::vector<Hazard>& hazards() const { return hazards_; }
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_.path(); }

 private:
  struct Preprocessed {
    std::string text, errors;
    bool failed;
  };
  std::vector<Preprocessed> preprocess(Language language, const Target& target) const;
  std::optional<std::filesystem::path> build_as_set(const Target& target);
  void run_tools(const std::vector<std::vector<std::string>>& commands) const;
  /// Runs clang's commands up to the IR, adds checks to that, and makes them go on from there.
  void stop_at_checked_ir(std::vector<std::vector<std::string>>& compiles) const;

  ProgramSources sources_;
  bool may_fall_back_;
  bool is_clang_ = false;
  int processes_;
  WorkFolder folder_;
  /// As CUDA for sm_80 at 32 lanes, which is how the language is told.
  std::vector<Preprocessed> first_look_;
  /// By width, a hash of each preprocessed program that has been built.
  std::map<unsigned, std::set<std::size_t>> built_;
  bool depends_on_card_ = false;
  std::vector<Hazard> hazards_;
};

}  // namespace driftlock::checker
