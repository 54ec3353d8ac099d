#include "src/io/o2/dump.hpp"

#include "src/base/text.hpp"
#include "src/core/digit_range.hpp"
#include "src/core/knowledge.hpp"
#include "src/io/conditions_file.hpp"
#include "src/io/o2/event_reader.hpp"
#include "src/io/o2/side_files.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace driftlock::io {
namespace o2 {
namespace {

namespace fs = std::filesystem;

/// Null if the event has no records of that type.
const Section* filled(const Sections& sections, std::uint32_t type) {
  const Section* const section = sections.find(type);
  const auto has_records = [](const Block& block) { return block.count > 0; };
  return section != nullptr && std::ranges::any_of(section->blocks, has_records) ? section
                                                                                 : nullptr;
}

bool has_digits_or_pages(const Sections& sections) {
  return filled(sections, kDigitSection) != nullptr || filled(sections, kPageSection) != nullptr;
}

/// A link to an event has the files of its own folder, or else those of its target's.
fs::path place_of(const fs::path& event_file) {
  std::error_code error;
  if (!fs::is_symlink(event_file, error) ||
      fs::exists(event_file.parent_path() / kSettingsFile, error))
    return event_file;
  const fs::path target = fs::canonical(event_file, error);
  return error ? event_file : target;
}

/// Gathers the conditions of one event, and what must be said about them.
class Account {
 public:
  void take(const SideFiles& files) {
    if (files.transform) take_transform(*files.transform);
    if (files.settings) take_settings(*files.settings);
    if (files.dead) conditions_.calibration.dead = *files.dead;
    if (files.gains) conditions_.calibration.gain_code = files.gains->codes;
    if (files.gains && files.gains->rounded > 0) {
      lose(fmt::format("the gains of {} pads were rounded to steps of 2/65534",
                       grouped(files.gains->rounded)));
    }
    if (!files.gains) lose("the dump's folder gave no gains");
    std::vector<const char*> lacking;
    if (!files.settings) lacking.push_back("settings.dump (field and read-out mode)");
    if (!files.transform) lacking.push_back("tpctransform.dump (drift and time origin)");
    if (!files.gains) lacking.push_back("tpcpadgaincalib.dump (gains)");
    if (!files.dead) lacking.push_back("dEdxCalibContainer.dump (dead pads)");
    if (!lacking.empty())
      doubt(fmt::format("the dump's folder lacks {}", fmt::join(lacking, ", ")));
  }

  /// Nothing has held these against the last time bin, as the commands do with digits.
  void doubt_last_bin_before(const Clusters& clusters) {
    const int last = conditions_.settings.run.last_time_bin;
    if (last <= kTriggered || clusters.size() == 0) return;
    const float latest = std::ranges::max(clusters.records, {}, &Cluster::time_packed).time_bin();
    if (latest <= static_cast<float>(last + 1)) return;
    conditions_.settings.run.last_time_bin = kAutomaticLastTimeBin;
    conditions_.provenance.unknown.push_back(
        fmt::format("run.lastTimeBin={}", kAutomaticLastTimeBin));
    doubt(fmt::format("settings.dump ends the frame at time bin {}, but a cluster lies at {}", last,
                      latest));
  }

  void refuse_cut_within_frame(const EventSettings& settings) const {
    const auto cut = static_cast<std::uint32_t>(settings.time_bin_cut);
    if (cut == 0 || cut > last_time_bin_of(conditions_.settings.run, DetectorShape())) return;
    throw InputError(fmt::format(
        "settings.dump cuts the frame at time bin {}, and driftlock has no such cut; to read all "
        "digits, move that file away and give the field and the read-out mode with --set",
        cut));
  }

  /// O2's files decide, but they cannot tell whether the distortion map of ours still holds.
  void set_aside(const fs::path& conditions_file, const fs::path& event_file) {
    doubt(outdated_conditions(conditions_file, event_file));
    if (!open_frame(conditions_file, FrameParts::none()).conditions.calibration.distortion.empty())
      conditions_.provenance.unknown.emplace_back(kUnknownCalibration);
  }

  Conditions& conditions() { return conditions_; }

 private:
  void lose(std::string text) {
    conditions_.provenance.losses.push_back({kOfConditions, std::move(text)});
  }
  void doubt(const std::string& text) {
    std::string& all = conditions_.provenance.doubt;
    all += (all.empty() ? "" : "; ") + text;
  }
  template <class T>
  void set(const char* key, T value) {
    assign(conditions_.settings, key, fmt::format("{}", value));
    declare_known(conditions_.provenance, key);
  }

  void take_transform(const Transform& transform) {
    set("run.timeOrigin", transform.time_origin_bins);
    if (!transform.has_corrections) return set("run.driftPerBin", transform.drift_per_bin_cm);
    lose("the corrections of tpctransform.dump, such as its distortion map, were not read");
    doubt(fmt::format(
        "tpctransform.dump has corrections that driftlock cannot apply; without them it has "
        "run.driftPerBin={}",
        transform.drift_per_bin_cm));
  }

  void take_settings(const EventSettings& settings) {
    if (settings.is_field_uniform) {
      set("run.bz", settings.bz_kg);
    } else {
      lose("the field of settings.dump is not uniform, and its shape was not taken");
      doubt(fmt::format(
          "the field of settings.dump is not uniform, as driftlock's is; its nominal value is "
          "run.bz={}",
          settings.bz_kg));
    }
    if (settings.last_time_bin) {
      set("run.lastTimeBin", *settings.last_time_bin);
    } else {
      doubt("settings.dump leaves the last time bin unset");
    }
  }

