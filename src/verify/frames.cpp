#include "src/verify/frames.hpp"
#include "src/campaign/frame_settings.hpp"

#include <driftlock/harness/runner.hpp>
#include <driftlock/simulator/simulator.hpp>
#include "src/base/installation.hpp"
#include "src/base/text.hpp"
#include "src/core/knowledge.hpp"
#include "src/harness/loading.hpp"
#include "src/io/raw/page_file.hpp"
#include "src/reco/setup.hpp"
#include "src/verify/plan.hpp"
#include "src/verify/standard_frames.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <sstream>

namespace driftlock::verify {
namespace {

/// The keys that --config, --set and --networks give a value.
std::vector<std::string> keys_set_by(const Request& request) {
  const reco::Configuration all = configuration_of({}, request);
  std::vector<std::string> keys;
  for (const SettingDescription& setting : describe({})) {
    if (setting.group != "processing" && all.was_chosen(setting.key) && setting.key != "sim.seed" &&
        setting.key != "sim.frame")
      keys.push_back(setting.key);
  }
  return keys;
}

/// The chain, as far as the stages that are checked.
harness::Work chain_of(const Request& request, bool has_pages) {
  harness::Work work = harness::whole_chain(has_pages);
  if (const std::vector<Stage> asked = stages_asked_for(request); !asked.empty())
    std::erase_if(work.stages, [&](Stage stage) { return stage > whole_of(asked.back()); });
  return work;
}

/// Few programs make truth labels, and no contract measures them.
bool leaves_out_labels(const Request& request) {
  return (runs_programs(request) || request.contract) &&
         std::ranges::count(keys_set_by(request), "cluster.labels") == 0;
}

Frame as_verified(Frame frame, const Request& request) {
  if (leaves_out_labels(request)) frame.conditions.settings.cluster.labels = false;
  return frame;
}

/// Truth labels are verified too, unless the input has none or the options turn them off.
Frame frame_in_file(const Request& request) {
  Frame frame =
      io::open_frame(request.input, reco::with_detector_of(request, {.truth = request.contract}));
  frame.conditions.settings.cluster.labels =
      frame.digits && digits_of_sectors(*frame.digits, 0, 0).labels.present();
  harness::Work work = chain_of(request, frame.pages.has_value());
  if (!frame.digits && !frame.pages) std::erase(work.stages, Stage::kClustering);
  // Without records, no condition is ever used.
  if (frame.digits ? count_digits(*frame.digits) == 0
                   : frame.clusters && frame.clusters->host().size() == 0)
    declare_known(frame.conditions.provenance, "run");
  configure(frame, request.input, request, work);
  if (frame.pages) {  // All wedges need the same last time bin.
    Frame unpacked = frame;
    harness::unpack_when_needed(unpacked, request.input);
    frame.conditions = unpacked.conditions;
  }
  if (!frame.digits && !frame.pages)
    return {.conditions = frame.conditions, .truth = frame.truth, .clusters = frame.clusters};
  return {.conditions = frame.conditions,
          .truth = frame.truth,
          .digits = frame.digits,
          .pages = frame.pages};
}

Frame simulated_frame(const Settings& settings, const Request& request) {
  Frame frame = simulator::simulate_on_demand(settings);
  if (!request.contract) frame.truth.reset();
  refuse_reversed_ranges(settings);
  take_option_files(frame, request);
  harness::resolve_settings(frame);
  return frame;
}

std::string description_of(const SimSettings& sim) {
  return fmt::format("{}, seed {}{}",
                     sim.multiplicity[0] > 0 ? "simulated collisions"
                                             : grouped(sim.tracks) + " simulated particles",
                     sim.seed, sim.frame > 0 ? fmt::format(", frame {}", sim.frame) : "");
}

/// Real data never starts at orbit 0.
Pages in_later_orbits(const Pages& pages) {
  constexpr std::size_t kOrbitOffset = 20;
  HostArray<std::byte> bytes = pages.bytes();
  for (std::size_t at = kOrbitOffset; at < bytes.size(); at += kPageBytes) {
    std::uint32_t orbit = 0;
    std::memcpy(&orbit, &bytes[at], sizeof orbit);
    orbit += kFirstOrbitOfPages - pages.first_orbit();
    std::memcpy(&bytes[at], &orbit, sizeof orbit);
  }
  return Pages::open(std::move(bytes));
}

Settings settings_of(const StandardFrame& standard) {
  Settings settings = standard.preset.empty() ? Settings{} : simulator::preset(standard.preset);
  apply_overrides(settings, standard.overrides);
  return settings;
}

Settings verified_preset(const Request& request) {
  Settings preset = simulator::preset(request.preset.empty() ? "benchmark" : request.preset);
  if (request.preset.empty()) preset.sim.tracks = 500;
  preset.cluster.labels = true;
  return preset;
}

/// A setting need not have an effect in each of the frames, as long as it has one in some.
void refuse_options_idle_in_all(const std::vector<const StandardFrame*>& frames,
                                const Request& request) {
  for (const StandardFrame* const standard : frames) {
    harness::Work work = chain_of(request, standard->page_version > 0);
    work.simulates = true;
    try {
      return refuse_idle_options(settings_of(*standard), request, work);
    } catch (const InputError&) {
      if (standard == frames.back()) throw;
    }
  }
}

Frame standard_frame(const StandardFrame& standard, const Request& request) {
  Settings settings = settings_of(standard);
  // The user's networks, or the user's way of asking them, suit only their own settings.
  const auto shapes_networks = [](const std::string& key) {
    return key.starts_with("nn.") && key != "nn.enabled" && key != "nn.engine";
  };
  if (!request.networks.empty() || std::ranges::any_of(keys_set_by(request), shapes_networks))
    settings.nn = {.enabled = settings.nn.enabled};
  settings = simulation_settings(settings, request);
  if (!is_alice(settings.detector)) settings.nn.enabled = false;  // Networks suit one detector.
  if (standard.preset.empty()) {
    const auto file = installation_folder() / "lib/driftlock/pages" /
                      fmt::format("pages_v{}.bin.zst", standard.page_version);
    settings.nn.enabled = settings.cluster.labels = false;
    return {.conditions = {settings}, .pages = in_later_orbits(io::read_pages(file))};
  }
  Frame frame = detached(simulated_frame(settings, request));
  if (standard.page_version == 0 || settings.cluster.labels) return frame;
  std::ostringstream pages;
  io::write_pages(*frame.digits, pages);
  const auto bytes = std::as_bytes(std::span(pages.view()));
  return {.conditions = frame.conditions,
          .truth = frame.truth,
          .pages = Pages::open({bytes.begin(), bytes.end()})};
}

/// Whether the options name or describe one frame, which then takes the standard frames' place.
bool asks_for_one_frame(const Request& o) {
  const auto is_condition = [](const std::string& key) {
    return key.starts_with("sim.") || key.starts_with("run.") || key.starts_with("detector.");
  };
  return !(o.input + o.preset + o.calibration + o.distortion).empty() || o.tracks || o.orbits ||
         std::ranges::any_of(keys_set_by(o), is_condition);
}

}  // namespace

std::vector<FrameToVerify> frames_to_verify(const Request& request) {
  if (asks_for_one_frame(request)) {
    if (!request.only.empty())
      throw InputError("--only picks a standard frame, but the other options describe their own");
    if (!request.input.empty())
      return {{"", request.input, [&] { return as_verified(frame_in_file(request), request); }}};
    const Settings settings = verified_settings(request);
    refuse_idle_options(verified_preset(request), request, {chain_of(request, false).stages, true});
    return {{"", description_of(settings.sim), [&request, settings] {
               return as_verified(simulated_frame(settings, request), request);
             }}};
  }
  std::vector<FrameToVerify> frames;
  std::vector<const StandardFrame*> chosen;
  std::vector<std::string> names;
  for (const StandardFrame& standard : standard_frames()) {
    names.push_back(standard.name);
    if (!request.only.empty() && request.only != standard.name) continue;
    chosen.push_back(&standard);
    frames.push_back({standard.name, "frame " + standard.name,
                      [&] { return as_verified(standard_frame(standard, request), request); },
                      standard.preset.empty() ? Stage::kUnpacking : Stage::kDecompression,
                      standard.is_large, !is_alice(settings_of(standard).detector)});
  }
  refuse_options_idle_in_all(chosen, request);
  if (!frames.empty()) return frames;
  throw InputError(fmt::format("--only: {} is no standard frame; expected one of {}",
                               quoted_excerpt(request.only), fmt::join(names, ", ")));
}

std::vector<std::string> restrictions_of(const Request& request) {
  std::vector<std::string> restrictions;
  const std::vector<Stage> asked = stages_asked_for(request);
  if (!request.contract && leaves_out_labels(request) &&
      std::ranges::count(asked, Stage::kClustering) > 0)
    restrictions.emplace_back(
        "the clusters' truth labels, which --set cluster.labels=true asks for");
  if (!asked.empty() && request.program.empty())
    restrictions.emplace_back("the other stages, by --stage");
  if (request.contract && asked.empty())
    restrictions.emplace_back("the chained run, as --contract judges each stage by itself");
  if (asks_for_one_frame(request)) {
    restrictions.emplace_back("other conditions and settings, as one frame was asked for");
    return restrictions;
  }
  if (!request.only.empty()) restrictions.emplace_back("the other standard frames, by --only");
  if (const std::vector<std::string> keys = keys_set_by(request); !keys.empty())
    restrictions.push_back(
        fmt::format("other values of {}, as the options fix them", fmt::join(keys, ", ")));
  return restrictions;
}

Settings verified_settings(const Request& request) {
  return simulation_settings(verified_preset(request), request);
}

std::optional<std::string> drop_a_feature(Frame& frame, const Request& request) {
  if (runs_programs(request)) return std::nullopt;
  Settings& settings = frame.conditions.settings;
  std::vector<std::pair<std::string, bool*>> features{{"cluster.labels", &settings.cluster.labels}};
  if (!asks_for_one_frame(request)) {
    features.insert(features.end(), {{"nn.enabled", &settings.nn.enabled},
                                     {"cluster.noisyCheck", &settings.cluster.noisy_check}});
  }
  const std::vector<std::string> wanted = keys_set_by(request);
  for (const auto& [key, is_on] : features) {
    if (std::ranges::count(wanted, key) == 0 && std::exchange(*is_on, false)) return key;
  }
  return std::nullopt;
}

}  // namespace driftlock::verify
