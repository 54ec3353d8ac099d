// A user's tracklet constructor in ordinary CUDA, with one thread for each tracklet. It follows
// steps 4 to 8 of docs/tracking.md, and the reference does the rest of tracking.
#include <driftlock/core/formulas/tracklet.hpp>
#include <driftlock/gpu/kernel.hpp>

namespace {
using namespace driftlock;
using namespace driftlock::formulas;
constexpr int kThreads = 64;

/// What a tracklet has in a row where it has no hit.
constexpr ClusterId kNothing = kNoIndex, kDeadPad = kNoIndex - 1;

struct Start {
  ClusterId hit;
  unsigned sector, row;
};

struct Input {
  TrackingModel model;
  const RowGeometry* rows;
  const std::uint32_t* row_start;
  const YZ<float>* hits;
  const ClusterId* up;
  const std::uint8_t* dead;  // Null if no pad is dead.
};

/// The tracklet `k` of the manual.
struct Builder {
  const Input& in;
  const RowGeometry* rows;
  unsigned sector;
  ClusterId* taken;  // One for each row.
  ClusterId seed[kRows];
  TrackState t;
  int count = 0, misses = 0;

  __device__ float side() const { return side_sign(sector); }
  __device__ Point point(int row, ClusterId id) const {
    return {rows[row].x_cm, in.hits[id].y, in.hits[id].z};
  }

  __device__ void add_hit(int row, ClusterId id) {
    taken[row] = id;
    misses = 0;
    if (++count != kAnchorHits) return;
    int inner = 0, outer = kRows - 1;
    while (taken[inner] >= kDeadPad) ++inner;
    while (taken[outer] >= kDeadPad) --outer;
    reanchor(t, point(inner, taken[inner]), point(outer, taken[outer]), in.model);
  }

  /// Step 5, for one hit of the chain. Returns whether it is accepted.
  __device__ bool fit(int row, const Point& previous, const Point& hit) {
    const bool settled = count >= kSettledHits;
    keep_in_volume(t, hit.z - t.z_offset, in.model, true);
    Direction<float> about = direction_of_chord(hit.x - previous.x, hit.y - previous.y);
    if (settled) {
      about = absolute(t.sin_phi) < kMaxSinPhiInSearch
                  ? direction_of(t.sin_phi)
                  : direction_of_chord(hit.x - t.x, hit.y - t.y);
    }
    if (!transport_linear(t, hit.x, about, in.model.field, kMaxSinPhi, true)) return false;
    const YZ<float> variance = hit_variance(t, about.sin_phi, rows[row], side(), in.model, settled);
    const YZ<float> window = squared_window(t, variance, kSeedWindowSigmas, in.model.follow);
    const YZ<float> d = residual_of(t, YZ<float>{hit.y, hit.z});
    if (!settled || (d.y * d.y <= window.y && d.z * d.z <= window.z))
      return kalman_update(t, d, variance, true, true);
    ++misses;
    return false;
  }

  /// A row's hits descend in z, so bisection finds the first that may lie in the window.
  __device__ ClusterId closest_hit(int row, const YZ<float>& variance) const {
    if (!(absolute(t.y) < rows[row].half_width_cm)) return kNothing;
    const YZ<float> window = squared_window(t, variance, kSearchWindowSigmas, in.model.follow);
    const auto is_beyond = [&](ClusterId id, float sign) {
      const float dz = residual_of(t, in.hits[id]).z;
      return sign * dz > 0 && dz * dz >= window.z;
    };
    ClusterId id = in.row_start[sector * kRows + row];
    const ClusterId end = in.row_start[sector * kRows + row + 1];
    for (ClusterId high = end; id < high;) {
      const ClusterId middle = id + (high - id) / 2;
      is_beyond(middle, 1) ? id = middle + 1 : high = middle;
    }
    ClusterId closest = kNothing;
    for (float least = 0; id < end && !is_beyond(id, -1); ++id) {
      const YZ<float> d = residual_of(t, in.hits[id]);
      const float cost = search_cost(d, in.model.follow);
      if (d.y * d.y < window.y && d.z * d.z < window.z && (closest == kNothing || cost < least))
        closest = id, least = cost;
    }
    return closest;
  }

