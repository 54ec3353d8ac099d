// From a tile's digits to its peaks, and the peaks' claims on the cells around them.

/// The digits of a tile and its halo. `place[-1]` and `place[count]` may be read.
struct Tile {
  const std::int32_t* place;
  const std::int32_t* cell;
  std::uint32_t count;
  std::int32_t origin;  ///< The place in the row of image cell 0.
};

/// The five pads around a peak, in as few vectors as the target allows.
using WindowTag = hn::CappedTag<std::int32_t, 8>;
inline constexpr WindowTag kWindow;
inline constexpr std::int32_t kWindowLanes = hn::MaxLanes(kWindow);
using WindowRow = std::array<std::int32_t, 8>;

/// Repeats a list's last place to fill its last vector, so that every lane may be read.
HWY_INLINE void fill_last_vector(std::int32_t* list, std::uint32_t count) {
  if (count > 0) store(ints(list[count - 1]), list + count);
}

/// The digits above the cut that beat their neighbours in the same time bin. Those are their
/// neighbours in the list too, so this rejects most digits without a look at the image.
inline std::uint32_t find_survivors(const Tile& tile, int peak_cut, std::int32_t* survivors) {
  const Ints below_least = ints((((peak_cut + 1) * kChargeUnits) << cell_bits::kChargeShift) - 1);
  std::uint32_t count = 0;
  for (std::uint32_t i = 0; i < tile.count; i += kLanes) {
    const Ints place = load(tile.place + i);
    const Ints cell = load(tile.cell + i);
    const IntMask left_wins =
        hn::And(load(tile.place + i - 1) == place - ints(1),
                load(tile.cell + i - 1) > hn::Or(cell, ints(cell_bits::kBelowCharge)));
    const IntMask right_wins =
        hn::And(load(tile.place + i + 1) == place + ints(1),
                load(tile.cell + i + 1) > hn::And(cell, ints(cell_bits::kCharge)));
    const IntMask out =
        hn::Or(hn::Or(left_wins, right_wins), hn::TestBit(cell, ints(cell_bits::kNoisy)));
    const IntMask in =
        hn::And(cell > below_least, hn::FirstN(kInt, std::min(kLanes, tile.count - i)));
    count += store_chosen(place - ints(tile.origin), hn::AndNot(out, in), survivors + count);
  }
  fill_last_vector(survivors, count);
  return count;
}

/// The survivors that also beat their six neighbours in the other time bins. Ties go to the higher
/// pad, then to the later time.
inline std::uint32_t find_candidates(const std::int32_t* image, ConstSpan<std::int32_t> survivors,
                                     std::int32_t* candidates) {
  std::uint32_t count = 0;
  for (std::size_t i = 0; i < survivors.size(); i += kLanes) {
    const Ints place = load(&survivors[i]);
    const auto earlier = load_quads(image, &survivors[i], -kStride - 1);
    const auto later = load_quads(image, &survivors[i], kStride - 1);
    const Ints charge = hn::And(load_quads(image, &survivors[i], 0)[0], ints(cell_bits::kCharge));
    const Ints may_tie = hn::Max(hn::Max(earlier[0], later[0]), earlier[1]);
    const Ints must_lose = hn::Max(hn::Max(earlier[2], later[2]), later[1]);
    const IntMask wins =
        hn::AndNot(may_tie > hn::Or(charge, ints(cell_bits::kBelowCharge)), charge > must_lose);
    const IntMask listed = hn::FirstN(kInt, std::min<std::size_t>(kLanes, survivors.size() - i));
    count += store_chosen(place, hn::And(wins, listed), candidates + count);
  }
  return count;
}

/// Whether a candidate of greater charge lies within two pads and three time bins.
HWY_INLINE bool has_rival(const std::int32_t* candidate) {
  for (std::int32_t pad = -2; pad <= 2; pad += kWindowLanes) {
    auto greatest = hn::LoadU(kWindow, candidate + pad - std::ptrdiff_t{3} * kStride);
    for (std::ptrdiff_t time = -2; time <= 3; ++time) {
      greatest = hn::Max(greatest, hn::LoadU(kWindow, candidate + pad + time * kStride));
    }
    const auto rivals =
        hn::And(greatest > hn::Set(kWindow, *candidate), hn::FirstN(kWindow, 3 - pad));
    if (!hn::AllFalse(kWindow, rivals)) return true;
  }
  return false;
}

