#include <driftlock/core/nn/peaks.hpp>
#include <driftlock/core/settings.hpp>

namespace driftlock::nn {

void check_layout(const Peaks& peaks) {
  check_starts("the peaks' row index", peaks.row_start, kGlobalRows, peaks.size());
  for (const HostArray<float>* lines : {&peaks.scores, &peaks.windows}) {
    if (peaks.width_of(*lines) * peaks.size() != lines->size())
      throw InputError("the peaks' scores or windows are not a line for each");
  }
}

bool labels_follow_shares(const Settings& settings) {
  return !settings.nn.enabled || settings.nn.classical_estimate || settings.nn.share_first;
}

bool keeps_peaks(const Settings& settings) {
  return settings.nn.keep_scores || settings.processing.trace || settings.processing.trace_windows;
}

}  // namespace driftlock::nn
