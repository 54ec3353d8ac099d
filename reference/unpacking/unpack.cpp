// Runs steps 3 to 5 of docs/raw-pages.md, with one task for each read-out unit. Units are in the
// order of their rows, so each fills one stretch of the digits. The descriptors' sample counts tell
// beforehand where that lies.

#include "reference/parallel.hpp"
#include "reference/stages.hpp"
#include "reference/unpacking/page_reader.hpp"
#include "src/core/detector/row_table.hpp"

#include <array>

namespace driftlock::reference {
namespace {

constexpr std::uint32_t kUnits = kSectors * kRegions;

/// A raw page's index among the entries, and its fault. The least of these is the one to report.
using FaultyPage = std::pair<std::uint32_t, PageFault>;
constexpr FaultyPage kNoFaultyPage{kNoIndex, PageFault::kNone};

/// Reads one unit's raw pages, and does step 5, digits. Its digits start at index `slot`.
FaultyPage unpack_unit(const Pages& pages, std::uint32_t first_entry, std::uint32_t end_entry,
                       const PageClock& clock, std::uint32_t slot, Digits& digits) {
  FaultyPage first_fault = kNoFaultyPage;
  std::array<std::vector<Sample>, kRows> rows;
  std::vector<Sample> of_page;
  for (std::uint32_t entry = first_entry; entry < end_entry; ++entry) {
    of_page.clear();
    const PageFault fault = read_page(pages, entry, clock, of_page);
    if (fault != PageFault::kNone) first_fault = std::min(first_fault, {entry, fault});
    for (const Sample& sample : of_page) rows[sample.row].push_back(sample);
  }

  const auto before = [](const Sample& a, const Sample& b) { return a.cell < b.cell; };
  // A sample is in whole ADC counts in version 1, and in quarters in the others.
  const float adc_per_unit = pages.version() == 1 ? 1 : 0.25F;
  const std::uint32_t sector = pages.entries()[first_entry].stream / kStreamsPerSector;
  for (std::uint32_t row = 0; row < kRows; ++row) {
    std::vector<Sample>& samples = rows[row];
    if (samples.empty()) continue;
    if (!std::is_sorted(samples.begin(), samples.end(), before))
      std::stable_sort(samples.begin(), samples.end(), before);
    digits.row_start[sector * kRows + row] = samples.size();
    for (std::size_t i = 0; i < samples.size(); ++i, ++slot) {
      if (i > 0 && samples[i].cell == samples[i - 1].cell)
        first_fault = std::min(first_fault, {samples[i].entry, PageFault::kRepeatedCell});
      digits.cell[slot] = samples[i].cell;
      digits.charge_adc[slot] = adc_per_unit * static_cast<float>(samples[i].value);
    }
  }
  return first_fault;
}

}  // namespace

Digits unpack(const Pages& pages, const Settings& settings) {
  if (!is_alice(settings.detector)) {
    throw InputError(
        "raw pages have the format of ALICE's read-out, so they cannot be unpacked for " +
        describe_detector(settings.detector));
  }
  const PageClock clock(pages, settings);
  HostArray<std::uint32_t> entry_start(kUnits + 1, 0);
  HostArray<std::uint32_t> digit_start(kUnits + 1, 0);
  for (const PageEntry& entry : pages.entries()) {
    ++entry_start[entry.stream / 2];
    digit_start[entry.stream / 2] += entry.samples;
  }
  counts_to_starts(entry_start);
  counts_to_starts(digit_start);

  Digits digits;
  digits.cell.resize(digit_start.back());
  digits.charge_adc.resize(digit_start.back());
  std::vector<FaultyPage> first_faults(kUnits, kNoFaultyPage);
  for_each_index(kUnits, [&](std::uint32_t unit) {
    if (entry_start[unit] == entry_start[unit + 1]) return;
    first_faults[unit] = unpack_unit(pages, entry_start[unit], entry_start[unit + 1], clock,
                                     digit_start[unit], digits);
  });
  const auto [entry, fault] = *std::min_element(first_faults.begin(), first_faults.end());
  if (entry != kNoIndex) refuse_page(pages.entries()[entry], fault, clock);
  counts_to_starts(digits.row_start);
  return digits;
}

}  // namespace driftlock::reference
