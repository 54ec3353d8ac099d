// From peaks to packed clusters, one peak to a lane.

/// The 5 x 5 cells around each lane's peak, by time and pad.
using Block = std::array<std::array<Ints, 5>, 5>;

HWY_INLINE Block load_block(const std::int32_t* image, const std::int32_t* peaks) {
  Block block;
  for (std::ptrdiff_t time = -2; time <= 2; ++time) {
    const std::array<Ints, 4> quad = load_quads(image, peaks, time * kStride - 2);
    block[time + 2] = {quad[0], quad[1], quad[2], quad[3],
                       load_quads(image, peaks, time * kStride + 2)[0]};
  }
  return block;
}

struct Sums {
  Ints charge, pad, pad2, time, time2;
  Ints split_pad, split_time;
  Ints share_left, share_right;  ///< Of the two cells beside the peak.
};

HWY_INLINE Ints charge_in(Ints cell) {
  return hn::ShiftRight<cell_bits::kChargeShift>(hn::And(cell, ints(cell_bits::kCharge)));
}

/// Adds the member cell at an offset, which `sharers` peaks share, and returns its share. A float
/// quotient of such small numbers has the right whole part.
template <int kPad, int kTime>
HWY_INLINE Ints add_member(Sums& sums, Ints cell, Ints sharers) {
  const Ints share = to_ints(to_floats(charge_in(cell)) / to_floats(hn::Max(sharers, ints(1))));
  const Ints minus_split = hn::VecFromMask(kInt, sharers > ints(1));
  sums.charge += share;
  if constexpr (kPad != 0) {
    sums.pad += share * ints(kPad);
    sums.pad2 += share * ints(kPad * kPad);
    sums.split_pad -= minus_split;
  }
  if constexpr (kTime != 0) {
    sums.time += share * ints(kTime);
    sums.time2 += share * ints(kTime * kTime);
    sums.split_time -= minus_split;
  }
  return share;
}

template <int kPad, int kTime>
HWY_INLINE void add_outer(Sums& sums, const Block& block, IntMask reached) {
  const Ints cell = block[kTime + 2][kPad + 2];
  const IntMask far = hn::And(cell, ints(cell_bits::kInnerPeaks)) == ints(0);
  const Ints member = hn::IfThenElseZero(hn::And(reached, far), cell);
  add_member<kPad, kTime>(sums, member, hn::And(member, ints(cell_bits::kOuterPeaks)));
}

/// Adds an inner cell and the outer cells that it leads to, and returns the inner cell's share.
template <int kPad, int kTime>
HWY_INLINE Ints add_direction(Sums& sums, const Block& block, Ints gate) {
  const Ints cell = block[kTime + 2][kPad + 2];
  const Ints share = add_member<kPad, kTime>(
      sums, cell,
      hn::ShiftRight<cell_bits::kInnerShift>(hn::And(cell, ints(cell_bits::kInnerPeaks))));
  const IntMask reached = share > gate;
  add_outer<2 * kPad, 2 * kTime>(sums, block, reached);
  if constexpr (kPad != 0 && kTime != 0) {
    add_outer<kPad, 2 * kTime>(sums, block, reached);
    add_outer<2 * kPad, kTime>(sums, block, reached);
  }
  return share;
}

HWY_INLINE Sums sum_members(const Block& block, Ints peak_charge, Ints gate) {
  const Ints zero = ints(0);
  Sums sums{peak_charge, zero, zero, zero, zero, zero, zero, zero, zero};
  add_direction<-1, -1>(sums, block, gate);
  add_direction<0, -1>(sums, block, gate);
  add_direction<1, -1>(sums, block, gate);
  sums.share_left = add_direction<-1, 0>(sums, block, gate);
  sums.share_right = add_direction<1, 0>(sums, block, gate);
  add_direction<-1, 1>(sums, block, gate);
  add_direction<0, 1>(sums, block, gate);
  add_direction<1, 1>(sums, block, gate);
  return sums;
}

/// `distance` counts pads from the row's end, and `outward` is the share of the next pad that way.
HWY_INLINE Mask at_edge(Floats distance, Ints outward, const ClusterSettings& settings) {
  const Mask outermost = distance < 0.5F;
  if (!settings.wide_edge) return outermost;
  return outermost || (distance < 1.5F && as_mask(outward > ints(kChargeUnits - 1)));
}

