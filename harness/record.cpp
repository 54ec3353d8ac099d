#include <driftlock/harness/record.hpp>

#include <driftlock/core/drift_time.hpp>
#include <driftlock/core/knowledge.hpp>
#include <driftlock/core/noisy_pads.hpp>
#include <driftlock/core/slices.hpp>
#include <driftlock/core/text.hpp>
#include <driftlock/harness/idle_settings.hpp>
#include <driftlock/io/onnx/models.hpp>
#include <driftlock/io/provenance.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace driftlock::harness {
namespace {

constexpr const char* kClusters = "clusters";
constexpr const char* kStream = "compressed";

void forget_losses_of(std::string_view product, Provenance& provenance) {
  std::erase_if(provenance.losses, [&](const Loss& loss) { return loss.product == product; });
}

void record_clustering(Frame& frame) {
  Conditions& conditions = frame.conditions;
  Provenance& provenance = conditions.provenance;
  forget_losses_of(kClusters, provenance);
  conditions.settings.decode = {};
  declare_known(provenance, "decode");
  provenance.model_hashes =
      io::hashes_of(conditions.settings.nn.enabled ? conditions.models : nn::Models{});
  if (frame.digits->resident<DigitSource>()) return;  // Its slices were looked at as they passed.
  provenance.masked_pads.clear();
  if (conditions.settings.cluster.noisy_check)
    append_masked_pads(frame.digits->host(), conditions, provenance.masked_pads);
}

void record_decompression(Conditions& conditions) {
  std::vector<Loss>& losses = conditions.provenance.losses;
  for (Loss& loss : losses) {
    if (loss.product == kStream) loss.product = kClusters;
  }
  if (const float shift = conditions.settings.decode.time_shift; shift != 0) {
    const RunSettings& run = conditions.settings.run;
    if (run.last_time_bin == kTriggered && last_triggered_bin(run) > last_triggered_bin({})) {
      throw InputError(
          fmt::format("decode.timeShift ends a triggered frame at time bin {}, but this one drifts "
                      "until bin {}",
                      last_triggered_bin({}), last_triggered_bin(run)));
    }
    losses.push_back({kClusters, fmt::format("decompression shifted the times by {} bins, and "
                                             "clamped them to the frame",
                                             shift)});
  }
}

}  // namespace

void require_own_networks(const Conditions& conditions) {
  const io::ModelHashes& named = conditions.provenance.model_hashes;
  if (!conditions.settings.nn.enabled || conditions.models != nn::Models{} ||
      named == io::ModelHashes{} || named == io::hashes_of(io::shipped_models()))
    return;
  throw InputError(fmt::format(
      "the frame was clustered with networks that it does not hold ({}); give them with "
      "--networks, or set nn.enabled=false",
      io::text_of(named)));
}

void record_stage(Stage stage, Frame& frame) {
  Provenance& provenance = frame.conditions.provenance;
  for (const std::string_view group : groups_read_by(stage)) declare_known(provenance, group);
  if (stage == Stage::kTracking || stage == Stage::kMerging) declare_known(provenance, "run");
  if (stage == Stage::kClustering) record_clustering(frame);
  if (stage == Stage::kDecompression) record_decompression(frame.conditions);
}

void record_compression(Conditions& conditions, std::size_t clusters, std::size_t kept) {
  forget_losses_of(kStream, conditions.provenance);
  io::record_lossy_modes(
      conditions, fmt::format("{} of {} clusters", grouped(clusters - kept), grouped(clusters)));
}

}  // namespace driftlock::harness
