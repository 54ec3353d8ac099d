#pragma once

namespace driftlock {

/// Whether this thread is inside a call of Team::run. Its loops then use that team's threads, and a
/// second team would take more threads than the user has allowed.
bool is_in_a_team();

}  // namespace driftlock
