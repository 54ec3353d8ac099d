#include <driftlock/cli/setup.hpp>

#include <driftlock/cli/campaign.hpp>
#include <driftlock/core/knowledge.hpp>
#include <driftlock/core/team.hpp>
#include <driftlock/core/text.hpp>
#include <driftlock/harness/pipeline.hpp>
#include <driftlock/harness/record.hpp>
#include <driftlock/io/calibration_tables.hpp>
#include <driftlock/io/conditions_file.hpp>
#include <driftlock/io/onnx/models.hpp>
#include <driftlock/simulator/simulator.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace driftlock::cli {
namespace {

template <class T>
void assign_if_given(Settings& settings, const char* option, const char* key,
                     std::optional<T> value) {
  if (value) in_context(option, [&] { assign(settings, key, std::to_string(*value)); });
}

bool same_file(const std::string& a, const std::string& b) {
  if (a.empty() || b.empty() || a == "-" || b == "-") return false;
  std::error_code ignored;
  if (std::filesystem::exists(a, ignored) && !std::filesystem::is_regular_file(a, ignored))
    return false;
  const auto resolved = [&](const std::string& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path), ignored);
  };
  return resolved(a) == resolved(b);
}

/// What the commands have in place of a setting of the library.
std::string advice_for(const std::string& key) {
  constexpr std::array<std::pair<const char*, const char*>, 8> kAdvice{
      {{"backend.", "give --backend, and the reference does the stages that it lacks"},
       {"workflow.steps", "give reco --steps"},
       {"workflow.dumpFolder", "give reco --dump"},
       {"calibration.pads", "give --calibration"},
       {"calibration.distortion", "give --distortion"},
       {"calibration.networks", "give --networks"},
       {"qa.", "use the command qa"},
       {"display.", "use the command display"}}};
  for (const auto& [prefix, advice] : kAdvice) {
    if (key.starts_with(prefix)) return advice;
  }
  return "the commands have no use for it";
}

reco::Configuration without_library_settings(reco::Configuration all) {
  for (const SettingDescription& each : all.describe() | std::views::drop(describe({}).size())) {
    if (each.value == each.default_value) continue;
    throw InputError(each.key + " is a setting of the library; " + advice_for(each.key));
  }
  return all;
}

}  // namespace

reco::Configuration configuration_of(reco::Configuration base, const Options& options) {
  reco::Configuration all = std::move(base);
  if (!options.config.empty()) all.load(options.config);
  if (!options.networks.empty()) all.nn.enabled = true;
  for (const std::string& overrides : options.overrides)
    in_context("--set", [&] { all.apply(overrides); });
  if (options.threads)
    in_context("--threads",
               [&] { all.set("processing.threads", std::to_string(*options.threads)); });
  return all;
}

Settings with_options(const Settings& base, const Options& options) {
  return without_library_settings(configuration_of(reco::Configuration::from_preset(base), options))
      .conditions()
      .settings;
}

void refuse_idle_options(const Settings& base, const Options& options, const harness::Work& work) {
  configuration_of(reco::Configuration::from_preset(base), options).refuse_idle_settings(work);
}

Settings simulation_settings(const Settings& preset, const Options& options) {
  Settings settings = with_options(preset, options);
  if (options.orbits)
    in_context("--orbits", [&] { simulator::set_orbits(settings, *options.orbits); });
  assign_if_given(settings, "--tracks", "sim.tracks", options.tracks);
  if (options.tracks) settings.sim.multiplicity = {0, 0};
  assign_if_given(settings, "--seed", "sim.seed", options.seed);
  return settings;
}

Calibration with_calibration_files(Calibration base, const Options& options) {
  return io::with_calibration_files(std::move(base), options.calibration, options.distortion);
}

nn::Models networks_of(const Options& options) {
  if (!io::is_hdf5(options.networks)) return io::read_models(options.networks);
  nn::Models models = io::open_frame(options.networks, io::FrameParts::none()).conditions.models;
  if (models == nn::Models{})
    throw InputError(options.networks +
                     " holds no networks; reco stores them with --embed-networks");
  return models;
}

void take_option_files(Frame& frame, const Options& options) {
  Conditions& conditions = frame.conditions;
  conditions.calibration = with_calibration_files(std::move(conditions.calibration), options);
  if (options.networks.empty()) return;
  if (!conditions.settings.nn.enabled || (!frame.digits && !frame.pages))
    throw InputError("--networks needs digits to cluster, and nn.enabled left on");
  conditions.models = networks_of(options);
}

void configure(Frame& frame, const Options& options, const harness::Work& work) {
  Conditions& conditions = frame.conditions;
  if (!options.conditions.empty()) io::take_conditions_from(options.conditions, conditions);
  reco::Configuration all =
      without_library_settings(configuration_of(reco::Configuration(conditions), options));
  if (work.keeps_only_stream) all.prefer_lossless();
  all.refuse_idle_settings(work);
  all.sim =
      conditions.settings.sim;  // A record of the past, which a file's defaults must not replace.
  refuse_reversed_ranges(all);
  conditions = all.conditions();
  take_option_files(frame, options);
  in_context(options.input, [&] {
    for (const Stage stage : work.stages) {
      require_conditions(conditions, stage);
      if (stage == Stage::kClustering) harness::require_own_networks(conditions);
    }
  });
  harness::resolve_settings(frame);
}

