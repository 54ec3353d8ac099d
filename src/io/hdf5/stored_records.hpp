#pragma once

// The records of a table, or of a part of it, from their columns. `Columns` is a TableReader, or a
// class with the same calls.

#include <driftlock/core/merged_tracks.hpp>
#include <driftlock/core/truth.hpp>
#include "src/io/hdf5/table_reader.hpp"
#include "src/io/table.hpp"

namespace driftlock::io {

template <class Columns>
HostArray<Cluster> cluster_records(const Columns& table) {
  HostArray<Cluster> records;
  table.fill(records, &Cluster::pad_packed, "pad_packed");
  table.fill(records, &Cluster::sigma_time_packed, "sigma_time_packed");
  table.fill(records, &Cluster::sigma_pad_packed, "sigma_pad_packed");
  table.fill(records, &Cluster::qmax, "qmax");
  table.fill(records, &Cluster::qtot, "qtot");
  const auto time = table.times("time_packed");
  const auto flags = table.template column<std::uint8_t>("flags");
  for (std::size_t i = 0; i < table.size(); ++i) records[i].set_time_and_flags(time[i], flags[i]);
  return records;
}

template <class Columns, class Record>
void read_states(const Columns& table, HostArray<Record>& records) {
  for (std::size_t m = 0; m < kStateNames.size(); ++m) {
    table.fill(
        records, [m](Record& record) -> float& { return record.state.*kStateMembers<float>[m]; },
        kStateNames[m]);
  }
}

template <class Columns>
HostArray<SectorTrack> sector_track_records(const Columns& table) {
  HostArray<SectorTrack> records;
  table.fill(records, &SectorTrack::id, "id");
  table.fill(records, &SectorTrack::extrapolated, "extrapolated");
  read_states(table, records);
  return records;
}

template <class Columns>
HostArray<MergedTrack> merged_track_records(const Columns& table) {
  HostArray<MergedTrack> records;
  table.fill(records, &MergedTrack::sector, "sector");
  table.fill(records, &MergedTrack::crosses_electrode, "crosses_electrode");
  table.fill(records, &MergedTrack::leg, "leg");
  table.fill(records, &MergedTrack::primary, "primary");
  read_states(table, records);
  for (std::uint32_t i = 0; i <= kChambers; ++i) {
    table.fill(
        records, [i](MergedTrack& track) -> float& { return track.dedx_total[i]; },
        dedx_field_name("total", i));
    table.fill(
        records, [i](MergedTrack& track) -> float& { return track.dedx_peak[i]; },
        dedx_field_name("peak", i));
  }
  return records;
}

inline HostArray<Crossing> crossing_records(const TableReader& table) {
  HostArray<Crossing> records;
  table.fill(records, &Crossing::particle, "id");
  table.fill(records, &Crossing::sector, "sector");
  table.fill(records, &Crossing::row, "row");
  table.fill(records, &Crossing::pad, "pad");
  table.fill(records, &Crossing::time_bin, "time");
  return records;
}

}  // namespace driftlock::io