inline bool separated_from_rivals(const std::int32_t* candidate, const ClusterSettings& settings) {
  const std::int32_t charge = charge_of(*candidate);
  const auto is_valley = [&](std::int32_t pad, std::int32_t time) {
    const std::int32_t depth = charge - charge_of(candidate[time * kStride + pad]);
    return depth > settings.valley_depth * kChargeUnits &&
           255 * depth > settings.valley_fraction * charge;
  };
  for (std::int32_t time = -3; time <= 3; ++time) {
    for (std::int32_t pad = -2; pad <= 2; ++pad) {
      if (candidate[time * kStride + pad] <= *candidate) continue;
      if (is_valley(sign_of(pad), sign_of(time))) continue;
      if (std::abs(time) != 3 || !is_valley(sign_of(pad), 2 * sign_of(time))) return false;
    }
  }
  return true;
}

/// Marks the candidates in the image, and lists those that are peaks.
inline std::uint32_t find_peaks(std::int32_t* image, ConstSpan<std::int32_t> candidates,
                                const ClusterSettings& settings, std::int32_t* peaks) {
  for (const std::int32_t place : candidates) {
    image[place] |= cell_bits::kCandidate | cell_bits::kBridge;
  }
  std::uint32_t count = 0;
  for (const std::int32_t place : candidates) {
    if (!has_rival(image + place) || separated_from_rivals(image + place, settings)) {
      peaks[count++] = place;
    }
  }
  return count;
}

/// What a peak adds to the counts of five pads: by the distance in time from the peak, and by which
/// of the three inner cells on that side are bridges.
inline constexpr auto kClaims = [] {
  std::array<std::array<WindowRow, 8>, 3> claims{};
  for (std::int32_t distance = 0; distance <= 2; ++distance) {
    for (std::int32_t bridges = 0; bridges < 8; ++bridges) {
      for (std::int32_t pad = -2; pad <= 2; ++pad) {
        const bool inner = distance < 2 && pad > -2 && pad < 2;
        claims[distance][bridges][pad + 2] =
            inner ? 1 << cell_bits::kInnerShift : bridges >> (sign_of(pad) + 1) & 1;
      }
    }
  }
  return claims;
}();

HWY_INLINE void add_claims(std::int32_t* centre, const WindowRow& claims) {
  for (std::int32_t lane = 0; lane < 5; lane += kWindowLanes) {
    const auto cells = hn::LoadU(kWindow, centre - 2 + lane);
    const auto added =
        hn::IfThenZeroElse(cells == hn::Zero(kWindow), hn::LoadU(kWindow, &claims[lane]));
    hn::StoreU(cells + added, kWindow, centre - 2 + lane);
  }
}

HWY_INLINE std::int32_t bridges_around(const std::int32_t* centre) {
  using cell_bits::kBridge;
  return ((centre[-1] & kBridge) + 2 * (centre[0] & kBridge) + 4 * (centre[1] & kBridge)) >>
         cell_bits::kBridgeShift;
}

/// Peaks scatter their counts, which is far less work than each digit gathering them.
inline void count_sharing_peaks(std::int32_t* image, ConstSpan<std::int32_t> peaks) {
  for (const std::int32_t place : peaks) {
    std::int32_t* peak = image + place;
    const std::int32_t earlier = bridges_around(peak - kStride);
    const std::int32_t beside = bridges_around(peak);
    const std::int32_t later = bridges_around(peak + kStride);
    add_claims(peak - kStride - kStride, kClaims[2][earlier]);
    add_claims(peak - kStride, kClaims[1][earlier]);
    add_claims(peak, kClaims[0][beside]);
    add_claims(peak + kStride, kClaims[1][later]);
    add_claims(peak + kStride + kStride, kClaims[2][later]);
  }
}
