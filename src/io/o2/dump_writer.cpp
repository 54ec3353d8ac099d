#include "src/io/o2/dump.hpp"

#include <driftlock/core/detectors/alice.hpp>
#include "src/base/interruption.hpp"
#include "src/base/text.hpp"
#include "src/core/knowledge.hpp"
#include "src/io/conditions_file.hpp"
#include "src/io/o2/event_writer.hpp"
#include "src/io/o2/side_files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

namespace driftlock::io {
namespace o2 {
namespace {

namespace fs = std::filesystem;

/// Makes a folder, and keeps other writers of dumps out of it. What it has made goes away again if
/// it stays empty.
class HeldFolder {
 public:
  explicit HeldFolder(const fs::path& path) {
    std::error_code error;
    for (fs::path each = path; !each.empty() && !fs::exists(fs::symlink_status(each, error));
         each = each.parent_path())
      made_.push_back(each);
    fs::create_directories(path, error);
    if (error)
      throw InputError(fmt::format("cannot make '{}': {}", path.string(), error.message()));
    descriptor_ = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const Rest until_other_writers_are_done;
    flock(descriptor_,
          LOCK_EX);  // Where the file system has no locks, the writers must take turns.
  }
  ~HeldFolder() {
    for (const fs::path& each : made_) rmdir(each.c_str());
    flock(descriptor_, LOCK_UN);  // A forked child may hold the descriptor too.
    close(descriptor_);
  }
  HeldFolder(const HeldFolder&) = delete;
  HeldFolder& operator=(const HeldFolder&) = delete;

