#pragma once

// What a timeframe file holds beside its products, for io/ alone. Failures throw InputError.

#include <driftlock/io/frame_file.hpp>
#include "src/io/hdf5/hdf5.hpp"
#include "src/io/table.hpp"

#include <set>

namespace driftlock::io {

/// What the products of a file were made from, which decides what it records.
struct Contents {
  void add(const Frame& frame);

  std::set<std::string> shaping_groups{"run"};
};

// These compress what they write, unless `deflater` is null.
void write_table(hid_t file, const Table& table, hdf5::Deflater* deflater);
void write_calibration(hid_t file, const Calibration& calibration, hdf5::Deflater* deflater);

/// The root attributes, the masked pads and perhaps the networks, none of them compressed.
void write_record(hid_t file, const Conditions& conditions, const Contents& contents,
                  Networks networks);
/// Throws InputError for a group that seems to be meant as one of ours, which would go unread.
void refuse_misnamed_groups(hid_t file);
/// All of the conditions but the calibration.
Conditions read_record(hid_t file);

}  // namespace driftlock::io
