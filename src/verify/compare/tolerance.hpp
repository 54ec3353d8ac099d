#pragma once

// How far a knowingly inexact build may stray. docs/verify.md has the file's format.

#include "src/verify/compare/difference.hpp"

#include <cmath>
#include <filesystem>
#include <map>

namespace driftlock::verify {

/// Two numbers agree within `absolute + relative * |a|`. For two lists, the distance is the number
/// of entries that only one of them has, and `a` is the first one's length.
struct FieldTolerance {
  double absolute = 0;
  double relative = 0;

  /// Nothing is near an infinity.
  [[nodiscard]] double limit(double a) const {
    return std::isfinite(a) ? absolute + relative * std::fabs(a) : 0;
  }
};

struct TableTolerance {
  /// The largest share of the records that may be left without a partner.
  double unmatched_share = 0;
  /// Fields that are not listed must be equal.
  std::map<std::string, FieldTolerance> fields;
};

/// For the networks' raw outputs.
struct PeakTolerance {
  /// The largest share of the peaks that may be beyond it.
  double unmatched_share = 0;
  FieldTolerance scores, estimates;
};

/// A table without a tolerance is compared bit for bit.
struct Tolerance {
  std::optional<TableTolerance> clusters, sector_tracks;
  std::optional<PeakTolerance> peaks;
  std::optional<TableTolerance> tracks;
};

/// Throws InputError, naming the file and the key.
Tolerance read_tolerance(const std::filesystem::path& path);

/// Whether a field gives a record's place in its table, which means nothing in another order.
inline bool is_position(const std::string& field) { return field == "id" || field == "primary"; }

struct Matching {
  TableComparison comparison;
  /// For each record of B its partner in A, or kNoIndex.
  HostArray<std::uint32_t> partner_in_a;
};

/// Pairs clusters of the same row one to one, each with the closest that is within the tolerance.
Matching match(const Clusters& a, const Clusters& b, const TableTolerance& tolerance);

/// The same for the tracks of a sector. If the two sides have different clusters,
/// `cluster_partner_in_a` relates them. Ids, which are positions, are not compared.
Matching match(const SectorTracks& a, const SectorTracks& b, const TableTolerance& tolerance,
               ConstSpan<std::uint32_t> cluster_partner_in_a);

/// The same for two tables with the same fields, which ascend in their address fields.
Matching match(const io::Table& a, const io::Table& b, const TableTolerance& tolerance,
               const std::string& search_field);

struct PeakMatching {
  TableComparison comparison;
  /// The peaks whose borderline decision has changed.
  std::vector<std::uint32_t> changed;
};

/// Both sides must have the same peaks. `settings` are those of side A.
PeakMatching match(const nn::Peaks& a, const nn::Peaks& b, const PeakTolerance& tolerance,
                   const NnSettings& settings);

/// Excuses the unmatched clusters that the `changed` peaks have given on either side.
void excuse_clusters(Matching& matching, const Clusters& a, const Clusters& b,
                     ConstSpan<std::uint32_t> changed, const ClusterSettings& settings);

}  // namespace driftlock::verify
