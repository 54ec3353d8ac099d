// Step 7 of docs/entropy-coding.md, decoding. Each SIMD lane has one chunk. The seven symbols of a
// cluster are decoded in all lanes at once, and the rare symbols and the raw bits one lane at a
// time. Highway compiles this file once for each instruction set.

#include "reference/compression/entropy_lanes.hpp"
#include "reference/compression/rans_reader.hpp"
#include "reference/parallel.hpp"
#include "reference/simd/targets.hpp"
#include "reference/stages.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "reference/compression/entropy_decoder.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace driftlock::reference::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using namespace entropy;

constexpr std::size_t kGroups = RansStates::kLanes / kGroupLanes;
using Numbers = LaneNumbers<kGroups>;
using Cursor = ChunkCursor<RansReader, CompressedWriter>;

/// Does what RansReader::symbol does, in the lanes that are `active`. `tables` brings the number of
/// each lane's table, and receives the symbol that was read with it.
HWY_NOINLINE void read_symbols(RansStates& rans, Numbers& tables, const Numbers& active) {
  constexpr hn::CappedTag<std::int32_t, kGroupLanes> kInt;
  constexpr hn::RebindToUnsigned<decltype(kInt)> kUnsigned;
  constexpr hn::Rebind<std::int16_t, decltype(kInt)> kShort;
  const auto* const ranges = reinterpret_cast<const std::int32_t*>(rans.ranges);
  const auto low_half = hn::Set(kInt, 0xFFFF);
  for (std::size_t lane = 0; lane < RansStates::kLanes; lane += hn::MaxLanes(kInt)) {
    const auto is_active = hn::PromoteTo(kInt, hn::Load(kShort, &active[lane])) > hn::Zero(kInt);
    const auto table =
        hn::IfThenElseZero(is_active, hn::PromoteTo(kInt, hn::Load(kShort, &tables[lane])));
    const auto state = hn::Load(kUnsigned, &rans.state[lane]);
    const auto slot = hn::BitCast(kInt, state) & hn::Set(kInt, (1 << kFrequencyBits) - 1);
    const auto entry = hn::ShiftLeft<RansStates::kLookupBits>(table) +
                       hn::ShiftRight<kFrequencyBits - RansStates::kLookupBits>(slot);
    auto symbol =
        hn::GatherOffset(kInt, reinterpret_cast<const std::int32_t*>(rans.lookup), entry) &
        hn::Set(kInt, 0xFF);
    auto offset = slot;
    auto frequency = slot;
    for (bool found = false; !found;) {
      const auto range =
          hn::GatherIndex(kInt, ranges, hn::ShiftLeft<std::countr_zero(kSymbols)>(table) + symbol);
      offset = slot - (range & low_half);
      frequency = hn::ShiftRight<16>(range);
      found = hn::AllTrue(kInt, offset < frequency);
      if (!found) symbol = symbol + hn::IfThenZeroElse(offset < frequency, hn::Set(kInt, 1));
    }
    hn::Store(hn::DemoteTo(kShort, hn::IfThenElseZero(is_active, symbol)), kShort, &tables[lane]);

    const auto back = hn::Load(kInt, &rans.back[lane]);
    const auto word = hn::GatherOffset(kInt, reinterpret_cast<const std::int32_t*>(rans.words),
                                       hn::ShiftLeft<1>(hn::Max(back, hn::Zero(kInt)))) &
                      low_half;
    const auto next = hn::BitCast(
        kInt, hn::BitCast(kUnsigned, frequency) * hn::ShiftRight<kFrequencyBits>(state) +
                  hn::BitCast(kUnsigned, offset));
    const auto is_low = hn::ShiftRight<16>(next) == hn::Zero(kInt);
    const auto refilled =
        hn::BitCast(kUnsigned, hn::IfThenElse(is_low, hn::ShiftLeft<16>(next) | word, next));
    const auto other = hn::Load(kUnsigned, &rans.other[lane]);
    const auto takes_turn = hn::RebindMask(kUnsigned, is_active);
    hn::Store(hn::IfThenElse(takes_turn, other, state), kUnsigned, &rans.state[lane]);
    hn::Store(hn::IfThenElse(takes_turn, refilled, other), kUnsigned, &rans.other[lane]);
    hn::Store(hn::Max(back + hn::VecFromMask(kInt, hn::And(is_low, is_active)), hn::Set(kInt, -2)),
              kInt, &rans.back[lane]);
  }
}