 private:
  std::vector<fs::path> made_;
  int descriptor_ = -1;
};

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

fs::path event_name(std::uint32_t number) { return fmt::format("event.{}.dump", number); }

/// `ca` stops at this one.
std::uint32_t first_missing_event(const fs::path& folder) {
  std::uint32_t number = 0;
  while (is_there(folder / event_name(number))) ++number;
  return number;
}

std::vector<fs::path> other_events(const fs::path& folder, const fs::path& event_file) {
  std::vector<fs::path> events;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (event_number_of(entry.path()) && entry.path().filename() != event_file.filename())
      events.push_back(entry.path());
  }
  return events;
}

/// What the files beside the frame's event should say, in the form in which they are read back.
SideFiles side_files_for(const Frame& frame) {
  const RunSettings& run = frame.conditions.settings.run;
  Calibration maps = frame.conditions.calibration;
  validate(maps, DetectorShape());
  if (std::ranges::count(maps.gain_code, kUnitGainCode) == kPads) maps.gain_code.clear();
  if (std::ranges::count(maps.dead, 0) == kPads) maps.dead.clear();
  for (std::uint8_t& flag : maps.dead) flag = flag != 0 ? 1 : 0;
  return {EventSettings{run.bz, true, run.last_time_bin, frame.digits || frame.pages},
          Transform{run.time_origin, run.drift_per_bin}, Gains{maps.gain_code}, maps.dead};
}

[[noreturn]] void refuse_folder(const fs::path& file, const std::string& cause) {
  throw InputError(fmt::format(
      "{} {}. All events of a folder share their conditions; choose another folder, or empty it",
      file.string(), cause));
}

/// The last time bin is left to `settle_last_bin`.
void require_agreement(const fs::path& folder, const SideFiles& held, const SideFiles& wanted,
                       bool has_other_events) {
  const auto require = [&](bool holds, const char* file, const std::string& cause) {
    if (!holds) refuse_folder(folder / file, cause);
  };
  const std::string is_missing = "is missing, and this frame's would apply to the other events too";
  require(held.settings || !has_other_events, kSettingsFile, is_missing);
  require(held.transform || !has_other_events, kTransformFile, is_missing);
  require(held.gains || !has_other_events || wanted.gains->codes.empty(), kGainFile, is_missing);
  require(held.dead || !has_other_events || wanted.dead->empty(), kDeadPadFile, is_missing);
  if (const auto& settings = held.settings) {
    require(settings->bz_kg == wanted.settings->bz_kg, kSettingsFile,
            fmt::format("has a field of {} kG, and this frame {}", settings->bz_kg,
                        wanted.settings->bz_kg));
    require(settings->is_field_uniform, kSettingsFile, "has a field that is not uniform");
    require(settings->time_bin_cut == 0, kSettingsFile, "has a time-bin cut");
    require(!settings->starts_from_compressed, kSettingsFile, "is for compressed clusters");
    require(settings->starts_from_digits == wanted.settings->starts_from_digits, kSettingsFile,
            settings->starts_from_digits ? "is for digits or raw pages, and this frame has none"
                                         : "is for clusters, and this frame has digits");
  }
  if (const auto& transform = held.transform) {
    require(!transform->has_corrections, kTransformFile, "has corrections");
    require(transform == wanted.transform, kTransformFile,
            fmt::format("has a drift of {} cm and a time origin of {}, and this frame {} and {}",
                        transform->drift_per_bin_cm, transform->time_origin_bins,
                        wanted.transform->drift_per_bin_cm, wanted.transform->time_origin_bins));
  }
  require(!held.gains || (held.gains->codes == wanted.gains->codes && held.gains->rounded == 0),
          kGainFile, "has other gains than this frame");
  require(!held.dead || held.dead == wanted.dead, kDeadPadFile,
          "has other dead pads than this frame");
}

/// O2 fails an event that has a digit in its last time bin, so the bin must lie above them all.
int last_bin_for_o2(int own, const EventWritten& event, bool has_digits) {
  if (own == kTriggered || !has_digits) return own;
  if (event.last_time_bin < kMaxLastTimeBin)
    return std::max(own, static_cast<int>(event.last_time_bin) + 1);
  throw InputError(fmt::format("a digit lies in time bin {}, and O2 takes none beyond bin {}",
                               event.last_time_bin, kMaxLastTimeBin - 1));
}

/// The last time bin of a folder that has one already. It may be one above that of an event with a
/// file of conditions, which keeps the true one.
int settle_last_bin(const fs::path& folder, const SideFiles& held, int own, int needed,
                    const std::vector<fs::path>& others) {
  const int last = held.settings->last_time_bin.value_or(kAutomaticLastTimeBin);
  if (last == needed || (own != kTriggered && needed == own && last == own + 1)) return last;
  const auto is_ours = [&](const fs::path& event) { return has_own_conditions(event, held); };
  if (last == own && needed == own + 1 && !others.empty() && std::ranges::all_of(others, is_ours))
    return needed;
  refuse_folder(folder / kSettingsFile,
                fmt::format("has the last time bin {}, and this frame needs {}",
                            held.settings->last_time_bin ? std::to_string(last) : "unset", needed));
}

/// Adds the files that the folder lacks as a chain of companions, and returns its end.
OutputFile& add_side_files(OutputFile& event, const fs::path& folder, const SideFiles& held,
                           const SideFiles& wanted) {
  OutputFile* last = &event;
  const auto add = [&](const char* name, const std::string& bytes) {
    last = &last->add_companion(folder / name);
    last->stream() << bytes;
  };
  if (!held.settings || held.settings->last_time_bin != wanted.settings->last_time_bin)
    add(kSettingsFile, settings_file_for(*wanted.settings));
  if (!held.transform) add(kTransformFile, transform_file_for(*wanted.transform));
  if (!is_there(folder / kTransformHelperFile)) add(kTransformHelperFile, transform_helper_file());
  if (!held.gains) add(kGainFile, gain_file_for(wanted.gains->codes));
  if (!held.dead) add(kDeadPadFile, dead_pad_file_for(*wanted.dead));
  return *last;
}

std::vector<std::string> notes_on(const Conditions& conditions, const EventWritten& event,
                                  int last_bin, const DumpOptions& options) {
  std::vector<std::string> notes;
  const RunSettings& run = conditions.settings.run;
  if (last_bin != run.last_time_bin) {
    notes.push_back(fmt::format(
        "ca gets {} as the last time bin, not {}, since it fails on a digit in the last one.",
        last_bin, run.last_time_bin));
  }
  if (options.spare_digits) {
    notes.emplace_back("ca must be run with --encodeZS 0 --zsFilter 0.");
  } else if (event.fine_charges > 0) {
    notes.push_back(fmt::format(
        "ca will round {} charges to a quarter count; the form padded-digits avoids that.",
        grouped(event.fine_charges)));
  }
  if (!conditions.calibration.distortion.empty())
    notes.emplace_back("ca does not get the distortion map.");
  if (run.material != RunSettings().material) notes.emplace_back("ca does not get run.material.");
  return notes;
}

DumpWritten write_into(const fs::path& folder, const fs::path& path, const Frame& frame,
                       const DumpOptions& options) {
  const bool has_digits = frame.digits || frame.pages;
  if (!has_digits) refuse_losing_digits(path);
  const std::vector<fs::path> others = other_events(folder, path);
  SideFiles wanted = side_files_for(frame);
  SideFiles held = read_side_files(folder);
  // The files that we wrote for this event alone are replaced with it.
  const auto is_link = [](const fs::path& each) { return fs::is_symlink(each); };
  if (others.empty() && is_there(path) && has_own_conditions(path, held) &&
      std::ranges::none_of(side_files_of(path), is_link))
    held = {};
  require_agreement(folder, held, wanted, !others.empty());

  OutputFile file(path);
  if (file.final_path().empty()) throw InputError(path.string() + " is no regular file");
  const EventWritten event = write_event(frame, options, file.stream());
  file.stream().flush();
  file.stream();  // Throws if a write has failed.

  Frame record{frame.conditions};
  if (!has_digits || options.with_clusters) record.clusters = frame.clusters;
  if (record.conditions.settings.run.last_time_bin == kAutomaticLastTimeBin)
    settle_last_time_bin(record.conditions,
                         std::clamp<int>(event.last_time_bin, 1, kMaxLastTimeBin));
  const int own = record.conditions.settings.run.last_time_bin;
  int last_bin = last_bin_for_o2(own, event, has_digits);
  if (held.settings) last_bin = settle_last_bin(folder, held, own, last_bin, others);
  wanted.settings->last_time_bin = last_bin;

  write_conditions_as(
      description_of_dump(BinaryFile(file.working_path()).hash(), wanted), record,
      add_side_files(file, folder, held, wanted).add_companion(conditions_path_of(path)));
  file.commit();
  DumpWritten written{path, notes_on(record.conditions, event, last_bin, options)};
  if (frame.pages && frame.pages->host().version() > kLastPageVersionOfCa)
    written.notes.emplace_back("ca needs a tpczslinkmapping.dump for this version of raw pages.");
  if (const std::uint32_t missing = first_missing_event(folder); event_number_of(path) > missing)
    written.notes.push_back(fmt::format("ca will not come to this event until there is an {}.",
                                        event_name(missing).string()));
  return written;
}

}  // namespace
}  // namespace o2

