#include <driftlock/core/slices.hpp>

#include "src/base/interruption.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace driftlock {
namespace {

template <class T>
void append(HostArray<T>& to, const HostArray<T>& from) {
  to.insert(to.end(), from.begin(), from.end());
}

template <class Records>
void append_index(Records& records, const Records& later) {
  const std::uint64_t total = std::uint64_t{records.size()} + later.size();
  if (total >= kNoIndex) {
    throw InputError(fmt::format("{} records exceed the limit of {}", total, kNoIndex - 1));
  }
  for (std::uint32_t row = 0; row <= kGlobalRows; ++row)
    records.row_start[row] += later.row_start[row];
}

void append_peaks(nn::Peaks& peaks, const nn::Peaks& later) {
  append_index(peaks, later);
  append(peaks.records, later.records);
  append(peaks.scores, later.scores);
  append(peaks.windows, later.windows);
}

}  // namespace

void DigitSource::for_each_sector(const SectorVisitor& visit) const {
  for (std::uint32_t sector = 0; sector < kSectors; ++sector)
    visit(sector, sectors(sector, sector + 1));
}

std::size_t estimated_digits(const Product<Digits>& digits, std::uint32_t sector) {
  if (const auto source = digits.resident<DigitSource>()) return source->estimate(sector);
  const std::uint32_t* start = &digits.host().row_start[std::size_t{sector} * kRows];
  return start[kRows] - start[0];
}

Digits digits_of_sectors(const Product<Digits>& digits, std::uint32_t first, std::uint32_t end) {
  checkpoint();
  if (const auto source = digits.resident<DigitSource>()) return source->sectors(first, end);
  return digits_of_rows(digits.host(), first * kRows, end * kRows);
}

void for_each_sector(const Product<Digits>& digits, const Progress& progress,
                     const SectorVisitor& visit) {
  const auto visit_and_tell = [&](std::uint32_t sector, Digits some) {
    checkpoint();
    visit(sector, std::move(some));
    if (progress) progress(sector + 1, kSectors);
  };
  if (const auto source = digits.resident<DigitSource>())
    return source->for_each_sector(visit_and_tell);
  for (std::uint32_t sector = 0; sector < kSectors; ++sector)
    visit_and_tell(sector, digits_of_sectors(digits, sector, sector + 1));
}

std::vector<std::uint32_t> slice_starts(std::uint32_t count, std::size_t most,
                                        const std::function<std::size_t(std::uint32_t)>& size_of) {
  std::vector<std::uint32_t> starts{0};
  std::size_t size = 0;
  for (std::uint32_t part = 0; part < count; ++part) {
    const std::size_t more = size_of(part);
    if (size > 0 && more > 0 && size + more > most) {
      starts.push_back(part);
      size = 0;
    }
    size += more;
  }
  starts.push_back(count);
  return starts;
}

Digits digits_of_rows(const Digits& digits, std::uint32_t first, std::uint32_t end) {
  check_layout(digits);
  const std::uint32_t from = digits.row_start[first];
  const std::uint32_t to = digits.row_start[end];
  Digits some;
  for (std::uint32_t row = 0; row <= kGlobalRows; ++row)
    some.row_start[row] = std::clamp(digits.row_start[row], from, to) - from;
  some.cell.assign(digits.cell.begin() + from, digits.cell.begin() + to);
  some.charge_adc.assign(digits.charge_adc.begin() + from, digits.charge_adc.begin() + to);
  if (!digits.labels.present()) return some;

  const Lists& labels = digits.labels;
  if (labels.start[from] > labels.start[to] || labels.start[to] > labels.value.size()) {
    throw InputError("the digits' label index leaves the labels");
  }
  some.labels.start.assign(labels.start.begin() + from, labels.start.begin() + to + 1);
  for (std::uint32_t& start : some.labels.start) start -= labels.start[from];
  some.labels.value.assign(labels.value.begin() + labels.start[from],
                           labels.value.begin() + labels.start[to]);
  return some;
}

void append_rows(Digits& digits, const Digits& later) {
  append_index(digits, later);
  digits.labels.append(later.labels);
  append(digits.cell, later.cell);
  append(digits.charge_adc, later.charge_adc);
}

void append_rows(Clusters& clusters, const Clusters& later) {
  append_index(clusters, later);
  clusters.labels.append(later.labels);
  append(clusters.records, later.records);
  if (later.peaks)
    append_peaks(clusters.peaks ? *clusters.peaks : clusters.peaks.emplace(), *later.peaks);
  if (later.trace) {
    PeakCells& peaks = clusters.trace ? *clusters.trace : clusters.trace.emplace();
    check_layout(*later.trace);
    append_index(peaks, *later.trace);
    append(peaks.cell, later.trace->cell);
  }
}

std::size_t count_digits(const Product<Digits>& digits) {
  std::size_t count = 0;
  for (std::uint32_t sector = 0; sector < kSectors; ++sector)
    count += estimated_digits(digits, sector);
  return count;
}

}  // namespace driftlock
