#pragma once

// RapidCheck generators of small frames that aim at trouble: ties, cuts, edges and borders. They
// shrink towards default settings and few records.

#include <driftlock/core/frame.hpp>

#include <rapidcheck/Gen.h>

#include <iosfwd>

namespace driftlock::gen {

/// Odd detectors, most of them small: 6 to 18 sectors a side, 12 to 152 rows with or without gaps,
/// 4 to 250 pads in a row, 1 to 4 chambers and a drift length of 40 to 400 cm. They shrink towards
/// few sectors, rows and chambers. A generator that is given no detector makes frames of ALICE's.
rc::Gen<DetectorSettings> detector();

/// Digits with labels, in a few crowded patches, under random clustering settings and gains.
/// A patch spans up to `rows` rows.
rc::Gen<Frame> digit_frame(int rows = 1, const DetectorSettings& detector = {});
/// Under such settings, a band of pads that runs through neighbouring rows.
rc::Gen<Frame> strip_frame();

/// Such digits over several rows, under random `nn` settings, with random networks whose outputs
/// tie, leave every range, and are not always finite.
rc::Gen<Frame> neural_frame(const DetectorSettings& detector = {});
/// A strip, with models that another engine evaluates. Each output is picked by its window from a
/// few values that tie, lie on limits or are not finite.
rc::Gen<Frame> engine_frame();

/// Clusters along helices that cross sector borders, with gaps, twins and strays, under random
/// tracking settings and dead pads.
rc::Gen<Frame> helix_frame(const DetectorSettings& detector = {});
/// Tracks that do not come from the beam line: they bow into a sector and back into the one before.
rc::Gen<Frame> bowed_frame();

/// Clusters along whole helices, which loop and cross the electrode, with gaps, outliers and
/// neighbours, under random merging settings, dead pads and distortions.
rc::Gen<Frame> flight_frame(const DetectorSettings& detector = {});
/// Such helices, and steep ones, with sector tracks that no tracking would give: pieces of about
/// the least length, and exact copies.
rc::Gen<Frame> segment_frame(const DetectorSettings& detector = {});

/// Clusters of any valid content, and tracks that name any of them in any order, under random
/// compression settings.
rc::Gen<Frame> arbitrary_cluster_frame(const DetectorSettings& detector = {});

/// Clusters with their global rows.
using ClusterList = std::vector<std::pair<std::uint32_t, Cluster>>;

ClusterList listed(const Clusters& clusters);

/// The clusters, turned by whole sectors within their side and delayed by whole time bins.
Clusters moved(const Clusters& clusters, int sectors, int bins,
               const DetectorShape& shape DRIFTLOCK_OR_ALICE);

rc::Gen<CompressSettings> compress_settings();

/// Settings that must change no result: threads, SIMD target, warp width, block size, schedule,
/// launch mode, batch size and fill kernel. The SIMD target is one of `simd_targets`.
rc::Gen<ProcessingSettings> processing(std::vector<SimdTarget> simd_targets);

}  // namespace driftlock::gen

namespace driftlock {

// How RapidCheck prints a counterexample: settings as `--set` takes them, and records as CSV.
// NOLINTBEGIN(readability-identifier-naming): the library's name.
void showValue(const Frame& frame, std::ostream& out);
void showValue(const DetectorSettings& detector, std::ostream& out);
void showValue(const CompressSettings& settings, std::ostream& out);
void showValue(const ProcessingSettings& processing, std::ostream& out);
// NOLINTEND(readability-identifier-naming)

}  // namespace driftlock
