// The reco command, on the frames of a campaign.

#include <driftlock/core/settings_text.hpp>
#include <driftlock/harness/modules.hpp>
#include <driftlock/io/frame_file.hpp>
#include "src/campaign/frame_files.hpp"
#include "src/cli/reco.hpp"
#include "src/harness/loading.hpp"
#include "src/io/o2/dump.hpp"
#include "src/reco/setup.hpp"

namespace driftlock::cli {
namespace {

std::map<std::string, std::string> files_of_conditions(const std::string& path) {
  std::map<std::string, std::string> files{{"--conditions", path}};
  if (path.empty() || !io::is_dump(path)) return files;
  for (const std::filesystem::path& side_file : io::side_files_of(path)) {
    if (std::filesystem::exists(side_file))
      files[side_file.filename().string() + " of --conditions"] = side_file.string();
  }
  return files;
}

Json identity_of_reconstruction(const RecoOptions& options, const campaign::StoredFrames& input,
                                const campaign::SimulationOptions& as_campaign) {
  const Frame first = io::open_frame(input.path(0), io::FrameParts::none());
  const Settings settings = with_options(first.conditions.settings, options);
  Json identity = identity_of(settings, as_campaign, files_of_conditions(options.conditions));
  // Choosing a setting's default value can matter too, as with --compressed-only.
  const reco::Configuration given = configuration_of({}, options);
  for (const SettingDescription& setting : describe(settings)) {
    if (setting.group != "processing" && given.was_chosen(setting.key))
      identity[setting.key] = setting.value;
  }
  identity["the input"] = input.identity();
  identity["--steps"] = options.steps;
  identity["--stage"] = options.stage;
  identity["--products"] = options.products;
  identity["--trace"] = options.trace;
  identity["--compressed-only"] = options.compressed_only;
  identity["--embed-networks"] = options.embed_networks;
  identity["the back end"] = campaign::file_hash(harness::module_path(options.backend()));
  identity["the reference"] = campaign::file_hash(harness::module_path(harness::kReference));
  return identity;
}

/// "1,200 clusters, 12 tracks", for those of the counts that are known.
std::string account_of_counts(const Json& counts) {
  std::vector<std::string> parts;
  for (std::string key : {"digits", "clusters", "sector_tracks", "tracks", "compressed_bytes"}) {
    const Json& count = counts.at(key);
    std::ranges::replace(key, '_', ' ');
    if (!count.is_null()) parts.push_back(fmt::format("{} {}", grouped(count), key));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

report::Result reconstruct_campaign(const RecoOptions& options, const std::string& folder,
                                    report::Listener listener) {
  if (!options.dump.empty()) throw InputError("--dump is for one frame, and not for a campaign");
  if (std::error_code ignored; std::filesystem::equivalent(options.input, folder, ignored))
    throw InputError(folder + " is the input; its frames would be overwritten");
  report::Report opening("reco", {});
  open_backend(options, opening);  // One that cannot run says so before a folder is made.
  const campaign::StoredFrames input(options.input, options.frames);
  campaign::SimulationOptions as_campaign{options};
  as_campaign.frames = input.count();
  as_campaign.shard = options.shard;
  as_campaign.folder = folder;
  const Json identity = identity_of_reconstruction(options, input, as_campaign);

  campaign::Campaign all(as_campaign, "reco", std::move(listener));
  const auto run = [&](int frame) {
    all.report().show_progress(campaign::frame_name(frame), frame, input.count());
    RecoOptions own = options;
    own.input = input.path(frame).string();
    report::Report report("reco", all.report().quiet_listener());
    Json record = write_frame_file(all, frame, [&](io::OutputFile& file) {
      reconstruct_frame(own, file, report);
      return report.json()["counts"];
    });
    record["by_reference"] = report.json()["by_reference"];
    all.report().say("{}: {}", campaign::frame_path(folder, frame).string(),
                     account_of_counts(record["counts"]));
    if (const std::vector<std::string> stages = record["by_reference"]; !stages.empty())
      all.report().say("  The reference stood in for {}.", fmt::join(stages, ", "));
    return record;
  };
  all.run({identity, run, std::bind_front(campaign::has_intact_file, std::cref(all))});
  return all.report().finish();
}

}  // namespace driftlock::cli
