#include <driftlock/core/settings_text.hpp>
#include <driftlock/properties/draw.hpp>
#include <driftlock/properties/generators.hpp>
#include "src/io/csv/csv_tables.hpp"

namespace driftlock {

rc::Gen<ProcessingSettings> gen::processing(std::vector<SimdTarget> simd_targets) {
  return rc::gen::exec([targets = std::move(simd_targets)] {
    return ProcessingSettings{
        .threads = between(1, 2),
        .simd = targets[between(0, static_cast<int>(targets.size()) - 1)],
        .tracklet_launch = one_of({TrackletLaunch::kAllSectors, TrackletLaunch::kSingleSector}),
        .block_size = one_of({256, 64, 128, 192}),
        .warp_size = one_of({32, 64}),
        .resident_blocks = between(1, 5),
        .schedule_seed = static_cast<std::uint64_t>(between(1, 1000000)),
        .trace = true,
        .trace_windows = true,
        .nn_batch_size = one_of({262144, 1, 7, 32, 33}),
        .nn_fill = one_of({NnFill::kWhole, NnFill::kPerElement})};
  });
}

void showValue(const Frame& frame, std::ostream& out) {
  out << overrides_between({}, frame.conditions.settings) << '\n';
  if (!frame.conditions.calibration.gain_code.empty()) out << "with a gain map\n";
  if (!frame.conditions.calibration.dead.empty()) out << "with dead pads\n";
  for (const auto& model : frame.conditions.models) {
    if (model) out << "with " << model->name << '\n';
  }
  if (frame.digits) io::write_csv(io::table_of(frame.digits->host()), out);
  if (frame.clusters) io::write_csv(io::table_of(frame.clusters->host()), out);
  if (frame.sector_tracks) io::write_csv(io::table_of(frame.sector_tracks->host()), out);
  if (frame.tracks) io::write_csv(io::tables_of(frame.tracks->host()).front(), out);
}

void showValue(const DetectorSettings& detector, std::ostream& out) {
  out << overrides_between({}, {.detector = detector});
}

void showValue(const CompressSettings& settings, std::ostream& out) {
  out << overrides_between({}, {.compress = settings});
}

void showValue(const ProcessingSettings& processing, std::ostream& out) {
  out << overrides_between({}, {.processing = processing});
}

}  // namespace driftlock
