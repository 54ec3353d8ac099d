#pragma once

// Products as tables of named fields. Files, CSV export, comparison and hashing all go through this
// one description, so they cannot disagree about what a product holds.

#include <driftlock/core/frame.hpp>

#include <variant>

namespace driftlock::io {

using Values =
    std::variant<HostArray<std::uint8_t>, HostArray<std::uint16_t>, HostArray<std::uint32_t>,
                 HostArray<std::int32_t>, HostArray<std::uint64_t>, HostArray<float>, Lists>;

struct Field {
  std::string name;
  std::string unit;
  /// Makes the column when it is needed, from a product that must still exist.
  std::function<Values()> values;
};

struct Table {
  std::string name;
  std::size_t size;
  std::vector<Field> fields;
  /// How many of the first fields say where a record is.
  std::size_t address_fields = 0;
};

Table table_of(const Digits& digits);
Table table_of(const Clusters& clusters);
Table table_of(const SectorTracks& tracks);
Table table_of(const PeakCells& peaks);
Table table_of(const HitLinks& links);
Table table_of(const TrackletList& tracklets);
Table table_of(const DroppedClusters& flags);
Table table_of(const ClusterChains& chains);
/// With its scores and windows as one field for each place in a line.
Table table_of(const nn::Peaks& peaks);
/// Particles, and then their crossings.
std::vector<Table> tables_of(const Truth& truth);
/// Whether any particle has a parent, an event or a generator's id. Only then are those fields.
bool has_lineage(const Truth& truth);
/// Headers, tracks and clusters. Throws InputError if the buffers cannot be read.
std::vector<Table> tables_of(const SectorOutput& output);
/// Tracks, and then the attachment of the clusters.
std::vector<Table> tables_of(const MergedTracks& tracks);
/// The five groups of columns, and then the header.
std::vector<Table> tables_of(const CompressedClusters& compressed);
std::vector<Table> tables_of(const EncodedClusters& encoded);

/// The name of a merged track's field of dE/dx: `kind` is "total" or "peak".
std::string dedx_field_name(const char* kind, std::uint32_t index);

/// The name of a field of the peaks: of an estimate, such as "second_sigma_pad".
std::string estimate_field_name(std::size_t which, std::size_t member);

/// A value as text that reads back exactly. A list's entries are separated by spaces.
void append_text(std::string& out, const Values& values, std::size_t record);

/// A hash of the tables' values, which is the same on every machine: 16 hexadecimal digits.
std::string content_hash(const std::vector<Table>& tables);

struct ProductSummary {
  std::string name;
  std::size_t records;
  std::string hash;
  bool labelled;
};

/// Of each product that the frame has. Those that no one else holds are let go one by one, and the
/// digits are taken sector by sector.
std::vector<ProductSummary> summarise(Frame frame);

}  // namespace driftlock::io
