#pragma once

#include <string>

namespace driftlock::campaign {

/// A task's share of a campaign: the frames `index`, `index + count`, `index + 2 count` and so on.
struct Shard {
  int index = 0, count = 1;
  /// What chose it, for the report; empty if nothing did.
  std::string source;
};

/// That of --shard, or else the one that Slurm or an MPI launcher gave this process. Throws
/// InputError.
Shard shard_of(const std::string& option);

}  // namespace driftlock::campaign
