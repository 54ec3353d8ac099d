#include <driftlock/core/stages.hpp>
#include <driftlock/harness/idle_settings.hpp>

#include "src/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace driftlock::harness {
namespace {

constexpr std::string_view kOfDrawnPrimaries =
    "sim.tracks sim.multiplicity sim.collisions sim.collisionSpan sim.ptMin sim.ptMean sim.ptTail "
    "sim.species sim.neutrals";

/// Settings that others switch off.
struct Dependence {
  std::string_view keys;  ///< One that ends in a dot stands for its group, but for `enabled`.
  bool (*is_off)(const Settings&);
  const char* reason;
};

bool lacks_mode(const Settings& s, int mode) { return (s.compress.modes & mode) == 0; }

// clang-format off
constexpr auto kDependences = std::to_array<Dependence>({
    {"nn.", [](const Settings& s) { return !s.nn.enabled; }, "nn.enabled is off"},
    {"nn.threshold nn.logits", [](const Settings& s) { return !s.nn.classify; }, "nn.classify is off"},
    {"nn.halfRows nn.halfPads nn.halfBins nn.indexData nn.boundary nn.shareFirst nn.engine",
     [](const Settings& s) { return !s.nn.classify && s.nn.classical_estimate && !s.processing.trace_windows; }, "no network is asked"},
    {"cluster.noisyOccupancy cluster.noisyRun cluster.noisyExemption cluster.noisyFirstFragmentOnly cluster.o2NoisyPads",
     [](const Settings& s) { return !s.cluster.noisy_check; }, "cluster.noisyCheck is off"},
    {"cluster.o2Labels", [](const Settings& s) { return !s.cluster.labels; }, "cluster.labels is off"},
    {"extend.", [](const Settings& s) { return !s.extend.enabled; }, "extend.enabled is off"},
    // No bits to cut is what leaving out truncation means too, so the two may be said together.
    {"compress.chargeBits", [](const Settings& s) { return lacks_mode(s, kModeTruncation) && s.compress.charge_bits > 0; },
     "compress.modes leaves out truncation"},
    {"compress.widthBits", [](const Settings& s) { return lacks_mode(s, kModeTruncation) && s.compress.width_bits > 0; },
     "compress.modes leaves out truncation"},
    {"compress.order", [](const Settings& s) { return lacks_mode(s, kModeDifferences); },
     "compress.modes leaves out differences"},
    {"compress.rejectQ", [](const Settings& s) { return s.compress.reject == 0; }, "compress.reject is 0"},
    {"error.y", [](const Settings& s) { return s.error.y[3] != ErrorSettings().y[3]; }, "its fourth element is reserved"},
    {"error.z", [](const Settings& s) { return s.error.z[3] != ErrorSettings().z[3]; }, "its fourth element is reserved"},
    {"sim.innerMaterial", [](const Settings& s) { return !s.sim.full_flight; }, "sim.fullFlight is off"},
    {"sim.neutrals", [](const Settings& s) { return !s.sim.decays; }, "sim.decays is off"},
    {"sim.collisions sim.collisionSpan", [](const Settings& s) { return s.sim.rate > 0 && s.run.last_time_bin != kTriggered; }, "sim.rate decides"},
    {"sim.noiseEverywhere", [](const Settings& s) { return s.sim.noise == 0 && s.sim.noise_everywhere; }, "sim.noise is 0"},
    {"sim.cloudJitter", [](const Settings& s) { return s.sim.by_electron; }, "sim.byElectron is on"},
});
// clang-format on

bool names(std::string_view keys, const std::string& key) {
  return std::ranges::any_of(split(keys, ' '), [&](std::string_view each) {
    return each.ends_with('.') ? key.starts_with(each) && !key.ends_with(".enabled") : key == each;
  });
}

}  // namespace

Work whole_chain(bool has_pages) {
  return {stages_from(has_pages ? Stage::kUnpacking : Stage::kClustering)};
}

std::optional<std::string> why_idle(const SettingDescription& setting, const Settings& settings,
                                    const Work& work) {
  if (setting.group == "detector") return std::nullopt;
  if (setting.group == "sim" && !work.simulates) return "nothing is simulated";
  if (work.has_given_particles && names(kOfDrawnPrimaries, setting.key))
    return "the particles are given";
  const auto reads_it = [&](Stage stage) { return reads_group(row_of(stage), setting.group); };
  if (const StageRow* const reader = reader_of(setting.group);
      reader != nullptr && std::ranges::none_of(work.stages, reads_it)) {
    return std::ranges::count(work.stages, reader->stage, whole_of) > 0
               ? fmt::format("no substage of {} that reads it is run", reader->name)
               : fmt::format("{} is not run", reader->name);
  }
  if (work.keeps_only_stream && setting.value == "true" &&
      names("cluster.labels nn.keepScores", setting.key))
    return "a compressed stream has no room for what it adds";
  for (const Dependence& each : kDependences) {
    if (names(each.keys, setting.key) && each.is_off(settings)) return each.reason;
  }
  return std::nullopt;
}

}  // namespace driftlock::harness
