// A user's cluster finder, with a thread for each digit. It has one bug, which fix.patch mends.
#include <driftlock/core/formulas.hpp>
#include <driftlock/core/fragments.hpp>
#include <driftlock/gpu/kernel.hpp>

namespace {
using namespace driftlock;
constexpr int kUnits = formulas::kChargeUnits;

struct Pixel {
  std::int64_t place;  ///< The global row above the cell.
  int charge, last_pad, is_candidate, is_peak, inner_peaks, peaks;
  __device__ int share() const { return peaks > 1 ? charge / peaks : charge; }
};

/// The digits in order, between two empty pixels. The first stands for every cell without a digit.
struct Image {
  Span<Pixel> pixels;
  __device__ Pixel& own() const { return pixels[gpu::global_thread_index() + 1]; }
  __device__ bool is_beyond() const { return gpu::global_thread_index() + 2 >= pixels.size(); }
  __device__ const Pixel& at(int pad, int time) const {
    const Pixel* pixel = &own();
    const std::int64_t place = pixel->place + std::int64_t{time} * kCellsPerTimeBin + pad;
    while (pixel->place > place) --pixel;
    while (pixel->place < place) ++pixel;
    return pixel->place == place ? *pixel : pixels[0];
  }
};

__device__ int sign(int x) { return (x > 0) - (x < 0); }
__device__ bool is_inner(int pad, int time) { return pad * pad <= 1 && time * time <= 1; }
template <class Visit>
__device__ void around(int pads, int bins, Visit visit) {
  for (int time = -bins; time <= bins; ++time)
    for (int pad = -pads; pad <= pads; ++pad) visit(pad, time);
}

__global__ void find_candidates(Image image, ClusterSettings s) {
  if (image.is_beyond() || image.own().charge / kUnits <= s.peak_cut) return;
  bool is_highest = true;
  around(1, 1, [&](int pad, int time) {
    const bool wins_ties = pad > 0 || (pad == 0 && time > 0);
    is_highest &= image.at(pad, time).charge + wins_ties <= image.own().charge;
  });
  image.own().is_candidate = is_highest;
}

__global__ void find_peaks(Image image, ClusterSettings s) {
  if (image.is_beyond() || !image.own().is_candidate) return;
  const int charge = image.own().charge;
  const auto is_valley = [&](int pad, int time) {
    const int depth = charge - image.at(pad, time).charge;
    return depth > s.valley_depth * kUnits && 255 * depth > s.valley_fraction * charge;
  };
  image.own().is_peak = 1;
  around(2, 3, [&](int pad, int time) {
    if (!image.at(pad, time).is_candidate || image.at(pad, time).charge <= charge) return;
    image.own().is_peak &= is_valley(sign(pad), sign(time)) ||
                           (time * time == 9 && is_valley(sign(pad), 2 * sign(time)));
  });
}

__global__ void count_peaks(Image image, ClusterSettings s) {
  if (image.is_beyond()) return;
  int outer = 0;
  around(2, 2, [&](int pad, int time) {
    if (!image.at(pad, time).is_peak) return;
    const Pixel& bridge = image.at(pad - sign(pad), time - sign(time));
    image.own().inner_peaks += is_inner(pad, time);
    outer += bridge.is_candidate || bridge.charge > s.bridge_threshold * kUnits;
  });
  image.own().peaks = image.own().inner_peaks > 0 ? image.own().inner_peaks : outer;
}

__global__ void measure(Image image, ClusterSettings s, RowCluster* clusters, unsigned* count) {
  if (image.is_beyond() || !image.own().is_peak) return;
  const Pixel& peak = image.own();
  const int own_pad = pad_of(peak.place);
  int sum = 0, pad1 = 0, pad2 = 0, time1 = 0, time2 = 0, split_pad = 0, split_time = 0;
  around(2, 2, [&](int pad, int time) {
    const Pixel& cell = image.at(pad, time);
    const bool is_reached = image.at(sign(pad), sign(time)).share() > s.bridge_threshold * kUnits;
    if (!is_inner(pad, time) && (!is_reached || cell.inner_peaks > 0)) return;
    const int q = cell.share();
    sum += q, pad1 += q * pad, pad2 += q * pad * pad, time1 += q * time, time2 += q * time * time;
    split_pad += cell.peaks > 1 && pad != 0, split_time += cell.peaks > 1 && time != 0;
  });
  auto pad = formulas::moments_of<float>(sum, pad1, pad2, own_pad);
  const auto time = formulas::moments_of<float>(sum, time1, time2, time_bin_of(peak.place));
  const int total = (sum + kUnits / 2) / kUnits;
  if (total <= s.total_cut || time.centre < s.time_shift) return;
  if (time2 == 0 && peak.charge <= s.single_time_cut * kUnits) return;
  if (pad2 == 0 && peak.charge <= s.single_pad_cut * kUnits) return;

  const int outward = own_pad <= 1 ? -1 : 1, to_end = min(own_pad, peak.last_pad - own_pad);
  const bool is_lit = image.at(outward, 0).share() >= kUnits;
  const bool edge = to_end == 0 || (s.wide_edge && to_end == 1 && is_lit);
  if (edge && s.wide_edge && (pad.centre - own_pad) * outward < 0) pad.centre = own_pad;
  Cluster c{0, std::uint16_t(formulas::pack_position(pad.centre))};
  c.sigma_time_packed = formulas::pack_width(time.sigma);
  c.sigma_pad_packed = formulas::pack_width(pad.sigma);
  c.qmax = peak.charge / kUnits, c.qtot = total;
  c.set_time_and_flags(formulas::pack_position(time.centre - s.time_shift),
                       (split_pad >= s.split_minimum) * kFlagSplitPad | edge * kFlagEdge |
                           (split_time >= s.split_minimum) * kFlagSplitTime |
                           (pad2 == 0 || time2 == 0) * kFlagSingle);
  const unsigned slot = (*count)++;
  clusters[slot] = {c, std::uint32_t(peak.place >> 32)};
}

struct MyClusters : gpu::DeviceBackend {
  using DeviceBackend::DeviceBackend;
  bool provides(Stage stage) const override { return stage == Stage::kClustering; }

