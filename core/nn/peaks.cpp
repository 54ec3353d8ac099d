#include <driftlock/core/nn/peaks.hpp>

namespace driftlock::nn {

void check_layout(const Peaks& peaks) {
  check_starts("the peaks' row index", peaks.row_start, kGlobalRows, peaks.size());
  for (const HostArray<float>* lines : {&peaks.scores, &peaks.windows}) {
    if (peaks.width_of(*lines) * peaks.size() != lines->size())
      throw InputError("the peaks' scores or windows are not a line for each");
  }
}

}  // namespace driftlock::nn
