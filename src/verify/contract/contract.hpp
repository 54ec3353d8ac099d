#pragma once

// Holds a stage to what it is for, whatever its algorithm. docs/contracts.md has the rules.

#include "src/verify/answer.hpp"
#include "src/verify/contract/margins.hpp"

namespace driftlock::verify {

/// Any other stage has only one right result.
bool has_contract(Stage stage);

/// Judges the results that `own` and `reference` both have. What must come back from a compressor
/// follows from `ours`, the answer of our reference, since another one may share a broken decoder
/// with `own`. `make_reference` decodes streams of our format. Throws
/// StageFault or InputError if `own` breaks an invariant.
Comparison hold_to_contract(const Answer& ours, const Answer& reference, const Answer& own,
                            const Margins& margins, const BackendFactory& make_reference);

// The parts of that follow. Each function lies in the file of its name.

/// Throws StageFault or InputError for the first record that no right algorithm could give.
void check_invariants(Stage stage, const Answer& answer);

/// Adds the figures of clustering, tracking or merging. The frames have truth.
void add_truth_figures(Stage stage, const Answer& reference, const Answer& own,
                       const Margins& margins, Comparison& comparison);

/// Throws StageFault unless `own` has every cluster that `reference` has, no cluster that is not
/// among the `originals`, and no value that is further off than the settings or `reference` allow.
void check_round_trip(const Clusters& originals, const Clusters& reference, const Clusters& own,
                      const CompressSettings& settings);

/// Such as "sector 3, row 17, pad 40.25, time bin 100.50".
std::string place_of_cluster(const Clusters& clusters, ClusterId id);

}  // namespace driftlock::verify
