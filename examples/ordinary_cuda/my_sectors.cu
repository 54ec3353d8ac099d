// A user's sector output, in ordinary CUDA with CUB, Thrust and cooperative groups. It has one bug,
// which fix.patch mends.
#include <driftlock/core/formulas/tracklet.hpp>
#include <driftlock/gpu/kernel.hpp>

#include <cooperative_groups.h>
#include <thrust/binary_search.h>
#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <cub/block/block_reduce.cuh>

namespace {
using namespace driftlock;
namespace cg = cooperative_groups;
constexpr int kThreads = 128;

__device__ RowGeometry pad_rows[kRows];

struct Input {
  const std::uint32_t *sector_start, *id_start, *ids, *row_start;
  const SectorTrack* tracks;
  const Cluster* clusters;
};

/// A block for each sector.
__global__ void make_headers(Input in, SectorHeader* headers, std::uint64_t* sizes) {
  using Sum = cub::BlockReduce<unsigned, kThreads>;
  __shared__ Sum::TempStorage storage;
  const unsigned first = in.sector_start[blockIdx.x], last = in.sector_start[blockIdx.x + 1];
  unsigned local = 0, clusters = 0;
  for (unsigned i = first + threadIdx.x; i < last; i += kThreads) {
    local += in.tracks[i].extrapolated == 0;
    clusters += in.id_start[i + 1] - in.id_start[i];
  }
  local = Sum(storage).Sum(local);
  clusters = Sum(storage).Sum(clusters);
  if (threadIdx.x != 0) return;
  const std::uint64_t bytes = sector_buffer_bytes(last - first, clusters);
  headers[blockIdx.x] = {last - first, local, clusters, 0, bytes};
  sizes[blockIdx.x] = round_up(bytes, kSectorBufferAlignment);
}

/// A block for each sector, and a warp for each track.
__global__ void write_buffers(Input in, RunSettings run, const SectorHeader* headers,
                              const std::uint64_t* offsets, std::byte* output) {
  extern __shared__ RowGeometry rows[];
  const cg::thread_block block = cg::this_thread_block();
  for (unsigned row = block.thread_rank(); row < kRows; row += block.size())
    rows[row] = pad_rows[row];
  block.sync();

  std::byte* buffer = output + offsets[blockIdx.x];
  if (block.thread_rank() == 0) *reinterpret_cast<SectorHeader*>(buffer) = headers[blockIdx.x];
  const auto warp = cg::tiled_partition<32>(block);
  const unsigned first = in.sector_start[blockIdx.x], last = in.sector_start[blockIdx.x + 1];
  for (unsigned i = first + warp.meta_group_rank(); i < last; i += warp.meta_group_size()) {
    const unsigned start = in.id_start[i], count = in.id_start[i + 1] - start;
    auto* track = reinterpret_cast<OutputTrack*>(
        buffer + sector_buffer_bytes(i - first, start - in.id_start[first]));
    if (warp.thread_rank() == 0) *track = formulas::output_track(in.tracks[i], count);
    for (unsigned j = warp.thread_rank(); j < count; j += warp.size()) {
      const ClusterId id = in.ids[start + j];
      const unsigned row =
          thrust::upper_bound(thrust::seq, in.row_start, in.row_start + kGlobalRows, id) -
          in.row_start - 1;
      reinterpret_cast<OutputCluster*>(track + 1)[j] =
          formulas::output_cluster(id, in.clusters[id], row, rows[row % kRows], run);
    }
  }
}

void check(cudaError_t error) {
  if (error != cudaSuccess) throw DeviceFault(cudaGetErrorString(error));
}

template <class T>
struct Uploaded : thrust::device_vector<T> {
  explicit Uploaded(const HostArray<T>& host)
      : thrust::device_vector<T>(host.begin(), host.end()) {}
  [[nodiscard]] const T* get() const { return this->data().get(); }
};

struct MySectors : gpu::DeviceBackend {
  explicit MySectors(const ProcessingSettings& processing) : DeviceBackend(processing) {
    check(cudaStreamCreate(&own));
    check(cudaMemcpyToSymbol(pad_rows, row_geometry().data(), sizeof pad_rows));
  }
  ~MySectors() override { cudaStreamDestroy(own); }
  bool provides(Stage stage) const override { return stage == Stage::kSectorOutput; }

  Product<SectorOutput> write_sectors(const Product<Clusters>& all_clusters,
                                      const Product<SectorTracks>& all_tracks,
                                      const Conditions& conditions, OutputRegion* region) override {
    require_resolved(conditions.settings.run);
    const SectorTracks& t = all_tracks.host();
    const Uploaded sector_start(t.sector_start), id_start(t.clusters.start), ids(t.clusters.value);
    const Uploaded row_start(all_clusters.host().row_start);
    const Uploaded tracks(t.records);
    const Uploaded clusters(all_clusters.host().records);
    const Input in{sector_start.get(), id_start.get(), ids.get(),
                   row_start.get(),    tracks.get(),   clusters.get()};

    thrust::device_vector<SectorHeader> headers(kSectors);
    thrust::device_vector<std::uint64_t> offsets(kSectors + 1);
    make_headers<<<kSectors, kThreads, 0, own>>>(in, headers.data().get(), offsets.data().get());
    thrust::exclusive_scan(thrust::cuda::par.on(own), offsets.begin(), offsets.end(),
                           offsets.begin());
    const std::uint64_t size = offsets.back();
    SectorOutput output(size, region);

    std::byte* bytes = nullptr;
    check(cudaMalloc(&bytes, size));
    check(cudaMemsetAsync(bytes, 0, size, own));
    write_buffers<<<kSectors, kThreads, sizeof pad_rows, own>>>(
        in, conditions.settings.run, headers.data().get(), offsets.data().get(), bytes);
    check(cudaGetLastError());
    check(cudaMemcpy(output.bytes().data(), bytes, size, cudaMemcpyDeviceToHost));
    check(cudaFree(bytes));
    return output;
  }

  cudaStream_t own = nullptr;
};

}  // namespace

DRIFTLOCK_DEVICE_MODULE(MySectors, "An example of a stage in ordinary CUDA")
