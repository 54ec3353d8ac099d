#include <driftlock/harness/pipeline.hpp>

#include <driftlock/core/errors.hpp>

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

}  // namespace

void run_stage(Backend& backend, Stage stage, Frame& frame) {
  const Conditions& conditions = frame.conditions;
  switch (stage) {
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
  if (stage == Stage::kClustering) frame.clusters.reset();
  if (stage <= Stage::kTracking) frame.sector_tracks.reset();
  if (stage <= Stage::kSectorOutput) frame.sector_output.reset();
  if (stage <= Stage::kTracking || stage == Stage::kMerging) frame.tracks.reset();
  if (stage == Stage::kSectorOutput) return;
  if (stage <= Stage::kCompression) frame.compressed.reset();
  if (stage <= Stage::kEncoding) frame.encoded.reset();
  if (stage <= Stage::kDecoding) frame.decoded.reset();
}

StageSeconds run_stages(Backend& backend, const std::vector<Stage>& stages, Frame& frame) {
  for (const Stage stage : stages) {
    if (backend.provides(stage)) continue;
    throw BackendUnavailable(fmt::format("it has no {} stage", name_of(stage)));
  }
  StageSeconds seconds;
  for (const Stage stage : stages) {
    drop_replaced_products(stage, frame);
    const auto start = std::chrono::steady_clock::now();
    run_stage(backend, stage, frame);
    backend.wait();
    seconds[stage] =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  return seconds;
}

void resolve_settings(Frame& frame) {
  RunSettings& run = frame.conditions.settings.run;
  if (frame.digits) resolve_last_time_bin(run, frame.digits->host());
  if (run.last_time_bin != kAutomaticLastTimeBin) return;
  std::uint32_t last = 1;
  if (frame.clusters) {
    for (const Cluster& cluster : frame.clusters->host().records) {
      last = std::max(last, round_up(cluster.time_packed(), kPositionUnits) / kPositionUnits);
    }
  }
  run.last_time_bin = static_cast<int>(std::min<std::uint32_t>(last, kMaxLastTimeBin));
}

}  // namespace driftlock::harness