  __device__ ClusterId take_hit(int row, ClusterId seed_hit) {
    const YZ<float> variance =
        hit_variance(t, t.sin_phi, rows[row], side(), in.model, count >= kSettledHits);
    const ClusterId found = closest_hit(row, variance);
    const bool trusts_seed = seed_hit != kNothing && count == 0;
    if (found == kNothing) return trusts_seed ? seed_hit : kNothing;
    if (found == seed_hit) return found;
    const YZ<float> d = residual_of(t, in.hits[found]);
    return kalman_update(t, d, variance, true, seed_hit == kNothing) || trusts_seed ? found
                                                                                    : kNothing;
  }

  __device__ bool is_over_dead_pad(const RowGeometry& row) const {
    const float pad = pad_under(t.y, row, side());
    return in.dead != nullptr && pad >= 0 && pad < row.pads &&
           in.dead[pad_index(sector, row, pad)] != 0;
  }

  /// Steps 6 and 7. Only the inward search comes to rows that have a seed's hit.
  __device__ void search(int row, int heading) {
    for (; row >= 0 && row < kRows && misses <= in.model.follow.max_gap; row += heading) {
      if (!transport_linear(t, rows[row].x_cm, direction_of(t.sin_phi), in.model.field,
                            kMaxSinPhiInSearch, true))
        return;
      keep_in_volume(t, t.z, in.model, true);
      if (const ClusterId hit = take_hit(row, seed[row]); hit != kNothing) {
        add_hit(row, hit);
      } else if (is_over_dead_pad(rows[row])) {
        taken[row] = kDeadPad;
      } else {
        ++misses;
      }
    }
  }

  __device__ Tracklet build(const Start& start) {
    for (int row = 0; row < kRows; ++row) taken[row] = seed[row] = kNothing;
    int row = start.row, end_row = row;
    ClusterId hit = start.hit;
    t = start_track(point(row, hit), point(row + kLinkRows, in.up[hit]), rows[row + kLinkRows],
                    side(), in.model);
    add_hit(row, seed[row] = hit);
    YZ<float> seed_end{t.y, frame_z(t)};
    while (in.up[hit] != kNoIndex && misses < in.model.follow.seed_misses) {
      const Point previous = point(row, hit);
      row += kLinkRows, hit = in.up[hit];
      if (!fit(row, previous, point(row, hit))) continue;
      end_row = row, seed_end = {t.y, frame_z(t)};
      add_hit(row, seed[row] = hit);
    }
    search(row + 1, 1);

    for (row = start.row; row <= end_row; ++row) {
      if (seed[row] != kNothing) taken[row] = kNothing, --count;
    }
    misses = 0;
    if (turn_around(t, seed_end, rows[end_row], side(), in.model)) search(end_row, -1);

    if (count < minimum_hits(t, in.model) || nominal_q(t, in.model) > in.model.track.max_q ||
        !is_sane(t))
      return {{}, start.hit, 0, 0};
    return {unmirror(t, side()), start.hit, unsigned(count), tracklet_weight(count, t.chi2)};
  }
};

__global__ void construct(Input in, const Start* starts, unsigned count, Tracklet* tracklets,
                          ClusterId* taken) {
  __shared__ RowGeometry rows[kRows];
  for (unsigned row = threadIdx.x; row < kRows; row += blockDim.x) rows[row] = in.rows[row];
  __syncthreads();
  const std::size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count)
    tracklets[i] = Builder{in, rows, starts[i].sector, taken + i * kRows}.build(starts[i]);
}

void check(cudaError_t error) {
  if (error != cudaSuccess) throw DeviceFault(cudaGetErrorString(error));
}

