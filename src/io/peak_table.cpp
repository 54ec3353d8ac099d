#include "src/io/fields.hpp"

#include <fmt/core.h>

namespace driftlock::io {
namespace {

void add_lines(Table& table, const char* name, const nn::Peaks& peaks,
               const HostArray<float>& lines) {
  const std::size_t width = peaks.width_of(lines);
  for (std::size_t place = 0; place < width; ++place) {
    table.fields.push_back(field(fmt::format("{}_{}", name, place), "", peaks.records,
                                 [&peaks, &lines, width, place](const nn::Peak& peak) {
                                   return lines[(&peak - peaks.records.data()) * width + place];
                                 }));
  }
}

}  // namespace

std::string estimate_field_name(std::size_t which, std::size_t member) {
  return fmt::format("{}_{}", which == 0 ? "first" : "second", nn::kEstimateNames[member]);
}

Table table_of(const nn::Peaks& peaks) {
  using nn::Peak;
  const HostArray<Peak>& r = peaks.records;
  Table table{"peaks", peaks.size(), row_fields(peaks.row_start), 4};
  add(table.fields,
      {field("pad", "", r, [](const Peak& p) { return static_cast<std::uint8_t>(pad_of(p.cell)); }),
       field("time", "time bin", r, [](const Peak& p) { return time_bin_of(p.cell); }),
       field("charge", "1/16 ADC count", r, &Peak::charge), field("label", "", r, &Peak::label),
       field("estimated", "", r, &Peak::estimated)});
  for (const std::size_t which : {0, 1}) {
    for (std::size_t m = 0; m < nn::kEstimateFields; ++m) {
      table.fields.push_back(
          field(estimate_field_name(which, m), nn::kEstimateUnits[m], r,
                [=](const Peak& p) { return p.estimates[which].*nn::kEstimateMembers[m]; }));
    }
  }
  add_lines(table, "score", peaks, peaks.scores);
  add_lines(table, "window", peaks, peaks.windows);
  return table;
}

}  // namespace driftlock::io
