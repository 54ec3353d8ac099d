#pragma once

// Makes frames of what Python has in memory. Failures throw InputError.

#include <driftlock/core/frame.hpp>
#include <driftlock/reco/setup_options.hpp>

#include <map>

namespace driftlock::python {

using Assignments = std::vector<std::pair<std::string, std::string>>;

/// The bytes of records, by name: `digits` as Digit or `clusters` as RowCluster, in any order,
/// `labels_start` and `labels` for those, and the truth's `particles` and `crossings`.
using Arrays = std::map<std::string, std::string>;

/// Holds the records to the rules for files, and to the detector of the conditions.
Frame frame_of(const Arrays& arrays, const Conditions& conditions);

/// The keywords `detector` and `geometry`. Each is empty if it is not given.
using GivenDetector = std::pair<std::string, std::string>;

/// Those two, and the assignments to the group `detector`, as the commands' options.
reco::SetupOptions options_of(const GivenDetector& given, const Assignments& assignments);

/// Takes the detector, the calibration and the known `run` settings of `source`.
void copy_conditions(const Conditions& source, Conditions& conditions);
/// Refuses any setting that is not of the group `run` or `detector`.
void set_run(const Assignments& assignments, Conditions& conditions);

/// The settings, networks and provenance as lists of bytes. A timeframe file keeps only those that
/// shaped its products, while a pickled frame must come back with all.
using Record = std::map<std::string, std::vector<std::string>>;

Record record_of(const Conditions& conditions);
void restore(const Record& record, Conditions& conditions);

}  // namespace driftlock::python
