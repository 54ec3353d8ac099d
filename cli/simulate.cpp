// The simulate command.

#include <driftlock/cli/campaign.hpp>
#include <driftlock/cli/progress.hpp>
#include <driftlock/cli/setup.hpp>
#include <driftlock/core/text.hpp>
#include <driftlock/io/particle_files.hpp>
#include <driftlock/io/table.hpp>
#include <driftlock/simulator/simulator.hpp>

#include <fmt/format.h>

namespace driftlock::cli {
namespace {

/// What the options ask for. Files are read once, for all the frames of a campaign.
class Request {
 public:
  explicit Request(const Options& options) : options_(options) {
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

  void mention_ignored_columns(Report& report) const {
    if (!events_ || events_->ignored_columns.empty()) return;
    std::vector<std::string> names;
    std::ranges::transform(events_->ignored_columns, std::back_inserter(names), quoted_excerpt);
    report.say("{}: these columns are ignored: {}", options_.particles, fmt::join(names, ", "));
    report.json()["ignored_columns"] = events_->ignored_columns;
  }

  /// Returns the counts.
  Json write(int index, io::OutputFile& file) const {
    show_progress(options_, "following the particles", 0, 1);
    Frame frame = simulate(index);
    const Truth& truth = frame.truth->host();
    Json counts{{"particles", truth.particles.size()}, {"crossings", truth.crossings.size()}};
    if (events_) {
      const std::size_t missing = events_->particles.size() - frame.conditions.settings.sim.tracks;
      counts["invisible_particles"] = events_->invisible + missing;
      counts["intermediate_particles"] = events_->intermediate;
    }
    counts["digits"] =
        io::write_frame(std::move(frame), file, progress_bar(options_, "making digits"));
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

  const Options& options_;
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

ExitStatus simulate_campaign(const Options& options) {
  const Request request(options);
  const Json identity = identity_of(request.settings(), options);
  Campaign campaign(options, "simulate");
  request.mention_ignored_columns(campaign.report());
  const auto run = [&](int frame) {
    const std::string name = frame_name(frame) + ".h5";
    const std::filesystem::path path = campaign.folder() / name;
    io::remove_leftovers_of(path);
    io::OutputFile file(path);
    const Json counts = request.write(frame, file);
    file.commit();
    Json record{{"file", name},
                {"bytes", std::filesystem::file_size(path)},
                {"counts", counts},
                {"hashes", hashes_in(path)}};
    campaign.report().say("{}: {}", path.string(), request.account_of(counts));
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

}  // namespace

ExitStatus simulate(const Options& options) {
  refuse_lone_shard(options);
  if (options.frames) return simulate_campaign(options);
  Report report("simulate", options);
  const Request request(options);
  request.mention_ignored_columns(report);
  report.json()["counts"] = request.write(request.settings().sim.frame, report.output());
  report.say("{}: {}", options.output, request.account_of(report.json()["counts"]));
  return report.finish();
}

}  // namespace driftlock::cli
