#pragma once

#include <driftlock/reference/clustering/row_image.hpp>

namespace driftlock::reference {

/// Appends to `labels` the list of the cluster whose peak is the image cell `peak`, at `place` in
/// the row. `places` are those of the row's digits.
void collect_labels(const RowTask& task, const std::int32_t* peak, std::int32_t place,
                    ConstSpan<std::int32_t> places, Lists& labels);

}  // namespace driftlock::reference
