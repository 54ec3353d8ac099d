#pragma once

#include <driftlock/core/clusters.hpp>
#include <driftlock/gpu/runtime/vendor.hpp>

namespace driftlock::gpu {

/// The canonical order of clusters as two integers: by `place`, and then by `shape`.
struct CanonicalKey {
  static constexpr int kRowShift = 40;
  static constexpr int kPlaceBits = kRowShift + 13;
  static constexpr int kShapeBits = 56;
  static constexpr std::uint64_t kPlacesPerBin = std::uint64_t{kPositionUnits} << 16;

  __device__ CanonicalKey(const Cluster& c, std::uint64_t global_row)
      : place(global_row << kRowShift | std::uint64_t{c.time_packed()} << 16 | c.pad_packed),
        shape(std::uint64_t{c.sigma_time_packed} << 48 | std::uint64_t{c.sigma_pad_packed} << 40 |
              std::uint64_t{c.qmax} << 24 | std::uint64_t{c.qtot} << 8 | c.flags()) {}

  __device__ bool operator<(const CanonicalKey& other) const {
    return place != other.place ? place < other.place : shape < other.shape;
  }

  std::uint64_t place, shape;
};

}  // namespace driftlock::gpu
