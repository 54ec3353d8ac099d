#include "src/checker/program/aligned_copies.hpp"

#include "src/base/text.hpp"

#include <fmt/core.h>

#include <istream>

namespace driftlock::checker {

std::string with_aligned_copies(std::istream& llvm_ir) {
  constexpr std::string_view kHook = "@__driftlock_check_alignment";
  std::string text;
  std::string pointer_type;
  for (std::string line; std::getline(llvm_ir, line); text += line + '\n') {
    // Such as: call void @llvm.memcpy.p0.p0.i64(ptr align 16 %1, ptr align 16 %2, ...), !dbg !7
    if (!line.starts_with("  call void @llvm.memcpy.") &&
        !line.starts_with("  call void @llvm.memset."))
      continue;
    const std::vector<std::string_view> pieces =
        split(std::string_view(line).substr(line.find('(') + 1), ',');
    std::string place;
    for (const std::string_view piece : pieces) {
      if (piece.starts_with("!dbg ")) place = fmt::format(", {}", piece);
    }
    for (const std::string_view piece : pieces) {
      const std::vector<std::string_view> words = split(piece, ' ');
      if (words.size() != 4 || words[1] != "align" || words[2] == "1" || !words[3].starts_with('%'))
        continue;
      pointer_type = words[0];
      text += fmt::format("  call void {}({} {}, i64 {}){}\n", kHook, pointer_type, words[3],
                          words[2], place);
    }
  }
  if (!pointer_type.empty()) text += fmt::format("declare void {}({}, i64)\n", kHook, pointer_type);
  return text;
}

}  // namespace driftlock::checker
