// Step 6 of docs/merging.md, loopers: the ends of legs pair up, and the legs are numbered.

#include <driftlock/gpu/primitives/primitives.hpp>
#include "gpu/kernels/merging/slope_index.hpp"
#include "gpu/kernels/merging/steps.hpp"

namespace driftlock::gpu {
namespace {

using formulas::LooseEnd;

/// An end that looks for a partner. End 2 i is the inner end of track i, and end 2 i + 1 its outer
/// end. Partners are in the same group: groups 0 and 1 are the inner ends on sides A and C, and
/// groups 2 and 3 the outer ends.
struct Offer {
  LooseEnd end;
  std::uint32_t group;  ///< kNoIndex if the track is too stiff to turn.
};

__global__ void offer_ends(ConstSpan<LegFit> fits, ConstSpan<std::uint32_t> kept,
                           MergingModel model, Span<Offer> offers, Span<std::uint64_t> keys,
                           Span<std::uint32_t> items) {
  const std::size_t i = global_thread_index();
  if (i >= offers.size()) return;
  const LegFit& fit = fits[kept[i / 2]];
  const bool outer = i % 2 == 1;
  const bool turns =
      formulas::nominal_q(outer ? fit.outer : fit.inner, model.tracking) >= model.merge.looper_q;
  const std::uint32_t group =
      outer ? 2 + fit.outer_sector / kSectorsPerSide : fit.inner_sector / kSectorsPerSide;
  const LooseEnd end = formulas::loose_end(fit, outer, model.tracking.field);
  offers[i] = {end, turns ? group : kNoIndex};
  keys[i] = turns ? slope_key(group, slope_bin(end.dz_ds), end.z) : kNoSlopeKey;
  items[i] = i;
}

/// Each end chooses the end that matches it best, or kNoIndex.
__global__ void choose_turns(ConstSpan<Offer> offers, SlopeIndex index, MergeSettings settings,
                             Span<std::uint32_t> partners) {
  const std::size_t i = global_thread_index();
  if (i >= offers.size()) return;
  const Offer own = offers[i];
  std::uint32_t best = kNoIndex;
  float least = 0;
  const auto consider = [&](std::uint32_t other) {
    const LooseEnd end = offers[other].end;
    if (other == i || formulas::absolute(own.end.dz_ds + end.dz_ds) > settings.max_slope ||
        formulas::absolute(own.end.z - end.z) > kMaxPartnerZCm) {
      return;
    }
    const float chi2 = formulas::turn_chi2(own.end, end);
    if (!(chi2 < settings.looper_chi2)) return;
    if (best != kNoIndex && (chi2 > least || (chi2 == least && other > best))) return;
    least = chi2;
    best = other;
  };
  if (own.group != kNoIndex) {
    index.for_each_about(own.group, -own.end.dz_ds, own.end.z, settings.max_slope, consider);
  }
  partners[i] = best;
}

/// Two legs are partners if their ends chose each other. Each leg steps to its lowest partner for
/// as long as that is lower, and counts the steps.
__global__ void walk_to_primary(ConstSpan<LegFit> fits, ConstSpan<std::uint32_t> kept,
                                ConstSpan<std::uint32_t> partners, Span<MergedTrack> tracks) {
  const std::size_t i = global_thread_index();
  if (i >= tracks.size()) return;
  const auto is_below = [&](std::uint32_t a, std::uint32_t b) {
    const float height_a = formulas::leg_height(fits[kept[a]]);
    const float height_b = formulas::leg_height(fits[kept[b]]);
    return height_a < height_b || (height_a == height_b && a < b);
  };
  std::uint32_t leg = 0;
  std::uint32_t primary = i;
  for (;; ++leg) {
    std::uint32_t lowest = primary;
    for (std::uint32_t end = 2 * primary; end < 2 * primary + 2; ++end) {
      const std::uint32_t other = partners[end];
      if (other != kNoIndex && partners[other] == end && is_below(other / 2, lowest)) {
        lowest = other / 2;
      }
    }
    if (lowest == primary) break;
    primary = lowest;
  }
  tracks[i].leg = leg;
  tracks[i].primary = primary;
}

}  // namespace

/// Step 6, loopers.
void number_legs(Stream& stream, ConstSpan<LegFit> fits, ConstSpan<std::uint32_t> kept,
                 const MergingModel& model, Span<MergedTrack> tracks) {
  if (!model.has_field) return;
  const std::size_t ends = 2 * tracks.size();
  DeviceArray<Offer> offers(stream, ends, "leg ends");
  DeviceArray<std::uint64_t> keys(stream, ends, "leg end keys");
  DeviceArray<std::uint32_t> order(stream, ends, "leg end order");
  launch(offer_ends, one_thread_per(ends), stream, fits, kept, model, offers, keys, order);
  sort_pairs(stream, keys, order, kSlopeKeyBits);
  DeviceArray<std::uint32_t> partners(stream, ends, "leg end partners");
  launch(choose_turns, one_thread_per(ends), stream, offers, SlopeIndex{keys, order}, model.merge,
         partners);
  launch(walk_to_primary, one_thread_per(tracks.size()), stream, fits, kept, partners, tracks);
}

}  // namespace driftlock::gpu
