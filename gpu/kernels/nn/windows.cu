// Step 1 of docs/neural.md. `processing.nnFill` chooses one of two kernels, which give the same
// windows.

#include "gpu/kernels/nn/steps.hpp"

namespace driftlock::gpu {
namespace {

__global__ void take_shares(SharedCells shared, Fragments fragments, Span<std::uint16_t> values) {
  const std::size_t i = global_thread_index();
  if (i >= values.size()) return;
  const std::uint32_t layer =
      fragments.owner_of(time_bin_of(shared.cells.cell[i])) % shared.layers.count;
  values[i] =
      Sharing(shared.sharing, shared.layers.slot(i, layer)).share_of(shared.cells.charge[i]);
}

struct Windows {
  PeakSites sites;
  ConstSpan<std::uint16_t> values;
  nn::Window size;
  float boundary;
};

/// The pads of a window in one of its rows and one of its time bins. They must be read in ascending
/// order.
class WindowLine {
 public:
  /// The row and the time bin count from the window's corner.
  __device__ WindowLine(const Windows& windows, std::uint32_t peak_digit, std::uint32_t window_row,
                        std::uint32_t window_bin)
      : windows_(windows) {
    const CellsView& cells = windows.sites.shared.cells;
    const std::uint32_t own = cells.global_row[peak_digit] % kRows;
    // What lies before the first row or bin wraps around, to beyond the last.
    const std::uint32_t row = own + window_row - windows.size.rows / 2;
    bin_ = time_bin_of(cells.cell[peak_digit]) + window_bin - windows.size.bins / 2;
    const DetectorShape& shape = windows.sites.geometry.shape;
    const auto first_outer = static_cast<std::uint32_t>(nn::first_outer_row(shape));
    if (row >= shape.rows || (row < first_outer) != (own < first_outer) ||
        bin_ >= windows.sites.time_limit) {
      return;
    }
    pads_ = windows.sites.geometry[row].pads;
    const int more_pads =
        static_cast<int>(pads_) - static_cast<int>(windows.sites.geometry[own].pads);
    first_pad_ = pad_of(cells.cell[peak_digit]) - windows.size.pads / 2 + more_pads / 2;
    peak_charge_ = cells.charge[peak_digit];
    const std::uint32_t global_row = cells.global_row[peak_digit] - own + row;
    end_ = cells.row_start[global_row + 1];
    next_ = lower_bound(cells.cell.data(), cells.row_start[global_row], end_,
                        make_cell(bin_, first_pad_ < kCellsPerTimeBin ? first_pad_ : 0));
  }

  __device__ float read(std::uint32_t window_pad) {
    const std::uint32_t pad = first_pad_ + window_pad;
    if (pad >= pads_) return windows_.boundary;
    const ConstSpan<Cell> cells = windows_.sites.shared.cells.cell;
    while (next_ < end_ && cells[next_] < make_cell(bin_, pad)) ++next_;
    if (next_ == end_ || cells[next_] != make_cell(bin_, pad)) return 0;
    return static_cast<float>(windows_.values[next_]) / peak_charge_;
  }

 private:
  const Windows& windows_;
  std::uint32_t pads_ = 0;  // It stays 0 if the row or the bin is out of bounds.
  std::uint32_t bin_, first_pad_ = 0, next_ = 0, end_ = 0;
  float peak_charge_ = 0;
};

/// The index data: `which` is 0 for the sector, 1 for the row and 2 for the pad.
__device__ float index_value(const PeakSites& sites, std::uint32_t digit, std::uint32_t which) {
  const std::uint32_t sector = sites.shared.cells.global_row[digit] / kRows;
  const std::uint32_t row = sites.shared.cells.global_row[digit] % kRows;
  const DetectorShape& shape = sites.geometry.shape;
  if (which == 0) return static_cast<float>(sector) / static_cast<float>(shape.sectors());
  if (which == 1) return static_cast<float>(row) / static_cast<float>(shape.rows);
  return static_cast<float>(pad_of(sites.shared.cells.cell[digit])) /
         static_cast<float>(sites.geometry[row].pads);
}

/// Step 1, window, with a warp for each peak and a lane for each WindowLine, so that one search
/// serves all the pads of a line.
__global__ void fill_whole_windows(Windows windows, Span<float> out) {
  const nn::Window size = windows.size;
  for (std::size_t peak = global_warp_index(); peak < windows.sites.slots.size();
       peak += warp_count()) {
    const std::uint32_t digit = windows.sites.digit(peak);
    float* const window = &out[peak * size.size()];
    for (std::uint32_t i = lane_index(); i < size.rows * size.bins; i += warp_size()) {
      const std::uint32_t row = i / size.bins;
      const std::uint32_t bin = i % size.bins;
      WindowLine line(windows, digit, row, bin);
      for (std::uint32_t pad = 0; pad < size.pads; ++pad)
        window[(row * size.pads + pad) * size.bins + bin] = line.read(pad);
    }
    if (lane_index() < size.index_values)
      window[size.cells() + lane_index()] = index_value(windows.sites, digit, lane_index());
  }
}

/// Step 1, window, with a thread and a search for each element.
__global__ void fill_window_elements(Windows windows, Span<float> out) {
  const std::size_t i = global_thread_index();
  if (i >= out.size()) return;
  const nn::Window size = windows.size;
  const std::uint32_t digit = windows.sites.digit(i / size.size());
  const std::uint32_t element = i % size.size();
  out[i] = element >= size.cells()
               ? index_value(windows.sites, digit, element - size.cells())
               : WindowLine(windows, digit, element / size.bins / size.pads, element % size.bins)
                     .read(element / size.bins % size.pads);
}

}  // namespace

DeviceArray<std::uint16_t> share_charges(Stream& stream, const SharedCells& shared,
                                         const Fragments& fragments) {
  DeviceArray<std::uint16_t> values(stream, shared.cells.cell.size(), "cell shares");
  launch(take_shares, one_thread_per(values.size()), stream, shared, fragments, values);
  return values;
}

void fill_windows(Stream& stream, const PeakSites& sites, ConstSpan<std::uint16_t> values,
                  const Settings& settings, Span<float> windows) {
  const Windows source{sites, values, nn::Window(settings.nn),
                       static_cast<float>(settings.nn.boundary)};
  if (settings.processing.nn_fill == NnFill::kWhole) {
    launch(fill_whole_windows, about_one_warp_per(sites.slots.size()), stream, source, windows);
  } else {
    launch(fill_window_elements, one_thread_per(windows.size()), stream, source, windows);
  }
}

}  // namespace driftlock::gpu
