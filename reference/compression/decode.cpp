// Decompression, which is steps 8 to 11 of docs/compression.md.

#include "reference/canonical_order.hpp"
#include "reference/compression/chains.hpp"
#include "reference/parallel.hpp"
#include "reference/stages.hpp"

namespace driftlock::reference {
namespace {

bool on_the_pads(std::uint32_t pad_packed, std::uint32_t global_row, const Detector& detector) {
  return pad_packed < detector.pads_in(global_row) * kPositionUnits;
}

/// Gives a chain's points their rows and sectors. All but the first still hold residuals.
void read_chain(std::uint32_t index, const Chain& chain, const CompressedReader& in,
                bool differences, ChainPoint* points) {
  std::uint8_t row = in.chain_row[index];
  std::uint8_t sector = in.chain_sector[index];
  points[0] = {in.chain_time[index], in.chain_pad[index], row, sector};
  for (std::uint32_t j = 1; j < chain.length; ++j) {
    const std::uint32_t step = chain.first_point - index + j - 1;
    row = ((differences ? row : 0) + in.row_step[step]) % kRows;
    sector = ((differences ? sector : 0) + in.sector_step[step]) % kSectors;
    points[j] = {in.time_residual[step], in.pad_residual[step], row, sector};
  }
}

/// Step 8, replay. Returns the positions of all attached clusters, in the order of their columns.
HostArray<ChainPoint> decode_chains(const CompressedHeader& header, const CompressedReader& in,
                                    const Detector& detector, SimdTarget simd) {
  std::vector<Chain> chains(header.chains);
  for (std::uint32_t i = 0, first = 0; i < header.chains; first += in.chain_length[i++]) {
    chains[i] = {first, in.chain_length[i], in.chain_curvature[i]};
  }
  HostArray<ChainPoint> points(header.attached);
  std::vector<std::uint8_t> is_sound(header.chains);
  for_each_batch(chains.size(), kChainsPerBatch, [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i) {
      read_chain(i, chains[i], in, (header.modes & kModeDifferences) != 0,
                 &points[chains[i].first_point]);
    }
    replay_chains(Replay::kResidualsToPositions, Span<Chain>(chains).slice(first, last), points,
                  header.bz, detector, simd);
    for (std::size_t i = first; i < last; ++i) {
      const ChainPoint* begin = &points[chains[i].first_point];
      is_sound[i] = static_cast<std::uint8_t>(
          chains[i].length == in.chain_length[i] &&
          std::all_of(begin, begin + chains[i].length, [&](const ChainPoint& p) {
            return on_the_pads(p.pad, p.global_row(), detector);
          }));
    }
  });
  const auto bad = std::find(is_sound.begin(), is_sound.end(), 0);
  if (bad != is_sound.end()) refuse_chain(bad - is_sound.begin());
  return points;
}

}  // namespace

Clusters decompress(const CompressedClusters& compressed, const DecodeSettings& settings,
                    SimdTarget simd) {
  const CompressedHeader& header = compressed.header();
  const CompressedReader in = compressed.columns();
  const Detector detector(compressed.detector());
  const HostArray<ChainPoint> points = decode_chains(header, in, detector, simd);
  // Step 10, time shift.
  const auto shifted = [&](std::uint32_t time) {
    return formulas::shifted_time(time, settings.time_shift, header.last_time_bin);
  };

  Clusters clusters;
  std::copy(in.row_count.begin(), in.row_count.end(), clusters.row_start.begin());
  for (const ChainPoint& point : points) ++clusters.row_start[point.global_row()];
  counts_to_starts(clusters.row_start);
  clusters.records.resize(compressed.size());

  HostArray<std::uint32_t> next = clusters.row_start;
  for (std::uint32_t i = 0; i < header.attached; ++i) {
    clusters.records[next[points[i].global_row()]++] =
        in.attached.load(i, shifted(points[i].time), points[i].pad);
  }

  // Step 9, sums.
  const bool differences = (header.modes & kModeDifferences) != 0;
  for (std::uint32_t row = 0, i = 0; row < kGlobalRows; ++row) {
    std::uint16_t pad = 0;
    std::uint32_t time = 0;
    for (std::uint32_t j = 0; j < in.row_count[row]; ++j, ++i) {
      pad = (differences ? pad : 0) + in.pad_difference[i];
      time = ((differences ? time : 0) + in.time_difference[i]) & kPackedTimeMask;
      if (!on_the_pads(pad, row, detector)) refuse_unattached_row(row);
      clusters.records[next[row]++] = in.unattached.load(i, shifted(time), pad);
    }
  }

  // Step 11, canonical order.
  for_each_index(kGlobalRows, [&](std::uint32_t row) {
    std::sort(clusters.records.begin() + clusters.row_start[row],
              clusters.records.begin() + clusters.row_start[row + 1],
              [](const Cluster& a, const Cluster& b) { return canonically_before(a, b); });
  });
  return clusters;
}

}  // namespace driftlock::reference
