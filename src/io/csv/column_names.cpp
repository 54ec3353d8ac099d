#include "src/io/csv/column_names.hpp"

#include "src/base/text.hpp"

#include <fmt/core.h>

namespace driftlock::io {

bool numbers_frames(const std::string& name) {
  std::string letters = to_lower(name);
  std::erase_if(letters, [](char c) { return c < 'a' || c > 'z'; });
  for (const std::string stem :
       {"event", "evt", "ev", "entry", "frame", "timeframe", "tf", "run", "trigger", "orbit"}) {
    if (letters == 'i' + stem) return true;
    for (const char* ending : {"", "id", "no", "nr", "num", "number", "idx", "index", "counter"}) {
      if (letters == stem + ending) return true;
    }
  }
  return false;
}

std::string several_frames(const std::string& name, const std::string& one,
                           const std::string& other) {
  return fmt::format(
      "{} changes from {} to {}, but a file holds one frame; give each its own file, or remove the "
      "column if their times are on one clock",
      name, one, other);
}

}  // namespace driftlock::io
