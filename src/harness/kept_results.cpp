#include "src/harness/kept_results.hpp"

#include <driftlock/harness/runner.hpp>
#include <driftlock/io/frame_file.hpp>
#include "src/core/knowledge.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace driftlock::harness {

namespace {

/// A frame's own last time bin was held against its digits, so only a new one is looked at.
void refuse_late_clusters(const Frame& kept, const std::string& name, const RunSettings& run) {
  if (!kept.clusters || run.last_time_bin <= kTriggered ||
      run.last_time_bin == kept.conditions.settings.run.last_time_bin)
    return;
  for (const Cluster& cluster : kept.clusters->host().records) {
    if (cluster.time_bin() <= static_cast<float>(run.last_time_bin + 1)) continue;
    throw InputError(fmt::format("{} holds a cluster at time bin {}, beyond run.lastTimeBin, {}",
                                 name, cluster.time_bin(), run.last_time_bin));
  }
}

}  // namespace

void refuse_contradicting_kept_results(Frame kept, const std::string& name,
                                       const Conditions& wanted, const std::vector<Stage>& stages) {
  for (const Stage stage : stages) drop_replaced_products(stage, kept);
  const bool decoding = !stages.empty() && stages.back() == Stage::kDecompression;
  const std::vector<SettingDescription> given = describe(wanted.settings);
  for (const SettingDescription& stored : known_settings(kept.conditions)) {
    // Of the run's conditions, only the merger heeds the material.
    const std::string group = stored.key == "run.material" ? "fit" : stored.group;
    const bool is_settled =
        group == "run" ? kept.sector_tracks || kept.compressed || kept.encoded || kept.links ||
                             kept.tracklets || kept.local_tracks || kept.dropped
                       : io::has_shaped(group, kept) && !(decoding && group == "decode");
    if (!is_settled ||
        stored.value == std::ranges::find(given, stored.key, &SettingDescription::key)->value)
      continue;
    throw InputError(
        fmt::format("{} holds results made with {}={}, and the steps to run do not redo them", name,
                    stored.key, stored.value));
  }
  refuse_late_clusters(kept, name, wanted.settings.run);
  const std::uint32_t pads = wanted.detector().pads();
  const auto gains = [pads](HostArray<std::uint16_t> codes) {
    codes.resize(pads, kUnitGainCode);
    return codes;
  };
  // Clusters that came with no settings do not tell which gains made them either.
  const bool knows_gains = std::ranges::count(kept.conditions.provenance.unknown, "cluster") == 0;
  if ((kept.clusters || kept.peak_cells) && knows_gains &&
      gains(kept.conditions.calibration.gain_code) != gains(wanted.calibration.gain_code)) {
    throw InputError(name + " holds clusters made with other gains, and clustering is not run");
  }
  const auto dead = [pads](HostArray<std::uint8_t> flags) {
    flags.resize(pads, 0);
    return flags;
  };
  if ((kept.sector_tracks || kept.tracks || kept.tracklets || kept.local_tracks) &&
      dead(kept.conditions.calibration.dead) != dead(wanted.calibration.dead)) {
    throw InputError(name + " holds tracks made with other dead pads, and tracking is not run");
  }
  if (kept.tracks && kept.conditions.calibration.distortion != wanted.calibration.distortion) {
    throw InputError(name +
                     " holds tracks made with another distortion map, and merging is not run");
  }
}

}  // namespace driftlock::harness