/// Device memory, which is null if it has no elements.
template <class T>
struct Buffer {
  explicit Buffer(std::size_t elements) : size(elements) {
    if (size > 0) check(cudaMalloc(&data, size * sizeof(T)));
  }
  Buffer(const T* host, std::size_t elements) : Buffer(elements) {
    if (size > 0) check(cudaMemcpy(data, host, size * sizeof(T), cudaMemcpyHostToDevice));
  }
  explicit Buffer(const HostArray<T>& host) : Buffer(host.data(), host.size()) {}
  ~Buffer() { cudaFree(data); }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  HostArray<T> download() const {
    HostArray<T> host(size);
    check(cudaMemcpy(host.data(), data, size * sizeof(T), cudaMemcpyDeviceToHost));
    return host;
  }

  T* data = nullptr;
  std::size_t size;
};

/// Step 1.
HostArray<YZ<float>> hits_of(const Clusters& clusters, const RunSettings& run) {
  HostArray<YZ<float>> hits;
  for (unsigned row = 0; row < kGlobalRows; ++row) {
    for (const Cluster& c : clusters.row(row))
      hits.push_back({hit_y(c.pad(), row_geometry()[row % kRows], side_sign(row / kRows)),
                      hit_z(c.time_bin(), run)});
  }
  return hits;
}

/// Lists each accepted tracklet's hits, and the dead rows between them.
TrackletList list_of(const HostArray<Tracklet>& tracklets, const HostArray<ClusterId>& taken) {
  TrackletList list{tracklets};
  for (std::size_t i = 0; i < tracklets.size(); ++i) {
    std::vector<std::uint32_t> hits, dead_rows;
    for (unsigned row = 0; row < kRows && hits.size() < tracklets[i].hits; ++row) {
      const ClusterId hit = taken[i * kRows + row];
      if (hit < kDeadPad) hits.push_back(hit);
      if (hit == kDeadPad && !hits.empty()) dead_rows.push_back(row);
    }
    list.clusters.push_back(hits);
    list.dead_rows.push_back(dead_rows);
  }
  return list;
}

struct MyConstructor : gpu::DeviceBackend {
  using DeviceBackend::DeviceBackend;
  std::vector<Stage> own_substages() const override { return {Stage::kTrackletConstructor}; }

 protected:
  Product<TrackletList> run_tracklet_constructor(const Product<Clusters>& all_clusters,
                                                 const Product<HitLinks>& links,
                                                 const Conditions& conditions) override {
    const Clusters& clusters = all_clusters.host();
    HostArray<Start> on_host;
    for (const ClusterId hit : start_hits_of(links.host())) {
      const unsigned row = group_of(clusters.row_start, hit);
      on_host.push_back({hit, row / kRows, row % kRows});
    }
    const unsigned count = on_host.size();
    if (count == 0) return TrackletList{};

    const Buffer<Start> starts(on_host);
    const Buffer<RowGeometry> rows(row_geometry().data(), kRows);
    const Buffer<YZ<float>> hits(hits_of(clusters, conditions.settings.run));
    const Buffer<std::uint32_t> row_start(clusters.row_start), up(links.host().up);
    const Buffer<std::uint8_t> dead(conditions.calibration.dead);
    const Buffer<Tracklet> tracklets(count);
    const Buffer<ClusterId> taken(std::size_t{count} * kRows);
    const Input in{TrackingModel(conditions.settings),
                   rows.data,
                   row_start.data,
                   hits.data,
                   up.data,
                   dead.data};
    construct<<<(count + kThreads - 1) / kThreads, kThreads>>>(in, starts.data, count,
                                                               tracklets.data, taken.data);
    check(cudaGetLastError());
    return list_of(tracklets.download(), taken.download());
  }
};

}  // namespace

DRIFTLOCK_DEVICE_MODULE(MyConstructor, "An example of a substage in ordinary CUDA")
