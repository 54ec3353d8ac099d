#include "src/harness/record.hpp"

#include <driftlock/core/stages.hpp>
#include <driftlock/io/onnx/models.hpp>
#include "src/base/text.hpp"
#include "src/core/drift_time.hpp"
#include "src/core/knowledge.hpp"
#include "src/io/provenance.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace driftlock::harness {
namespace {

constexpr const char* kClusters = "clusters";
constexpr const char* kStream = "compressed";

void forget_losses_of(std::string_view product, Provenance& provenance) {
  std::erase_if(provenance.losses, [&](const Loss& loss) { return loss.product == product; });
}

void record_clustering(Conditions& conditions) {
  Provenance& provenance = conditions.provenance;
  forget_losses_of(kClusters, provenance);
  provenance.model_hashes =
      io::hashes_of(conditions.settings.nn.enabled ? conditions.models : nn::Models{});
}

void refuse_shift_that_cuts_the_frame(const Settings& settings) {
  const RunSettings& run = settings.run;
  if (settings.decode.time_shift == 0 || run.last_time_bin != kTriggered) return;
  const int usual = last_triggered_bin({}, DetectorShape());
  const int own = last_triggered_bin(run, Detector(settings.detector));
  if (own <= usual) return;
  throw InputError(fmt::format(
      "decode.timeShift ends a triggered frame at time bin {}, but this one drifts until bin {}",
      usual, own));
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

void record_stage(Stage stage, Conditions& conditions) {
  Provenance& provenance = conditions.provenance;
  for (const std::string_view group : split(row_of(stage).setting_groups, ' ')) {
    if (!group.empty()) declare_known(provenance, group);
  }
  if (whole_of(stage) == Stage::kTracking || stage == Stage::kMerging)
    declare_known(provenance, "run");
  if (row_of(stage).gives == Slot::kClusters) record_clustering(conditions);
  if (stage == Stage::kDecompression) refuse_shift_that_cuts_the_frame(conditions.settings);
}

void forget_earlier_decompression(Conditions& conditions) {
  conditions.settings.decode = {};
  declare_known(conditions.provenance, "decode");
}

void adopt_decompressed_clusters(Frame& frame) {
  frame.clusters = frame.decompressed;
  std::vector<Loss>& losses = frame.conditions.provenance.losses;
  for (Loss& loss : losses) {
    if (loss.product == kStream) loss.product = kClusters;
  }
  if (const float shift = frame.conditions.settings.decode.time_shift; shift != 0) {
    losses.push_back({kClusters, fmt::format("decompression shifted the times by {} bins, and "
                                             "clamped them to the frame",
                                             shift)});
  }
}

void record_compression(const Frame& input, std::size_t kept, Conditions& conditions) {
  const std::size_t all =
      conditions.settings.compress.reject > 0 ? input.clusters->host().size() : kept;
  forget_losses_of(kStream, conditions.provenance);
  io::record_lossy_modes(conditions,
                         fmt::format("{} of {} clusters", grouped(all - kept), grouped(all)));
}

}  // namespace driftlock::harness
