#include "src/checker/program/targets.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <regex>

namespace driftlock::checker {

unsigned Target::capability() const {
  return architecture.starts_with("sm_")
             ? parse_number<unsigned>(architecture.substr(3)).value_or(0)
             : 80;
}

std::vector<std::string> Target::macros() const {
  if (architecture.starts_with("sm_")) return {fmt::format("-D__CUDA_ARCH__={}0", capability())};
  // The last two characters are the model within a generation.
  return {fmt::format("-D__{}__", architecture),
          fmt::format("-D__GFX{}__", architecture.substr(3, architecture.size() - 5))};
}

const char* architecture_macro(Language language) {
  return language == Language::kCuda ? "__cuda_arch" : "__gfx";
}

std::string architecture_named(const std::string& name, Language language) {
  const bool is_cuda = language == Language::kCuda;
  std::smatch parts;
  if (std::regex_match(name, parts,
                       std::regex(is_cuda ? "(?:sm_)?([0-9]{2,3})[af]?" : "(gfx[0-9a-f]{3,4})")))
    return (is_cuda ? "sm_" : "") + parts.str(1);
  throw InputError(fmt::format("--arch: {} is no card for {}; expected one such as {}",
                               quoted_excerpt(name), is_cuda ? "CUDA" : "HIP",
                               is_cuda ? "sm_90" : "gfx90a"));
}

std::vector<Target> targets_of(Language language, const std::vector<unsigned>& warp_sizes,
                               std::vector<std::string> architectures) {
  if (architectures.empty() && language == Language::kCuda)
    architectures = {"sm_80", "sm_75", "sm_90"};
  if (architectures.empty()) {
    architectures = {"gfx90a",  "gfx906",  "gfx908",  "gfx942",  "gfx950",
                     "gfx1100", "gfx1030", "gfx1101", "gfx1200", "gfx1201"};
  }
  std::vector<Target> targets;
  for (const unsigned warp_size : warp_sizes) {
    for (const std::string& name : architectures) {
      const unsigned own_size = name.starts_with("gfx9") ? 64 : 32;
      if (language == Language::kCuda || own_size == warp_size)
        targets.push_back({warp_size, name});
    }
  }
  if (targets.empty())
    throw InputError("no card of --arch has warps of the width that --warp gives");
  return targets;
}

}  // namespace driftlock::checker
