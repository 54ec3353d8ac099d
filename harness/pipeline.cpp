#include <driftlock/harness/pipeline.hpp>

#include <driftlock/core/errors.hpp>
#include <driftlock/core/knowledge.hpp>
#include <driftlock/core/noisy_pads.hpp>
#include <driftlock/harness/findings.hpp>
#include <driftlock/harness/nn/models.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

namespace driftlock::harness {
namespace {

template <class T>
const Product<T>& needed(const std::optional<Product<T>>& input, Stage stage, const char* what) {
  if (!input)
    throw InputError(fmt::format("{} needs {}, and there are none", name_of(stage), what));
  return *input;
}

class UnpackedDigits final : public DigitSource {
 public:
  UnpackedDigits(std::shared_ptr<Backend> backend, Product<Pages> pages, Conditions conditions,
                 std::string name)
      : backend_(std::move(backend)),
        pages_(std::move(pages)),
        conditions_(std::move(conditions)),
        name_(std::move(name)) {}

  [[nodiscard]] std::size_t estimate(std::uint32_t sector) const override {
    return pages_.host().samples(sector, sector + 1);
  }
  [[nodiscard]] Digits sectors(std::uint32_t first, std::uint32_t end) const override {
    const auto is_wanted = [&](std::uint32_t sector) { return sector >= first && sector < end; };
    return in_context(name_, [&] {
      Digits digits = backend_->unpack(pages_.host().of_sectors(is_wanted), conditions_).host();
      require_no_hazard(*backend_);
      return digits;
    });
  }

