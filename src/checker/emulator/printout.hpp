#pragma once

#include "src/checker/races/access.hpp"

#include <algorithm>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace driftlock::emulator {

/// What a launch prints, in an order that no schedule changes: by block, by barrier, by thread.
class Printout {
 public:
  void add(ThreadId thread, std::uint64_t barriers_passed, std::string text) {
    pieces_.push_back({{block_of(thread), barriers_passed, thread}, std::move(text)});
  }

  std::string take() {
    std::ranges::stable_sort(pieces_, {}, &Piece::order);
    std::string text;
    for (const Piece& piece : std::exchange(pieces_, {})) text += piece.text;
    return text;
  }

 private:
  struct Piece {
    std::tuple<std::uint64_t, std::uint64_t, ThreadId> order;
    std::string text;
  };

  std::vector<Piece> pieces_;
};

}  // namespace driftlock::emulator
