// The tracklet constructor, which is steps 5 to 8 of docs/tracking.md. A thread fits the seed of
// one start hit, searches outward, turns around and searches inward. Its result goes to a column
// that is fixed beforehand, whichever thread does the work, so both launch modes give the same
// bytes.

#include "gpu/kernels/tracking/follower.hpp"
#include "gpu/primitives/search.hpp"

#include <algorithm>

namespace driftlock::gpu {
namespace {

struct Seeds {
  ConstSpan<ClusterId> link_up;
  ConstSpan<ClusterId> start_hits;
  ConstSpan<std::uint32_t> by_course;
};

struct Tracklets {
  Span<Draft> list;
  Span<ClusterId> table;
};

struct SeedEnd {
  std::uint32_t row;               ///< Of the last accepted hit.
  Position position;               ///< Of the track, there.
  std::uint32_t last_visited_row;  ///< Of the last hit that was tried.
};

enum class SeedStep { kAccepted, kSkipped, kOutsideWindow };

__device__ SeedStep fit_seed_hit(Follower& f, std::uint32_t row, const Point& previous,
                                 Position hit) {
  TrackState& t = f.t;
  const RowGeometry& geometry = f.rows[row].geometry;
  const bool settled = f.count >= kSettledHits;
  formulas::keep_in_volume(t, hit.z - t.z_offset, f.model, true);
  const Point from = settled ? Point{t.x, t.y, 0} : previous;
  const formulas::Direction<float> about =
      settled && formulas::absolute(t.sin_phi) < kMaxSinPhiInSearch
          ? formulas::direction_of(t.sin_phi)
          : formulas::direction_of_chord(geometry.x_cm - from.x, hit.y - from.y);
  if (!formulas::transport_linear(t, geometry.x_cm, about, f.model.field, kMaxSinPhi, true)) {
    return SeedStep::kSkipped;
  }

  const Position variance =
      formulas::hit_variance(t, about.sin_phi, geometry, f.side(), f.model, settled);
  const Position residual = formulas::residual_of(t, hit);
  const Position window = formulas::squared_window(t, variance, kSeedWindowSigmas, f.model.follow);
  if (settled && !(residual.y * residual.y <= window.y && residual.z * residual.z <= window.z)) {
    return SeedStep::kOutsideWindow;
  }
  return formulas::kalman_update(t, residual, variance, true, true) ? SeedStep::kAccepted
                                                                    : SeedStep::kSkipped;
}

/// Step 5, seed fit.
__device__ SeedEnd fit_seed(Follower& f, ConstSpan<ClusterId> link_up, ClusterId hit) {
  std::uint32_t row = f.start_row;
  f.t = formulas::start_track(f.point(row, hit), f.point(row + kLinkRows, link_up[hit]),
                              f.rows[row + kLinkRows].geometry, f.side(), f.model);
  f.row_hit[row] = hit;
  f.count = 1;
  SeedEnd end{row, {f.t.y, formulas::frame_z(f.t)}, row};
  Point previous = f.point(row, hit);
  hit = link_up[hit];
  // As in `follow`, the lanes of a warp count through the rows together, here two rows at a time.
  for (std::uint32_t pair = 0; pair < kRows / kLinkRows; ++pair) {
    if (pair != row / kLinkRows || hit == kNoIndex || f.misses >= f.model.follow.seed_misses)
      continue;
    row += kLinkRows;
    const Point point = f.point(row, hit);
    const SeedStep step = fit_seed_hit(f, row, previous, {point.y, point.z});
    if (step == SeedStep::kOutsideWindow) ++f.misses;
    if (step == SeedStep::kAccepted) {
      f.row_hit[row] = hit;
      f.misses = 0;
      end = {row, {f.t.y, formulas::frame_z(f.t)}, row};
      if (++f.count == kAnchorHits) f.reanchor(f.start_row, row);
    }
    previous = point;
    hit = link_up[hit];
  }
  end.last_visited_row = row;
  return end;
}

__device__ void construct(std::uint32_t column, const HitsView& hits, const RowDescriptor* rows,
                          const Seeds& seeds, const TrackingModel& model, const Tracklets& out) {
  const std::uint32_t rank = seeds.by_course[column];
  const ClusterId start_hit = seeds.start_hits[rank];
  Follower f{hits, rows, hits.global_row[start_hit] / kRows, model, {out.table, column}, {}};
  f.start_row = hits.global_row[start_hit] % kRows;
  const SeedEnd seed = fit_seed(f, seeds.link_up, start_hit);

  // Step 6, outward search.
  const std::uint32_t seed_hits = f.count;
  f.follow(seed.last_visited_row + 1, kOutward);

  // Step 7, inward search. A hit of the seed counts only once the search has taken it.
  f.count -= seed_hits;
  f.misses = 0;
  if (formulas::turn_around(f.t, seed.position, rows[seed.row].geometry, f.side(), model)) {
    f.follow(seed.row, kInward);
  }

  // Step 8, acceptance.
  const bool accepted = f.count >= formulas::minimum_hits(f.t, model) &&
                        formulas::nominal_q(f.t, model) <= model.track.max_q &&
                        formulas::is_sane(f.t, model.shape);
  Draft tracklet = f.draft(column, accepted);
  tracklet.id = rank;
  if (accepted) tracklet.weight = formulas::tracklet_weight(f.count, f.t.chi2);
  out.list[column] = tracklet;
}

using SectorRows = std::array<RowDescriptor, kRows>;

/// The whole block must call this, and pass a barrier before it reads `rows`.
__device__ void load_rows(const HitsView& hits, std::uint32_t sector, SectorRows& rows) {
  for (std::uint32_t row = threadIdx.x; row < kRows; row += blockDim.x) {
    rows[row] = hits.rows[sector * kRows + row];
  }
}

/// Gives the first column of each sector's start hits, and their total.
__global__ void find_sector_seeds(ConstSpan<RowDescriptor> rows, ConstSpan<ClusterId> start_hits,
                                  Span<std::uint32_t> sector_start) {
  const std::size_t sector = global_thread_index();
  if (sector > kSectors) return;
  sector_start[sector] =
      sector < kSectors ? lower_bound(start_hits, rows[sector * kRows].first) : start_hits.size();
}

/// The launch bounds ask for only two blocks on a multiprocessor. Otherwise the compiler would
/// spill registers to make room for more.
__global__ __launch_bounds__(kMaxBlockSize,
                             2) void construct_in_sector(std::uint32_t sector, HitsView hits,
                                                         Seeds seeds,
                                                         ConstSpan<std::uint32_t> sector_start,
                                                         TrackingModel model, Tracklets out) {
  __shared__ SectorRows rows;
  load_rows(hits, sector, rows);
  __syncthreads();
  const std::uint32_t last = sector_start[sector + 1];
  for (std::uint32_t column = sector_start[sector] + global_thread_index(); column < last;
       column += thread_count()) {
    construct(column, hits, rows.data(), seeds, model, out);
  }
}

/// A batch is one start hit per thread. Block j begins with batch j / 36 of sector j % 36, then
/// claims that sector's remaining batches, and then helps each other sector in turn.
__global__ __launch_bounds__(kMaxBlockSize) void construct_in_all_sectors(
    HitsView hits, Seeds seeds, ConstSpan<std::uint32_t> sector_start, TrackingModel model,
    Span<std::uint32_t> batches_claimed, Tracklets out) {
  __shared__ SectorRows rows;
  __shared__ std::uint32_t claimed_batch;
  std::uint32_t loaded_sector = kNoIndex;
  bool preassigned = true;
  for (std::uint32_t visit = 0; visit < kSectors;) {
    const std::uint32_t sector = (blockIdx.x + visit) % kSectors;
    const std::uint32_t count = sector_start[sector + 1] - sector_start[sector];
    const std::uint32_t preassigned_batches = (gridDim.x + kSectors - 1 - sector) / kSectors;
    std::size_t first =
        std::size_t{preassigned ? blockIdx.x / kSectors : preassigned_batches} * blockDim.x;
    if (!preassigned && first < count) {
      __syncthreads();  // Everyone is done with the last batch and its rows.
      if (threadIdx.x == 0) claimed_batch = atomicAdd(&batches_claimed[sector], 1U);
      __syncthreads();
      first += std::size_t{claimed_batch} * blockDim.x;
    }
    preassigned = false;
    if (first >= count) {
      ++visit;
      continue;
    }
    if (sector != loaded_sector) {
      load_rows(hits, sector, rows);
      loaded_sector = sector;
      __syncthreads();
    }
    if (first + threadIdx.x < count) {
      construct(sector_start[sector] + first + threadIdx.x, hits, rows.data(), seeds, model, out);
    }
  }
}

/// We chose about as many blocks as a large GPU runs at once. The number changes no result.
constexpr std::size_t kMaxBlocks = 512;

std::size_t blocks_for(std::size_t start_hits, const Stream& stream) {
  return std::min(kMaxBlocks, (start_hits + stream.block_size() - 1) / stream.block_size());
}

}  // namespace

Drafts construct_tracklets(Stream& stream, const HitsView& hits, const Links& links,
                           const TrackingModel& model, TrackletLaunch mode) {
  const std::size_t count = links.start_hits.size();
  Drafts tracklets{{stream, count, "tracklets"},
                   no_indices(stream, count * kRows, "tracklet hits")};
  const Seeds seeds{links.up, links.start_hits, links.by_course};
  const Tracklets out{tracklets.list, tracklets.table};
  DeviceArray<std::uint32_t> sector_start(stream, kSectors + 1, "start hits by sector");
  launch(find_sector_seeds, one_thread_per(kSectors + 1), stream, hits.rows, links.start_hits,
         sector_start);

  if (mode == TrackletLaunch::kAllSectors) {
    auto batches_claimed = zeroed<std::uint32_t>(stream, kSectors, "batches claimed");
    launch(construct_in_all_sectors, one_block_per(blocks_for(count, stream)), stream, hits, seeds,
           sector_start, model, batches_claimed, out);
    return tracklets;
  }
  const HostArray<std::uint32_t> start = sector_start.download();
  for (std::uint32_t sector = 0; sector < kSectors; ++sector) {
    launch(construct_in_sector,
           one_block_per(blocks_for(start[sector + 1] - start[sector], stream)), stream, sector,
           hits, seeds, sector_start, model, out);
  }
  return tracklets;
}

}  // namespace driftlock::gpu
