// A thread for each page finds its groups of samples, a thread for each sample decodes it, and a
// radix sort puts them in the order of digits.

#include <driftlock/gpu/kernels/unpacking/page_walk.hpp>
#include <driftlock/gpu/primitives/primitives.hpp>
#include <driftlock/gpu/primitives/search.hpp>

namespace driftlock::gpu {
namespace {

constexpr int kCellBits = std::bit_width(make_cell(kMaxLastTimeBin, kCellsPerTimeBin - 1));
constexpr int kKeyBits = kCellBits + std::bit_width(kGlobalRows);
constexpr int kFaultBits = 4;

__device__ void note_fault(Span<std::uint32_t> first_fault, std::uint32_t entry, PageFault fault) {
  atomicMin(&first_fault[0], entry << kFaultBits | static_cast<std::uint32_t>(fault));
}

/// A faulty page is left without groups or samples.
__global__ void count_groups(PagesView pages, Geometry geometry, PageClock clock,
                             Span<std::uint32_t> group_counts, Span<std::uint32_t> sample_counts,
                             Span<std::uint32_t> first_fault) {
  const std::size_t entry = global_thread_index();
  if (entry >= pages.entries.size()) return;
  std::uint32_t groups = 0;
  const auto count = [&](const SampleGroup&, std::uint32_t) { ++groups; };
  const PageFault fault = PageWalk<decltype(count)>(pages, geometry, entry, clock, count).run();
  if (fault != PageFault::kNone) return note_fault(first_fault, entry, fault);
  group_counts[entry] = groups;
  sample_counts[entry] = pages.entries[entry].samples;
}

__global__ void list_groups(PagesView pages, Geometry geometry, PageClock clock,
                            ConstSpan<std::uint32_t> page_groups,
                            ConstSpan<std::uint32_t> page_samples, Span<SampleGroup> groups,
                            Span<std::uint32_t> group_samples) {
  const std::size_t entry = global_thread_index();
  if (entry >= pages.entries.size() || page_groups[entry] == page_groups[entry + 1]) return;
  std::uint32_t slot = page_groups[entry];
  std::uint32_t first_sample = page_samples[entry];
  const auto list = [&](const SampleGroup& group, std::uint32_t samples) {
    groups[slot] = group;
    group_samples[slot++] = first_sample;
    first_sample += samples;
  };
  PageWalk<decltype(list)>(pages, geometry, entry, clock, list).run();
}

__global__ void decode_samples(PagesView pages, ConstSpan<PadAddress> pad_map,
                               ConstSpan<std::uint32_t> page_groups,
                               ConstSpan<std::uint32_t> page_samples, ConstSpan<SampleGroup> groups,
                               ConstSpan<std::uint32_t> group_samples, Span<std::uint64_t> keys,
                               Span<std::uint32_t> order, Span<std::uint16_t> values) {
  const std::size_t i = global_thread_index();
  if (i >= keys.size()) return;
  const std::uint32_t entry = find_group(page_samples, i);
  const std::uint32_t g =
      lower_bound(group_samples.data(), page_groups[entry], page_groups[entry + 1], i + 1) - 1;
  const SampleGroup group = groups[g];
  const std::uint32_t within = i - group_samples[g];

  PadAddress address{group.row, static_cast<std::uint8_t>(group.first + within)};
  if (group.mask != 0) {
    std::uint32_t mask = group.mask;
    for (std::uint32_t skipped = 0; skipped < within; ++skipped) mask &= mask - 1;
    address = pad_map[group.first + __popc(~mask & (mask - 1))];
  }
  const std::uint32_t sector = pages.entries[entry].stream / kStreamsPerSector;
  keys[i] = std::uint64_t{sector * kRows + address.row} << kCellBits |
            make_cell(group.time_bin, address.pad);
  order[i] = i;

  const std::uint32_t rank = group.rank + within;
  const std::uint32_t width = pages.version == 1 ? 10 : 12;
  // Version 3 leaves four bits unused after every fifth sample.
  const std::uint32_t bit = rank * width + (pages.version == 3 ? rank / 5 * 4 : 0);
  values[i] = pages.word(entry, group.values + bit / 8) >> bit % 8 & ((1U << width) - 1);
}

__global__ void write_digits(ConstSpan<std::uint64_t> keys, ConstSpan<std::uint32_t> order,
                             ConstSpan<std::uint16_t> values, float adc_per_unit,
                             ConstSpan<std::uint32_t> page_samples, Span<Cell> cells,
                             Span<float> charge_adc, Span<std::uint32_t> first_fault) {
  const std::size_t i = global_thread_index();
  if (i >= keys.size()) return;
  cells[i] = keys[i] % (1U << kCellBits);
  charge_adc[i] = adc_per_unit * static_cast<float>(values[order[i]]);
  if (i > 0 && keys[i - 1] == keys[i])
    note_fault(first_fault, find_group(page_samples, order[i]), PageFault::kRepeatedCell);
}

}  // namespace

DeviceDigits unpack(Stream& stream, Geometry geometry, const Pages& host_pages,
                    const Settings& settings) {
  const PageClock clock(host_pages, settings);
  const DeviceArray<std::byte> bytes(stream, host_pages.bytes(), "pages");
  const DeviceArray<PageEntry> entries(stream, host_pages.entries(), "page entries");
  const DeviceArray<StreamLayout> layouts(stream, stream_layouts(), "stream layouts");
  const DeviceArray<PadAddress> pads(stream, pad_map(), "pad map");
  const PagesView pages{{reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()},
                        entries,
                        layouts,
                        host_pages.version()};

  auto page_groups = make_counts(stream, entries.size(), "page group starts");
  auto page_samples = make_counts(stream, entries.size(), "page sample starts");
  auto first_fault = no_indices(stream, 1, "first page fault");
  launch(count_groups, one_thread_per(entries.size()), stream, pages, geometry, clock, page_groups,
         page_samples, first_fault);
  DeviceArray<SampleGroup> groups(stream, scan_to_starts(stream, page_groups), "sample groups");
  DeviceArray<std::uint32_t> group_samples(stream, groups.size(), "group sample starts");
  const std::uint32_t count = scan_to_starts(stream, page_samples);
  launch(list_groups, one_thread_per(entries.size()), stream, pages, geometry, clock, page_groups,
         page_samples, groups, group_samples);

  DeviceArray<std::uint64_t> keys(stream, count, "sample keys");
  DeviceArray<std::uint32_t> order(stream, count, "sample order");
  DeviceArray<std::uint16_t> values(stream, count, "sample values");
  launch(decode_samples, one_thread_per(count), stream, pages, pads, page_groups, page_samples,
         groups, group_samples, keys, order, values);
  sort_pairs(stream, keys, order, kKeyBits);

  DeviceDigits digits{group_starts(stream, keys, kGlobalRows, kCellBits),
                      {stream, count, "digit cells"},
                      {stream, count, "digit charges"}};
  launch(write_digits, one_thread_per(count), stream, keys, order, values,
         pages.version == 1 ? 1.0F : 0.25F, page_samples, digits.cell, digits.charge_adc,
         first_fault);
  if (const std::uint32_t fault = first_fault.read(0); fault != kNoIndex) {
    refuse_page(host_pages.entries()[fault >> kFaultBits],
                static_cast<PageFault>(fault % (1U << kFaultBits)), clock);
  }
  return digits;
}

}  // namespace driftlock::gpu
