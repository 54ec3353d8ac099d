#include <driftlock/reference/clustering/noisy_pads.hpp>

#include <driftlock/core/formulas.hpp>

#include <algorithm>

namespace driftlock::reference {
namespace {

struct PadActivity {
  std::uint32_t bins = 0;
  std::uint32_t run = 0;
  std::uint32_t longest_run = 0;
  std::uint32_t next_bin = 0;  // Where the current run would go on.
  std::int32_t largest_charge = 0;
};

/// A pad with fewer digits than `least` cannot be noisy, and counting is far cheaper than judging.
bool any_pad_has(ConstSpan<Cell> cells, std::uint32_t least) {
  if (cells.size() < least) return false;
  std::array<std::uint32_t, kMaxPadsPerRow> digits{};
#pragma GCC unroll 8
  for (const Cell cell : cells) ++digits[pad_of(cell)];
  return *std::max_element(digits.begin(), digits.end()) >= least;
}

std::array<PadActivity, kMaxPadsPerRow> measure(ConstSpan<Cell> cells,
                                                const std::int32_t* image_cells) {
  std::array<PadActivity, kMaxPadsPerRow> pads{};
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::int32_t charge = charge_of(image_cells[i]);
    if (charge == 0) continue;
    PadActivity& pad = pads[pad_of(cells[i])];
    ++pad.bins;
    pad.run = pad.run * static_cast<std::uint32_t>(time_bin_of(cells[i]) == pad.next_bin) + 1;
    pad.next_bin = time_bin_of(cells[i]) + 1;
    pad.longest_run = std::max(pad.longest_run, pad.run);
    pad.largest_charge = std::max(pad.largest_charge, charge);
  }
  return pads;
}

/// A limit of 0 is never reached.
std::uint32_t limit_or_never(std::uint32_t limit) { return limit > 0 ? limit : kNoIndex; }

}  // namespace

std::optional<NoisySince> find_noisy_pads(const RowTask& task, ConstSpan<Cell> cells,
                                          const std::int32_t* image_cells) {
  const ClusterSettings& settings = task.conditions.settings.cluster;
  const std::uint32_t run_limit = limit_or_never(settings.noisy_run);
  const std::uint32_t exempt_from =
      limit_or_never(settings.noisy_exemption * formulas::kChargeUnits);
  std::optional<NoisySince> noisy;

  for (const Cell* next = cells.begin(); next != cells.end();) {
    const std::uint32_t fragment = task.fragments.owner_of(time_bin_of(*next));
    if (fragment >= task.fragments.examined()) break;
    const std::uint32_t end_bin = task.fragments.owned_end(fragment);
    const Cell* first = next;
    next = std::lower_bound(first, cells.end(), make_cell(end_bin, 0));
    const ConstSpan<Cell> owned(first, next - first);

    const std::uint32_t bins = end_bin - task.fragments.owned_begin(fragment);
    const std::uint32_t bin_limit = limit_or_never(settings.noisy_occupancy * bins / 1000);
    if (!any_pad_has(owned, std::min(bin_limit, run_limit))) continue;
    const auto activity = measure(owned, image_cells + (first - cells.begin()));
    for (std::uint32_t pad = 0; pad < kMaxPadsPerRow; ++pad) {
      const PadActivity& a = activity[pad];
      if (a.bins < bin_limit && a.longest_run < run_limit) continue;
      if (static_cast<std::uint32_t>(a.largest_charge) >= exempt_from) continue;
      if (settings.o2_noisy_pads && o2_overlooks_pad(task.global_row % kRows, pad)) continue;
      if (!noisy) noisy.emplace().fill(kNoIndex);
      (*noisy)[pad] = std::min((*noisy)[pad], fragment);
    }
  }
  return noisy;
}

}  // namespace driftlock::reference
