#pragma once

// Compares tables whose rows may be in any order.

#include "src/io/loose_tables.hpp"
#include "src/verify/compare/comparison.hpp"

namespace driftlock::verify {

/// Compares the tables and columns that both sides have, and lists the others as skipped. Where
/// only one side has clusters, the other's tracks name those in canonical order. Throws InputError
/// if a track names a cluster that is not there.
std::vector<Comparison> compare_unordered(io::LooseTables a, io::LooseTables b,
                                          const Tolerance& tolerance);

/// Pairs tracks within a tolerance. `cluster_partner_in_a` is empty if both have the same clusters.
Matching match_tracks(const io::Table& a, const io::Table& b, const TableTolerance& tolerance,
                      ConstSpan<std::uint32_t> cluster_partner_in_a);

}  // namespace driftlock::verify