 private:
  std::shared_ptr<Backend> backend_;
  Product<Pages> pages_;
  Conditions conditions_;
  std::string name_;
};

double seconds_of(Backend& backend, Stage stage, Frame& frame) {
  const auto start = std::chrono::steady_clock::now();
  run_stage(backend, stage, frame);
  backend.wait();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  require_no_hazard(backend);
  return taken.count();
}

std::vector<std::uint32_t> slices_of(const Frame& frame) {
  return slice_starts(
      kSectors, frame.conditions.settings.processing.slice_digits,
      [&](std::uint32_t sector) { return estimated_digits(*frame.digits, sector); });
}

double cluster_in_slices(Backend& backend, Frame& frame, const Progress& progress) {
  const std::vector<std::uint32_t> starts = slices_of(frame);
  Clusters joined;
  double seconds = 0;
  std::size_t earlier = 0;
  std::vector<MaskedPad>& masked = frame.conditions.provenance.masked_pads;
  masked.clear();
  for (std::size_t i = 1; i < starts.size(); ++i) {
    Frame slice{.conditions = frame.conditions,
                .digits = digits_of_sectors(*frame.digits, starts[i - 1], starts[i])};
    try {
      seconds += seconds_of(backend, Stage::kClustering, slice);
    } catch (const BadDigit& error) {
      throw error.after(earlier);
    }
    append_masked_pads(slice.digits->host(), frame.conditions, masked);
    if (starts.size() == 2) {
      frame.clusters = slice.clusters;
      return seconds;
    }
    earlier += slice.digits->host().size();
    slice.digits.reset();
    append_rows(joined, slice.clusters->host());
    if (progress) progress(starts[i], kSectors);
  }
  frame.clusters = std::move(joined);
  return seconds;
}

}  // namespace

Product<Digits> unpack_on_demand(std::shared_ptr<Backend> backend, const Frame& frame,
                                 const std::string& name) {
  return Product<Digits>(std::make_shared<const UnpackedDigits>(
      std::move(backend), needed(frame.pages, Stage::kUnpacking, "raw pages"), frame.conditions,
      name));
}

void run_stage(Backend& backend, Stage stage, Frame& frame) {
  const Conditions& conditions = frame.conditions;
  require_conditions(conditions, stage);
  switch (stage) {
    case Stage::kUnpacking:
      frame.digits = backend.unpack(needed(frame.pages, stage, "raw pages"), conditions);
      return;
    case Stage::kClustering:
      frame.clusters = backend.cluster(needed(frame.digits, stage, "digits"), conditions);
      return;
    case Stage::kTracking:
      frame.sector_tracks = backend.track(needed(frame.clusters, stage, "clusters"), conditions);
      return;
    case Stage::kSectorOutput:
      frame.sector_output =
          backend.write_sectors(needed(frame.clusters, stage, "clusters"),
                                needed(frame.sector_tracks, stage, "tracks"), conditions, nullptr);
      return;
    case Stage::kMerging:
      frame.tracks = backend.merge(needed(frame.clusters, stage, "clusters"),
                                   needed(frame.sector_tracks, stage, "sector tracks"), conditions);
      return;
    case Stage::kCompression:
      if (!frame.tracks && conditions.settings.compress.reject == 2) {
        throw InputError(
            "compress.reject=2 keeps only clusters on tracks, and there are no merged tracks");
      }
      frame.compressed = backend.compress(needed(frame.clusters, stage, "clusters"),
                                          frame.tracks.value_or(MergedTracks{}), conditions);
      return;
    case Stage::kEncoding:
      frame.encoded = backend.encode(needed(frame.compressed, stage, "compressed clusters"));
      return;
    case Stage::kDecoding:
      frame.decoded = backend.decode(needed(frame.encoded, stage, "compressed clusters"));
      return;
    case Stage::kDecompression:
      frame.decompressed = backend.decompress(
          needed(frame.decoded ? frame.decoded : frame.compressed, stage, "compressed clusters"),
          conditions);
      return;
  }
}

void drop_replaced_products(Stage stage, Frame& frame) {
  if (stage <= Stage::kClustering) frame.clusters.reset();
  if (stage <= Stage::kTracking) frame.sector_tracks.reset();
  if (stage <= Stage::kSectorOutput) frame.sector_output.reset();
  if (stage <= Stage::kTracking || stage == Stage::kMerging) frame.tracks.reset();
  if (stage == Stage::kSectorOutput) return;
  if (stage <= Stage::kCompression) frame.compressed.reset();
  if (stage <= Stage::kEncoding) frame.encoded.reset();
  if (stage <= Stage::kDecoding) frame.decoded.reset();
}

void require_no_hazard(Backend& backend) {
  backend.wait();
  for (const Hazard& hazard : backend.hazards()) throw DeviceFault(text_of(Finding{hazard}));
}

void require_stages(const Backend& backend, const std::vector<Stage>& stages) {
  for (const Stage stage : stages) {
    if (backend.provides(stage)) continue;
    throw BackendUnavailable(fmt::format("it has no {} stage", name_of(stage)));
  }
}

StageSeconds run_stages(Backend& backend, const std::vector<Stage>& stages, Frame& frame,
                        const Progress& progress) {
  require_stages(backend, stages);
  StageSeconds seconds;
  for (const Stage stage : stages) {
    drop_replaced_products(stage, frame);
    const bool is_sliced =
        stage == Stage::kClustering && frame.digits && frame.digits->resident<DigitSource>();
    seconds[stage] =
        is_sliced ? cluster_in_slices(backend, frame, progress) : seconds_of(backend, stage, frame);
    if (stage == Stage::kUnpacking) resolve_settings(frame);
  }
  return seconds;
}

std::size_t count_digits(const Product<Digits>& digits) {
  std::size_t count = 0;
  for (std::uint32_t sector = 0; sector < kSectors; ++sector)
    count += estimated_digits(digits, sector);
  return count;
}

std::vector<KernelTime> kernel_times_since(const DeviceCounts& before, const DeviceCounts& after) {
  std::vector<KernelTime> times;
  for (KernelTime time : after.times) {
    const auto earlier = std::ranges::find(before.times, time.name, &KernelTime::name);
    if (earlier != before.times.end())
      time = {time.name, time.launches - earlier->launches, time.seconds - earlier->seconds};
    if (time.launches > 0) times.push_back(time);
  }
  return times;
}

void resolve_settings(Frame& frame) {
  if (frame.digits || frame.pages) resolve_models(frame.conditions);
  RunSettings run = frame.conditions.settings.run;
  if (run.last_time_bin != kAutomaticLastTimeBin || (frame.pages && !frame.digits)) return;
  if (frame.digits) {
    for_each_sector(*frame.digits, {}, [&](std::uint32_t /*sector*/, const Digits& some) {
      RunSettings own;
      resolve_last_time_bin(own, some);
      run.last_time_bin = std::max(run.last_time_bin, own.last_time_bin);
    });
  }
  if (run.last_time_bin != kAutomaticLastTimeBin)
    return settle_last_time_bin(frame.conditions, run.last_time_bin);
  std::uint32_t last = 1;
  if (frame.clusters) {
    for (const Cluster& cluster : frame.clusters->host().records) {
      last = std::max(last, round_up(cluster.time_packed(), kPositionUnits) / kPositionUnits);
    }
  }
  settle_last_time_bin(frame.conditions,
                       static_cast<int>(std::min<std::uint32_t>(last, kMaxLastTimeBin)));
}

}  // namespace driftlock::harness
