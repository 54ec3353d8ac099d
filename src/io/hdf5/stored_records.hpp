#pragma once

// The records of a timeframe file's table, or of a part of it, from their columns.

#include <driftlock/core/clusters.hpp>
#include <driftlock/core/truth.hpp>
#include "src/io/hdf5/table_reader.hpp"

namespace driftlock::io {

inline HostArray<Cluster> cluster_records(const TableReader& table) {
  HostArray<Cluster> records;
  table.fill(records, &Cluster::pad_packed, "pad_packed");
  table.fill(records, &Cluster::sigma_time_packed, "sigma_time_packed");
  table.fill(records, &Cluster::sigma_pad_packed, "sigma_pad_packed");
  table.fill(records, &Cluster::qmax, "qmax");
  table.fill(records, &Cluster::qtot, "qtot");
  const auto time = table.times("time_packed");
  const auto flags = table.column<std::uint8_t>("flags");
  for (std::size_t i = 0; i < table.size(); ++i) records[i].set_time_and_flags(time[i], flags[i]);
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
