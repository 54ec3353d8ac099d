#pragma once

#include <driftlock/core/events.hpp>
#include "src/base/files/line_reader.hpp"

#include <map>
#include <utility>

namespace driftlock::io {

/// The parents and daughters of a CSV file, in which each line names its parent by an id.
class ListedFamilies {
 public:
  /// Takes every line's particle, even one that is left out. Throws InputError if its event already
  /// has its id.
  void add(const Particle& particle, std::size_t line);

  /// Turns the parents' ids into positions. A parent that has no flight gets one, up to its
  /// farthest daughter. Throws InputError if a particle descends from itself.
  void link(Events& events, const LineReader& lines) const;

 private:
  /// An event, and an id in it.
  using Key = std::pair<std::int32_t, std::int32_t>;

  std::map<Key, std::size_t> line_of_;
  /// By the parent.
  std::multimap<Key, Kinematics> daughters_;
};

}  // namespace driftlock::io