/// Step 7, decoding. Does what `code_chunk` does, for the chunks of all lanes together.
void decode_in_step(RansStates& rans, std::vector<Cursor>& cursors, bool rich) {
  LanePlaces<kGroups> places(cursors);
  std::vector<Contexts<Group>> contexts;
  contexts.reserve(kGroups);
  for (std::size_t g = 0; g < kGroups; ++g) contexts.emplace_back(rich, places.in_chain.group(g));
  ClusterSymbols<Numbers> s{};
  const auto known = [&s](std::size_t g) HWY_ATTR {
    return ClusterSymbols<Group>{
        s.flags.group(g), s.total.group(g), s.pad_width.group(g), s.time_width.group(g), {},
        s.pad.group(g),   s.time.group(g)};
  };
  const auto read = [&](Numbers& symbols, const Numbers& active, auto table_of) HWY_ATTR {
    for (std::size_t g = 0; g < kGroups; ++g) symbols.set_group(g, table_of(contexts[g], g));
    read_symbols(rans, symbols, active);
  };

  places.for_each_active([&](std::size_t lane) HWY_ATTR { places.advance(lane, cursors[lane]); });
  while (places.active_lanes != 0) {
    read(s.flags, places.active, [&](auto& c, std::size_t g) HWY_ATTR {
      c.restart(places.opens.group(g));
      c.set_row(places.row.group(g));
      return c.of_flags();
    });
    places.for_each_active([&](std::size_t lane)
                               HWY_ATTR { cursors[lane].code_step(s.flags[lane]); });
    read(s.total, places.active, [&](auto& c, std::size_t g) HWY_ATTR {
      c.set_flags(s.flags.group(g));
      return c.of_total();
    });
    read(s.pad_width, places.active,
         [&](auto& c, std::size_t g) HWY_ATTR { return c.of_pad_width(known(g)); });
    read(s.time_width, places.active,
         [&](auto& c, std::size_t g) HWY_ATTR { return c.of_time_width(known(g)); });
    read(s.peak, places.active,
         [&](auto& c, std::size_t g) HWY_ATTR { return c.of_peak(known(g)); });
    read(s.pad, places.has_position,
         [&](auto& c, std::size_t g) HWY_ATTR { return c.of_pad(known(g)); });
    read(s.time, places.has_position, [&](auto& c, std::size_t g) HWY_ATTR {
      return c.of_time(known(g), places.unattached_table.group(g));
    });
    for (std::size_t g = 0; g < kGroups; ++g) contexts[g].learn(known(g));
    places.for_each_active([&](std::size_t lane) HWY_ATTR {
      const auto at = [lane](const Numbers& numbers) -> std::uint32_t {
        return static_cast<std::uint16_t>(numbers[lane]);
      };
      cursors[lane].finish({at(s.flags), at(s.total), at(s.pad_width), at(s.time_width), at(s.peak),
                            at(s.pad), at(s.time)});
      places.advance(lane, cursors[lane]);
    });
  }
}

}  // namespace
}  // namespace driftlock::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace driftlock::reference {

CompressedClusters decode(const EncodedClusters& encoded, SimdTarget simd) {
  const EncodedIndex& index = encoded.index();
  const entropy::ChunkLayout layout(index.columns);
  HostArray<std::byte> bytes(index.columns.total_bytes);
  const CompressedWriter columns = columns_at(bytes.data(), index.columns);
  const HostArray<std::uint8_t> lookup = RansStates::make_lookup(index.tables);
  std::vector<std::uint8_t> is_sound(layout.chunks);
  for_each_batch(layout.chunks, RansStates::kLanes, [&](std::size_t first, std::size_t last) {
    const std::uint32_t base = index.word_start[first];
    // The lanes find their words by byte offsets of 31 bits.
    require_sound(index.word_start[last] - base < 1U << 30, "its chunks are too long");
    RansStates rans{index.tables.range.data(), lookup.data(), encoded.words().data() + base};
    std::vector<entropy::ChunkCursor<RansReader, CompressedWriter>> cursors;
    cursors.reserve(last - first);
    for (std::size_t chunk = first; chunk < last; ++chunk) {
      const RansReader reader(rans, chunk - first, index.word_start[chunk] - base,
                              index.word_start[chunk + 1] - base);
      cursors.emplace_back(reader, columns, layout, chunk, index.cluster_start);
    }
    DRIFTLOCK_SIMD_VERSION(simd, decode_in_step)(rans, cursors, layout.rich);
    for (std::size_t i = 0; i < cursors.size(); ++i) {
      is_sound[first + i] = cursors[i].is_sound() && cursors[i].coder().has_ended_well() ? 1 : 0;
    }
  });
  const auto bad = std::find(is_sound.begin(), is_sound.end(), 0);
  if (bad != is_sound.end()) refuse_chunk(bad - is_sound.begin());
  return CompressedClusters::seal(index.columns, std::move(bytes), index.detector);
}

}  // namespace driftlock::reference
#endif
