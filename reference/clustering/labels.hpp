#pragma once

// Step 10 of docs/clustering.md.

#include "reference/clustering/row_image.hpp"

namespace driftlock::reference {

/// Step 10, truth labels. It appends one cluster's list to `labels`. `peak` points to the peak's
/// cell in the image, `place` is the peak's place in the row, and `places` are those of all the
/// row's digits.
void collect_labels(const RowTask& task, const std::int32_t* peak, std::int32_t place,
                    ConstSpan<std::int32_t> places, Lists& labels);

}  // namespace driftlock::reference
