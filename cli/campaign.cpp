#include <driftlock/cli/campaign.hpp>

#include <driftlock/core/settings_text.hpp>
#include <driftlock/core/text.hpp>
#include <driftlock/io/line_reader.hpp>
#include <driftlock/io/onnx/models.hpp>

#include <xxhash.h>

namespace driftlock::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kCampaignVersion = 1;
constexpr std::size_t kMaxRecordBytes = std::size_t{1} << 28;

int frames_of(const Options& options) {
  if (*options.frames < 1 || *options.frames > kMaxFrames) {
    throw InputError(fmt::format("--frames must be from 1 to {}", kMaxFrames));
  }
  return *options.frames;
}

fs::path make_folder(const std::string& path) {
  if (path == "-") throw InputError("a campaign needs a folder, not standard output");
  std::error_code error;
  if (!path.empty()) fs::create_directories(path, error);
  if (error)
    throw InputError(fmt::format("cannot make the folder '{}': {}", path, error.message()));
  return path;
}

Options without_output(Options options) {
  options.output.clear();
  return options;
}

void require_same_campaign(const fs::path& path, const Json& record, const Json& identity) {
  if (!record.is_object() || record.value("campaign_version", Json()) != kCampaignVersion ||
      !record.contains("campaign") || !record.contains("result") || !record["result"].is_object()) {
    throw InputError(
        fmt::format("{}: it is not a campaign's record of version {}; remove it to redo the frame",
                    path.string(), kCampaignVersion));
  }
  const nlohmann::json changes = nlohmann::json::diff(record["campaign"], identity);
  if (changes.empty()) return;
  const std::string place = changes[0]["path"];
  throw InputError(
      fmt::format("{}: it is of another campaign, which differs in {}; use another folder",
                  path.string(), place.substr(place.rfind('/') + 1)));
}

}  // namespace

std::string frame_name(int frame) { return fmt::format("frame-{:05}", frame); }

Campaign::Campaign(const Options& options, const std::string& command)
    : command_(command),
      frames_(frames_of(options)),
      // Without a folder, nobody could put the shards together.
      shard_(options.shard.empty() && options.output.empty() ? Shard{} : shard_of(options.shard)),
      folder_(make_folder(options.output)),
      report_(command.c_str(), without_output(options)) {}

const std::map<int, Json>& Campaign::run(Work work) {
  work.identity["command"] = command_;
  read_new_records(work);
  if (!shard_.source.empty())
    report_.say("shard {}/{}, from {}", shard_.index, shard_.count, shard_.source);

  Json done_now = Json::array();
  for (int frame = shard_.index; frame < frames_; frame += shard_.count) {
    if (records_.contains(frame)) continue;
    records_[frame] = work.run(frame);
    save(frame_name(frame) + ".json", {{"campaign_version", kCampaignVersion},
                                       {"campaign", work.identity},
                                       {"result", records_[frame]}});
    done_now.push_back(frame);
  }

  // There are no locks. Whoever writes last has looked afterwards, and found nothing to add.
  read_new_records(work);
  do {
    save("manifest.json", manifest(work));
  } while (read_new_records(work));

  report_.json().update(manifest(work));
  report_.json()["done_now"] = done_now;
  report_.say("{}{} of {} frames are done, {} by this run",
              folder_.empty() ? "" : folder_.string() + ": ",
              frames_ - report_.json()["missing"].size(), frames_, done_now.size());
  return records_;
}

bool Campaign::read_new_records(const Work& work) {
  const std::size_t before = records_.size();
  if (folder_.empty()) return false;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    const fs::path& path = entry.path();
    const std::string name = path.filename().string();
    const int frame =
        parse_number<int>(path.stem().string().substr(name.starts_with("frame-") ? 6 : 0))
            .value_or(-1);
    if (frame < 0 || name != frame_name(frame) + ".json" || records_.contains(frame)) continue;
    const Json record = Json::parse(io::read_small_text(path, kMaxRecordBytes), nullptr, false);
    require_same_campaign(path, record, work.identity);
    if (work.is_intact(frame, record["result"])) records_[frame] = record["result"];
  }
  return records_.size() > before;
}

Json Campaign::manifest(const Work& work) const {
  Json manifest{{"campaign_version", kCampaignVersion},
                {"campaign", work.identity},
                {"frames", Json::array()},
                {"missing", Json::array()}};
  for (int frame = 0; frame < frames_; ++frame) {
    if (!records_.contains(frame)) manifest["missing"].push_back(frame);
  }
  for (const auto& [frame, record] : records_) {
    Json entry{{"frame", frame}};
    entry.update(record);
    entry.erase("details");
    manifest["frames"].push_back(entry);
  }
  return manifest;
}

void Campaign::save(const std::string& name, const Json& json) const {
  if (folder_.empty()) return;
  io::OutputFile file(folder_ / name);
  file.stream() << json.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
  file.commit();
}

Options options_for_frame(Options options, int frame) {
  options.frames.reset();
  options.shard = options.output = options.json = options.junit = options.summary = "";
  options.overrides.push_back(fmt::format("sim.frame={}", frame));
  return options;
}

Json identity_of(Settings settings, const Options& options) {
  if (settings.sim.frame != 0)
    throw InputError("--frames counts from frame 0, so sim.frame cannot be set");
  Json identity{{"version", DRIFTLOCK_VERSION}};
  for (const SettingDescription& setting : describe(settings)) {
    if (setting.group != "processing" && setting.value != setting.default_value)
      identity[setting.key] = setting.value;
  }
  for (const auto& [option, path] : {std::pair("--particles", options.particles),
                                     {"--calibration", options.calibration},
                                     {"--distortion", options.distortion},
                                     {"--tolerance", options.tolerance},
                                     {"--suppressions", options.suppressions}}) {
    if (!path.empty()) identity[option] = file_hash(path);
  }
  if (options.networks.empty()) return identity;
  std::string models;
  for (const auto& model : io::read_models(options.networks))
    models += (model ? model->onnx : "") + '\n';
  identity["--networks"] = fmt::format("{:016x}", XXH3_64bits(models.data(), models.size()));
  return identity;
}

std::string file_hash(const fs::path& path) {
  std::error_code ignored;
  std::ifstream file(path, std::ios::binary);
  if (!fs::is_regular_file(path, ignored) || !file) {
    throw InputError(path.string() + ": a campaign needs a file that it can read again and again");
  }
  std::uint64_t hash = 0;
  for (std::string block(1 << 20, '\0');
       file.read(block.data(), std::ssize(block)), file.gcount() > 0;)
    hash = XXH3_64bits_withSeed(block.data(), file.gcount(), hash);
  return fmt::format("{:016x}", hash);
}

}  // namespace driftlock::cli
