#pragma once

// The cards that a program is checked for. Source may take another branch for each.

#include <string>
#include <vector>

namespace driftlock::checker {

enum class Language { kCuda, kHip };

struct Target {
  unsigned warp_size = 32;
  /// Such as "sm_90" or "gfx90a".
  std::string architecture;
  /// Whether it stands for the host's side of a build for that card.
  bool is_host = false;

  /// 90 for sm_90. An AMD card passes for sm_80.
  [[nodiscard]] unsigned capability() const;
  /// The options that define this card's macros.
  [[nodiscard]] std::vector<std::string> macros() const;
};

/// What source must mention, in any letter case, if it is to depend on the card.
const char* architecture_macro(Language language);

/// "sm_90" for "90" and for "sm_90a". Throws InputError for what is no card of that language.
std::string architecture_named(const std::string& name, Language language);

/// For each width in turn, the `architectures` that have it. CUDA source may be run at any width.
/// Without `architectures`, they are those that driftlock builds for by default.
std::vector<Target> targets_of(Language language, const std::vector<unsigned>& warp_sizes,
                               std::vector<std::string> architectures);

}  // namespace driftlock::checker