  Product<Clusters> cluster(const Product<Digits>& input, const Conditions& conditions) override {
    const ClusterSettings& s = conditions.settings.cluster;
    if (s.labels || s.noisy_check || conditions.settings.nn.enabled)
      throw Declined("it has no labels, noisy-pad check or networks");
    const Digits& digits = input.host();
    check_clustering_input(digits, conditions);
    check_digits(digits, Fragments(conditions.settings.run, s).time_limit());
    const auto& gains = conditions.calibration.gain_code;
    std::vector<Pixel> all{{INT64_MIN}};
    for (std::uint32_t i = 0; i < digits.size(); ++i) {
      const int row = group_of(digits.row_start, i), pad = pad_of(digits.cell[i]);
      const RowGeometry& pads = row_geometry()[row % kRows];
      const float gain = gains.empty() ? 1 : gain_factor(gains[pad_index(row / kRows, pads, pad)]);
      const int charge = formulas::scaled_charge(digits.charge_adc[i], gain);
      all.push_back({std::int64_t{row} << 32 | digits.cell[i], charge, int(pads.pads) - 1});
    }
    all.push_back({INT64_MAX});

    gpu::DeviceArray<Pixel> pixels(stream(), all, "pixels");
    gpu::DeviceArray<RowCluster> found(stream(), digits.size(), "clusters");
    auto count = gpu::zeroed<unsigned>(stream(), 1, "count");
    const gpu::Grid grid = gpu::one_thread_per(digits.size());
    for (auto kernel : {find_candidates, find_peaks, count_peaks})
      gpu::launch(kernel, grid, stream(), Image{pixels}, s);
    gpu::launch(measure, grid, stream(), Image{pixels}, s, found.data(), count.data());
    std::vector<RowCluster> list(count.read(0));
    stream().download(list.data(), found.data(), list.size() * sizeof(RowCluster));
    return sort_clusters(list);
  }
};

}  // namespace

DRIFTLOCK_DEVICE_MODULE(MyClusters, "An example of a user's cluster finder")
