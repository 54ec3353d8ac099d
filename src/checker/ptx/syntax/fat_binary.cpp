#include "src/checker/ptx/syntax/fat_binary.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstring>

namespace driftlock::ptx {

/// What follows a fat binary's header is not documented, so the PTX is found by its own first
/// lines. Machine code holds a copy for debuggers too, but there the lines end in zeros.
std::vector<Text> texts_in(std::string_view fat_binary) {
  constexpr std::string_view kTarget = "\n.target sm_";
  constexpr std::size_t kLongestVersionLine = 32;
  std::vector<Text> texts;
  for (std::size_t at = 0; (at = fat_binary.find(kTarget, at)) != fat_binary.npos;) {
    const std::size_t from = at - std::min(at, kLongestVersionLine);
    const std::size_t version = fat_binary.substr(from, at - from).rfind(".version ");
    const std::size_t end = std::min(fat_binary.find('\0', at), fat_binary.size());
    unsigned target = 0;
    std::from_chars(fat_binary.data() + at + kTarget.size(), fat_binary.data() + end, target);
    if (version != fat_binary.npos && target != 0)
      texts.push_back({target, fat_binary.substr(from + version, end - from - version)});
    at = end;
  }
  std::ranges::stable_sort(texts, {}, &Text::target);
  return texts;
}

std::string_view fat_binary_at(const void* header) {
  // As the toolkit's fatbinary.h has declared it.
  struct {
    std::uint32_t magic;
    std::uint16_t version, header_bytes;
    std::uint64_t bytes;
  } fields{};
  std::memcpy(&fields, header, sizeof fields);
  if (fields.magic != 0xBA55ED50) return {};
  return {static_cast<const char*>(header), fields.header_bytes + fields.bytes};
}

}  // namespace driftlock::ptx