bool names_folder(const std::filesystem::path& path) {
  std::error_code ignored;
  return (!path.empty() && !path.has_filename()) || std::filesystem::is_directory(path, ignored);
}

std::optional<std::uint32_t> event_number_of(const std::filesystem::path& path) {
  const std::string ending = path.stem().extension().string();
  const auto number = parse_number<std::uint32_t>(ending.empty() ? ending : ending.substr(1));
  return number && path.filename() == o2::event_name(*number) ? number : std::nullopt;
}

DumpWritten write_dump(const std::filesystem::path& event_file, const Frame& frame,
                       const DumpOptions& options) {
  if (!frame.pages && !frame.digits && !frame.clusters)
    throw InputError(event_file.string() + ": the frame has no raw pages, digits or clusters");
  require_alice(frame.conditions.settings.detector, kDumpsNeedAlice);
  require_conditions(frame.conditions, "a dump");
  const bool is_folder = names_folder(event_file);
  std::filesystem::path folder = is_folder ? event_file : event_file.parent_path();
  if (folder.empty()) folder = ".";
  const o2::HeldFolder held(folder);
  return o2::write_into(
      folder, is_folder ? folder / o2::event_name(o2::first_missing_event(folder)) : event_file,
      frame, options);
}

}  // namespace driftlock::io