HWY_INLINE Ints flag_if(Mask mask, std::uint32_t flag) {
  return hn::IfThenElseZero(as_int_mask(mask), ints(static_cast<std::int32_t>(flag << 24)));
}

/// The three 32-bit words of a Cluster.
struct PackedClusters {
  std::array<std::array<std::int32_t, kLanes>, 3> words;
  std::uint32_t kept;  ///< One bit per lane.
};

HWY_INLINE PackedClusters pack(const Sums& sums, Ints peak_charge, Floats peak_pad,
                               Floats peak_time, float last_pad, const ClusterSettings& settings) {
  const Floats charge = to_floats(sums.charge);
  Moments<Floats> pad = moments_of(charge, to_floats(sums.pad), to_floats(sums.pad2), peak_pad);
  const Moments<Floats> time =
      moments_of(charge, to_floats(sums.time), to_floats(sums.time2), peak_time);

  const Mask low_edge = at_edge(peak_pad, sums.share_left, settings);
  const Mask high_edge = at_edge(last_pad - peak_pad, sums.share_right, settings);
  if (settings.wide_edge) {
    pad.centre = choose(low_edge, lesser(pad.centre, peak_pad), pad.centre);
    pad.centre = choose(high_edge, greater(pad.centre, peak_pad), pad.centre);
  }

  const Ints total = hn::ShiftRight<4>(sums.charge + ints(kChargeUnits / 2));
  const Mask single_pad = pad.sigma <= 0.0F;
  const Mask single_time = time.sigma <= 0.0F;
  const Mask kept =
      as_mask(total > ints(settings.total_cut)) && time.centre >= settings.time_shift &&
      (!single_time || as_mask(peak_charge > ints(settings.single_time_cut * kChargeUnits))) &&
      (!single_pad || as_mask(peak_charge > ints(settings.single_pad_cut * kChargeUnits)));

  const Ints too_few = ints(settings.split_minimum - 1);
  const Ints flags = flag_if(as_mask(sums.split_pad > too_few), kFlagSplitPad) |
                     flag_if(as_mask(sums.split_time > too_few), kFlagSplitTime) |
                     flag_if(low_edge || high_edge, kFlagEdge) |
                     flag_if(single_pad || single_time, kFlagSingle);
  PackedClusters packed;
  store(to_ints(pack_position(time.centre - settings.time_shift)) | flags, packed.words[0].data());
  store(to_ints(pack_position(pad.centre)) | hn::ShiftLeft<16>(to_ints(pack_width(time.sigma))) |
            hn::ShiftLeft<24>(to_ints(pack_width(pad.sigma))),
        packed.words[1].data());
  store(hn::ShiftRight<4>(peak_charge) | hn::ShiftLeft<16>(total), packed.words[2].data());
  packed.kept = lane_bits(kept);
  return packed;
}

/// Writes the clusters of `peaks` that pass the cuts, and returns their number. Image cell 0 lies
/// at pad 0 of `origin_bin`.
inline std::size_t measure_clusters(const std::int32_t* image, ConstSpan<std::int32_t> peaks,
                                    std::int32_t origin_bin, const RowTask& task,
                                    FoundCluster* found) {
  const ClusterSettings settings = task.conditions.settings.cluster;
  const auto last_pad = static_cast<float>(row_geometry()[task.global_row % kRows].pads - 1);
  const Ints gate = ints(settings.bridge_threshold * kChargeUnits);
  std::size_t count = 0;
  for (std::size_t i = 0; i < peaks.size(); i += kLanes) {
    const Ints place = load(&peaks[i]);
    const Floats bin = to_floats(to_ints(to_floats(place) / static_cast<float>(kStride)));
    const Floats pad = to_floats(place) - bin * static_cast<float>(kStride);
    const Block block = load_block(image, &peaks[i]);
    const Ints peak_charge = charge_in(block[2][2]);
    const PackedClusters packed = pack(sum_members(block, peak_charge, gate), peak_charge, pad,
                                       bin + static_cast<float>(origin_bin), last_pad, settings);
    for (std::size_t lane = 0; lane < std::min<std::size_t>(kLanes, peaks.size() - i); ++lane) {
      const std::array words{packed.words[0][lane], packed.words[1][lane], packed.words[2][lane],
                             peaks[i + lane]};
      found[count] = std::bit_cast<FoundCluster>(words);
      count += packed.kept >> lane & 1;
    }
  }
  return count;
}
