#pragma once

#include <filesystem>
#include <optional>
#include <vector>

namespace driftlock::harness {

enum class Language { kCuda, kHip };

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
};

/// Builds a CUDA or HIP program for the checked emulator, in a folder that goes with this object.
/// Failures throw InputError, which names the feature if the emulator lacks one.
class ProgramBuilder {
 public:
  ProgramBuilder(ProgramSources sources, int processes);
  ~ProgramBuilder();
  ProgramBuilder(const ProgramBuilder&) = delete;
  ProgramBuilder& operator=(const ProgramBuilder&) = delete;

  Language language();
  /// Returns the executable. Lane masks and HIP's `warpSize` depend on the width.
  std::filesystem::path build(unsigned warp_size);
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

 private:
  struct Preprocessed {
    std::string text, errors;
    bool failed;
  };
  std::vector<Preprocessed> preprocess(Language language, unsigned warp_size) const;
  std::filesystem::path build_as_set(unsigned warp_size);
  void run_tools(const std::vector<std::vector<std::string>>& commands) const;
  /// Runs clang's commands up to the IR, adds checks to that, and makes them go on from there.
  void stop_at_checked_ir(std::vector<std::vector<std::string>>& compiles) const;

  ProgramSources sources_;
  bool may_fall_back_;
  int processes_;
  std::filesystem::path folder_;
  /// As CUDA at 32 lanes, which is how the language is told.
  std::vector<Preprocessed> first_look_;
};

}  // namespace driftlock::harness
