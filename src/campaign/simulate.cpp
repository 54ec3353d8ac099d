#include "src/campaign/simulate.hpp"

#include <driftlock/io/frame_file.hpp>
#include <driftlock/simulator/simulator.hpp>
#include "src/base/text.hpp"
#include "src/campaign/campaign.hpp"
#include "src/campaign/frame_settings.hpp"
#include "src/io/particles/particle_files.hpp"
#include "src/io/table.hpp"
#include "src/reco/setup.hpp"

#include <fmt/format.h>

namespace driftlock::campaign {
namespace {

/// What the options ask for. Files are read once, for all the frames of a campaign.
class Simulation {
 public:
  explicit Simulation(const SimulationRequest& options) : options_(options) {
    if (!options.particles.empty() && options.tracks)
      throw InputError("--particles takes the place of --tracks");
    settings_ = options.from.empty() ? simulation_settings(preset(), options) : stored();
    if (options.from.empty())
      refuse_idle_options(preset(), options,
                          {.simulates = true, .has_given_particles = !options.particles.empty()});
    if (!options.distortion.empty() && settings_.sim.distortion != preset().sim.distortion)
      throw InputError("sim.distortion would have no effect, as --distortion gives the map");
    given_.calibration = with_calibration_files(given_.calibration, options);
    if (!options.particles.empty()) events_ = io::read_events(options.particles);
  }

  [[nodiscard]] const Settings& settings() const { return settings_; }

  void mention_ignored_columns(report::Report& report) const {
    if (!events_ || events_->ignored_columns.empty()) return;
    std::vector<std::string> names;
    std::ranges::transform(events_->ignored_columns, std::back_inserter(names), quoted_excerpt);
    report.say("{}: these columns are ignored: {}", options_.particles, fmt::join(names, ", "));
    report.json()["ignored_columns"] = events_->ignored_columns;
  }

  /// Returns the counts.
  Json write(int index, io::OutputFile& file, const report::Report& report) const {
    report.show_progress("following the particles", 0, 1);
    Frame frame = simulate(index);
    const Truth& truth = frame.truth->host();
    Json counts{{"particles", truth.particles.size()}, {"crossings", truth.crossings.size()}};
    if (events_) {
      const std::size_t missing = events_->particles.size() - frame.conditions.settings.sim.tracks;
      counts["invisible_particles"] = events_->invisible + missing;
      counts["intermediate_particles"] = events_->intermediate;
    }
    counts["digits"] = io::write_frame(std::move(frame), file, report.progress_of("making digits"));
    return counts;
  }

  [[nodiscard]] std::string account_of(const Json& counts) const {
    std::string origin = options_.from.empty() ? "preset " + preset_name() : "as " + options_.from;
    if (events_) {
      origin += fmt::format("; of {}, {} particles that leave no trace", options_.particles,
                            grouped(counts["invisible_particles"]));
      if (events_->intermediate > 0)
        origin += fmt::format(" and {} that are not final", grouped(events_->intermediate));
      origin += " are left out";
    }
    return fmt::format("{} particles and {} digits (seed {}, {})", grouped(counts["particles"]),
                       grouped(counts["digits"]), settings_.sim.seed, origin);
  }

 private:
  [[nodiscard]] std::string preset_name() const {
    if (!options_.preset.empty()) return options_.preset;
    return options_.particles.empty() ? "gun" : "pp";
  }

  [[nodiscard]] Settings preset() const {
    Settings settings = simulator::preset(preset_name());
    if (options_.particles.empty()) return settings;
    if (settings.run.last_time_bin != kTriggered)
      settings.run.last_time_bin = kAutomaticLastTimeBin;
    if (options_.preset.empty()) settings.sim.secondaries = {};
    return settings;
  }

  Settings stored() {
    const Frame frame = io::open_frame(options_.from, {.reconstruction = false});
    given_ = in_context(options_.from, [&] { return simulator::provenance_of(frame); });
    refuse_idle_options(frame.conditions.settings, options_, {.simulates = true});
    const Settings settings = simulation_settings(frame.conditions.settings, options_);
    if (changes_conditions(frame.conditions.settings, settings, options_) || options_.frames ||
        !options_.preset.empty() || !options_.particles.empty()) {
      throw InputError("--from repeats a simulation as it was, so no option may change it");
    }
    return settings;
  }

  [[nodiscard]] Frame simulate(int index) const {
    Settings settings = settings_;
    settings.sim.frame = index;
    if (!events_) return simulator::simulate_on_demand(settings, given_);
    const simulator::Given given{given_.calibration, in_context(options_.particles, [&] {
                                   return simulator::place_events(*events_, settings);
                                 })};
    return simulator::simulate_on_demand(settings, given);
  }

  const SimulationRequest& options_;
  Settings settings_;
  simulator::Given given_;
  std::optional<Events> events_;
};

Json hashes_in(const std::filesystem::path& path) {
  Json hashes;
  for (const io::ProductSummary& product : io::summarise(io::open_frame(path)))
    hashes[product.name] = product.hash;
  return hashes;
}

}  // namespace

report::Result simulate_campaign(const SimulationRequest& request, report::Listener listener) {
  const Simulation simulation(request);
  const Json identity =
      identity_of(simulation.settings(), request, {{"--particles", request.particles}});
  Campaign campaign(request, "simulate", std::move(listener));
  simulation.mention_ignored_columns(campaign.report());
  const auto run = [&](int frame) {
    const std::string name = frame_name(frame) + ".h5";
    const std::filesystem::path path = campaign.folder() / name;
    io::remove_leftovers_of(path);
    io::OutputFile file(path);
    const Json counts = simulation.write(frame, file, campaign.report());
    file.commit();
    Json record{{"file", name},
                {"bytes", std::filesystem::file_size(path)},
                {"counts", counts},
                {"hashes", hashes_in(path)}};
    campaign.report().say("{}: {}", path.string(), simulation.account_of(counts));
    return record;
  };
  const auto is_intact = [&](int frame, const Json& record) {
    const std::filesystem::path path = campaign.folder() / (frame_name(frame) + ".h5");
    std::error_code missing;
    if (record.value("file", Json()) != path.filename().string() ||
        record.value("bytes", Json()) != std::filesystem::file_size(path, missing))
      return false;
    try {
      // Each task reads only its own frames, or else all of them would read the whole campaign.
      return !campaign.is_own(frame) || record.value("hashes", Json()) == hashes_in(path);
    } catch (const InputError&) {
      return false;
    }
  };
  campaign.run({identity, run, is_intact});
  return campaign.report().finish();
}

report::Result simulate_frame(const SimulationRequest& request, io::OutputFile& file,
                              report::Listener listener) {
  refuse_lone_shard(request);
  report::Report report("simulate", std::move(listener));
  const Simulation simulation(request);
  simulation.mention_ignored_columns(report);
  report.json()["counts"] = simulation.write(simulation.settings().sim.frame, file, report);
  report.say("{}: {}", file.path().string(), simulation.account_of(report.json()["counts"]));
  return report.finish();
}

}  // namespace driftlock::campaign
