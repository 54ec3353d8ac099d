// Steps 1, 4, 6, 10 and 11 of docs/compression.md. The other steps lose nothing and undo each
// other, so a round trip checks them. The numbers are written out as on that page, so that a wrong
// constant in the stages is not repeated here.

#include <driftlock/properties/oracles.hpp>

#include <algorithm>
#include <cmath>

namespace driftlock::oracle {
namespace {

template <class T>
void truncate(T& value, int bits, int limit) {
  const int length = std::bit_width(value);
  if (bits == 0 || length <= bits) return;
  const double unit = std::pow(2, length - bits);
  value = static_cast<T>(std::min(limit - 1.0, unit * std::floor(value / unit + 0.5)));
}

/// Step 6, truncation.
Cluster truncated(Cluster c, const CompressSettings& settings) {
  if ((settings.modes & kModeTruncation) == 0) return c;
  truncate(c.qmax, settings.charge_bits, 1024);
  truncate(c.qtot, settings.charge_bits, 25600);
  truncate(c.sigma_pad_packed, settings.width_bits, 256);
  truncate(c.sigma_time_packed, settings.width_bits, 256);
  return c;
}

/// Step 1, rejection. A claim has its track in the low 26 bits. Bit 28 marks a primary leg, and bit
/// 26 a cluster that the fit could not reach.
bool is_dropped(std::uint32_t claim, const MergedTracks& tracks, const Settings& settings) {
  if (settings.compress.reject == 0) return false;
  if (claim == 0) return settings.compress.reject == 2;
  const float field = std::fabs(settings.run.bz);
  const float q = std::fabs(tracks.records[claim % (1U << 26)].state.q_over_pt) *
                  (field > 0.1F ? field / 5.00668F : 1);
  return (claim >> 28 & 1) == 0 || (claim >> 26 & 1) == 1 || q > settings.compress.reject_q;
}

}  // namespace

std::array<std::uint32_t, 7> canonical_key(const Cluster& c) {
  return {c.time_packed(), c.pad_packed, c.sigma_time_packed, c.sigma_pad_packed, c.qmax,
          c.qtot,          c.flags()};
}

/// Step 11, canonical order.
Clusters frame_of(std::vector<std::pair<std::uint32_t, Cluster>> clusters) {
  std::sort(clusters.begin(), clusters.end(), [](const auto& a, const auto& b) {
    return std::pair(a.first, canonical_key(a.second)) <
           std::pair(b.first, canonical_key(b.second));
  });
  Clusters frame;
  for (const auto& [row, cluster] : clusters) {
    ++frame.row_start[row];
    frame.records.push_back(cluster);
  }
  counts_to_starts(frame.row_start);
  return frame;
}

Clusters round_trip(const Clusters& clusters, const MergedTracks& tracks,
                    const Settings& settings) {
  // Step 10, time shift, in 64ths of a time bin. A triggered frame ends at time bin 600.
  const double shift = std::floor(64.0 * settings.decode.time_shift + 0.5);
  const double last = 64.0 * (settings.run.last_time_bin == 0 ? 600 : settings.run.last_time_bin);
  std::vector<std::pair<std::uint32_t, Cluster>> all;
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    for (ClusterId id = clusters.row_start[row]; id < clusters.row_start[row + 1]; ++id) {
      if (!tracks.attachment.empty() && is_dropped(tracks.attachment[id], tracks, settings))
        continue;
      Cluster c = clusters.records[id];
      if (settings.decode.time_shift != 0) {
        c.set_time_and_flags(
            static_cast<std::uint32_t>(std::clamp(c.time_packed() + shift, 0.0, last)), c.flags());
      }
      all.emplace_back(row, truncated(c, settings.compress));
    }
  }
  return frame_of(all);
}

/// Step 4, order. There is one key for each value of `compress.order`.
std::vector<Cluster> unattached_order(ConstSpan<Cluster> row, const CompressSettings& settings) {
  const auto key = [&](const Cluster& c) {
    const std::uint32_t time = c.time_packed();
    const std::uint32_t pad = c.pad_packed;
    const std::array<std::pair<std::uint32_t, std::uint32_t>, 5> keys{
        {{time, 0}, {pad, 0}, {time / 8, pad}, {pad / 8, time}, {0, 0}}};
    return std::pair(keys.at((settings.modes & kModeDifferences) != 0 ? settings.order : 4),
                     canonical_key(c));
  };
  std::vector<Cluster> sorted(row.begin(), row.end());
  std::sort(sorted.begin(), sorted.end(),
            [&](const Cluster& a, const Cluster& b) { return key(a) < key(b); });
  for (Cluster& c : sorted) c = truncated(c, settings);
  return sorted;
}

}  // namespace driftlock::oracle