int processes_of(const ProcessingSettings& processing) { return Team(processing.threads).size(); }

int schedules_of(const Options& options, int otherwise) {
  const int schedules = options.schedules.value_or(otherwise);
  if (schedules < 1 || schedules > 1000000)
    throw InputError("--schedules must be from 1 to 1000000");
  return schedules;
}

double timeout_of(const Options& options, double otherwise) {
  if (options.timeout.value_or(1) < 1) throw InputError("--timeout must be at least 1");
  return options.timeout ? *options.timeout : otherwise;
}

harness::Tolerance tolerance_of(const Options& options) {
  return options.tolerance.empty() ? harness::Tolerance{}
                                   : harness::read_tolerance(options.tolerance);
}

harness::Suppressions suppressions_of(const Options& options) {
  return options.suppressions.empty() ? harness::Suppressions{}
                                      : harness::Suppressions(options.suppressions);
}

std::vector<std::string> known_backends() {
  std::vector<std::string> names{kReference, "emu", "ptx", "cuda", "hip"};
  for (const std::string& name : harness::installed_backends()) {
    if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
  }
  return names;
}

void require_known_backend(const std::string& name) {
  const std::vector<std::string> known = known_backends();
  if (!harness::is_module_path(name) &&
      std::find(known.begin(), known.end(), name) == known.end()) {
    throw InputError(fmt::format("unknown back end {}; expected a module's path or one of {}",
                                 quoted_excerpt(name), fmt::join(known, ", ")));
  }
}

harness::Module load_backend(const std::string& name) {
  require_known_backend(name);
  return harness::Module(name);
}

void unpack_when_needed(Frame& frame, const std::string& path, std::shared_ptr<Backend> backend) {
  if (!frame.pages) return;
  if (!backend) backend = on_backend(kReference, [] { return load_backend(kReference).create(); });
  harness::require_stages(*backend, {Stage::kUnpacking});
  frame.digits = harness::unpack_on_demand(std::move(backend), frame, path);
  frame.pages.reset();
  harness::resolve_settings(frame);
}

void decode_when_needed(Frame& frame, const std::string& path) {
  unpack_when_needed(frame, path);
  if (!frame.encoded) return;
  frame.compressed = deferred<CompressedClusters>([path, encoded = *frame.encoded] {
    const auto reference = on_backend(kReference, [] { return load_backend(kReference).create(); });
    return in_context(path, [&] { return reference->decode(encoded).host(); });
  });
}

Frame open_decoded(const std::string& path, io::FrameParts parts) {
  Frame frame = io::open_frame(path, parts);
  decode_when_needed(frame, path);
  return frame;
}

bool changes_conditions(const Settings& stored, const Settings& wanted, const Options& options) {
  return !options.conditions.empty() || !options.calibration.empty() ||
         !options.distortion.empty() ||
         !overrides_between({.run = stored.run, .sim = stored.sim},
                            {.run = wanted.run, .sim = wanted.sim})
              .empty();
}

void refuse_lone_shard(const Options& options) {
  if (!options.shard.empty() && !options.frames) throw InputError("--shard needs --frames");
}

std::string single_backend(const Options& options) {
  if (options.backends.size() > 1) throw InputError("this command takes one --backend");
  return options.backends.empty() ? kReference : options.backends.front();
}

void refuse_overwriting_inputs(const Options& o) {
  std::vector<std::string> inputs = o.check.files;
  inputs.insert(
      inputs.end(),
      {o.input,          o.second_input, o.config,   o.calibration,  o.distortion,  o.tolerance,
       o.truth,          o.truth_hits,   o.clusters, o.suppressions, o.check.input, o.overlay,
       o.display.digits, o.particles,    o.from,     o.bench.a,      o.bench.b,     o.clusters_a,
       o.clusters_b,     o.conditions,   o.networks});
  for (const std::string& data : {o.input, o.second_input, o.clusters, o.display.digits}) {
    if (!data.empty()) inputs.push_back(io::conditions_path_of(data));
  }
  inputs.insert(inputs.end(), o.bench.added.begin(), o.bench.added.end());
  inputs.push_back(o.check.compile_commands);
  for (const auto* backends : {&o.backends, &o.optional_backends})
    std::ranges::copy_if(*backends, std::back_inserter(inputs), harness::is_module_path);
  for (const char* role : nn::kRoleNames) {
    if (!o.networks.empty()) inputs.push_back(fmt::format("{}/{}.onnx", o.networks, role));
  }
  if (!o.output.empty() && same_file(io::conditions_path_of(o.output), o.conditions))
    throw InputError(o.conditions + " is an input; it would be overwritten");
  const std::array outputs{o.output, o.json, o.junit, o.sarif, o.html, o.summary, o.dump, o.save};
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    refuse_campaign_file(outputs[i]);
    for (const std::string& input : inputs) {
      if (same_file(outputs[i], input))
        throw InputError(outputs[i] + " is an input; it would be overwritten");
    }
    if (i > 0) io::refuse_losing_digits(outputs[i]);
    for (std::size_t j = 0; j < i; ++j) {
      if (same_file(outputs[i], outputs[j]))
        throw InputError("two outputs name the same file, " + outputs[i]);
    }
  }
}

}  // namespace driftlock::cli
