#pragma once

// Where a dataset's values lie. The library reads zeros in place of any that are not there.

#include "src/io/hdf5/hdf5.hpp"

#include <vector>

namespace driftlock::io::hdf5 {

std::vector<hsize_t> shape_of(hid_t space);
/// Empty unless the dataset is stored in chunks.
std::vector<hsize_t> chunk_of(hid_t dataset);

/// Throws InputError, starting with `name`, if a part of the dataset was never written, lies in a
/// file that is missing or too short, or needs a filter that is not installed.
void require_stored(hid_t dataset, const std::string& name);

}  // namespace driftlock::io::hdf5