  Conditions conditions_{.provenance = nothing_known()};
};

/// What the event holds beside the records that become the frame.
std::vector<std::string> unread_parts(const Sections& sections) {
  std::vector<std::string> parts;
  for (const Section& section : sections.list) {
    const bool is_read =
        section.type == kClusterSection || section.type == kPageSection ||
        section.type == kFrameSection ||
        (section.type == kDigitSection && filled(sections, kPageSection) == nullptr);
    if (is_read || (!parts.empty() && parts.back() == section.content)) continue;
    parts.emplace_back(section.type == kDigitSection ? "digits (its raw pages take their place)"
                                                     : section.content);
  }
  if (sections.unknown_bytes > 0)
    parts.push_back(grouped(sections.unknown_bytes) + " last bytes, of an unknown layout");
  return parts;
}

void take_pages(const BinaryFile& file, const Sections& sections, const FrameParts& parts,
                Frame& frame) {
  const Section* const settings = sections.find(kFrameSection);
  const std::optional<std::uint32_t> first_orbit =
      settings != nullptr ? read_first_orbit(file, *settings) : std::nullopt;
  const Section* const pages = filled(sections, kPageSection);
  if (pages == nullptr || !parts.digits) return;
  frame.pages = read_page_section(file, *pages);
  if (!first_orbit) return require_common_start(frame.pages->host());
  frame.conditions.settings.raw.first_orbit = *first_orbit;
  declare_known(frame.conditions.provenance, "raw");
}

/// The event itself cannot tell which kind of records it has none of.
void take_nothing(const Sections& sections, const SideFiles& files, Frame& frame) {
  if (const std::vector<std::string> others = unread_parts(sections); !others.empty()) {
    throw InputError(fmt::format("it has no digits, raw pages or native clusters, only {}",
                                 fmt::join(others, ", ")));
  }
  if (!files.settings || files.settings->starts_from_digits) frame.digits = Digits{};
  if (!files.settings || !files.settings->starts_from_digits) frame.clusters = Clusters{};
}

Frame open_event(const fs::path& path, const std::shared_ptr<const BinaryFile>& file,
                 const Sections& sections, const SideFiles& files, const FrameParts& parts) {
  const bool has_digits = has_digits_or_pages(sections);
  const Section* const clusters = filled(sections, kClusterSection);
  Account account;
  const fs::path conditions = conditions_path_of(place_of(path));
  const bool is_ours = has_own_conditions(place_of(path), files);
  if (is_ours) {
    account.conditions() = open_frame(conditions, FrameParts::none()).conditions;
  } else {
    account.take(files);
    if (has_digits && files.settings) account.refuse_cut_within_frame(*files.settings);
    if (std::error_code ignored; fs::exists(conditions, ignored))
      account.set_aside(conditions, path);
  }
  std::vector<Loss>& losses = account.conditions().provenance.losses;
  if (const std::vector<std::string> unread = unread_parts(sections); !unread.empty()) {
    losses.push_back(
        {has_digits ? "digits" : "clusters",
         fmt::format("these parts of the dump were not read: {}", fmt::join(unread, ", "))});
  }

  Frame frame;
  if (clusters != nullptr && parts.reconstruction) {
    bool were_sorted = true;
    frame.clusters = read_cluster_section(*file, *clusters, were_sorted);
    if (!is_ours && !has_digits) account.doubt_last_bin_before(frame.clusters->host());
    if (!were_sorted)
      losses.push_back({"clusters", "the dump's order within rows gave way to the canonical one"});
  }
  frame.conditions = std::move(account.conditions());
  declare_known(frame.conditions.provenance, "detector");
  take_pages(*file, sections, parts, frame);
  if (has_digits && parts.digits && !frame.pages)
    frame.digits = open_digit_section(file, *sections.find(kDigitSection), path.string());
  if (!has_digits && clusters == nullptr) take_nothing(sections, files, frame);
  return frame;
}

}  // namespace
}  // namespace o2

bool is_dump(const std::filesystem::path& path) {
  std::filesystem::path name = to_lower(path.filename().string());
  if (name.extension() == ".zst" || name.extension() == ".gz") name.replace_extension();
  if (name.extension() == ".dump") return true;
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return false;
  try {
    return o2::BinaryFile(path).value_at<std::array<char, 4>>(0) == o2::kEventMagic;
  } catch (const InputError&) {
    return false;  // The reader of another format will tell what is wrong.
  }
}

bool dump_has_digits(const std::filesystem::path& event_file) {
  return in_context(event_file.string(), [&] {
    return o2::has_digits_or_pages(o2::sections_of(o2::BinaryFile(event_file)));
  });
}

std::vector<std::filesystem::path> side_files_of(const std::filesystem::path& event_file) {
  const std::filesystem::path folder = o2::place_of(event_file).parent_path();
  return {folder / o2::kSettingsFile, folder / o2::kTransformFile,
          folder / o2::kTransformHelperFile, folder / o2::kGainFile, folder / o2::kDeadPadFile};
}

Frame open_dump(const std::filesystem::path& event_file, const FrameParts& parts) {
  const std::string name = event_file.string();
  const auto file =
      in_context(name, [&] { return std::make_shared<const o2::BinaryFile>(event_file); });
  const o2::Sections sections = in_context(name, [&] { return o2::sections_of(*file); });
  const o2::SideFiles files = o2::read_side_files(o2::place_of(event_file).parent_path());
  return in_context(name, [&] { return o2::open_event(event_file, file, sections, files, parts); });
}

Frame read_dump(const std::filesystem::path& event_file) { return detached(open_dump(event_file)); }

}  // namespace driftlock::io
