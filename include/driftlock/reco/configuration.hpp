#pragma once

// All that a Context is told, as one copyable value. docs/library.md is the manual.

#include <driftlock/core/backend.hpp>
#include <driftlock/core/settings_text.hpp>
#include <driftlock/core/workflow.hpp>
#include <driftlock/harness/idle_settings.hpp>

#include <filesystem>
#include <map>

namespace driftlock::reco {

inline constexpr const char* kNone = "none";
inline constexpr const char* kSame = "same";

// These lists have the form that core/stage_settings.hpp explains.
// clang-format off
#define DRIFTLOCK_BACKEND_SETTINGS(X) \
  X(std::string, name, "cpu", 0, 0) \
  X(std::string, clustering, kSame, 0, 0) \
  X(std::string, decompression, kSame, 0, 0) \
  X(std::string, tracking, kSame, 0, 0) \
  X(std::string, merging, kSame, 0, 0) \
  X(std::string, compression, kSame, 0, 0) \
  X(bool, fallback, false, 0, 1)

#define DRIFTLOCK_WORKFLOW_SETTINGS(X) \
  X(SetOf<Step>, steps, (SetOf<Step>{Step::kClustering, Step::kTracking, Step::kMerging, Step::kCompression}), 0, 0) \
  X(SetOf<Data>, inputs, (SetOf<Data>{Data::kDigits}), 0, 0) \
  X(SetOf<Data>, outputs, (SetOf<Data>{Data::kClusters, Data::kTracks, Data::kCompressed}), 0, 0) \
  X(std::string, dump_folder, kNone, 0, 0) \
  X(SetOf<Step>, dump_steps, (SetOf<Step>{Step::kClustering, Step::kDecompression, Step::kTracking, Step::kMerging, Step::kCompression}), 0, 0)

#define DRIFTLOCK_LIMITS_SETTINGS(X) \
  X(bool, external_outputs, false, 0, 1) \
  X(std::uint64_t, raw_bytes, std::uint64_t{8} << 30, 0, UINT64_MAX) \
  X(std::uint32_t, clusters, 1U << 30, 0, UINT32_MAX) \
  X(std::uint32_t, trd_tracklets, 131072, 0, UINT32_MAX) \
  X(std::uint32_t, its_tracks, 98304, 0, UINT32_MAX)

#define DRIFTLOCK_QA_SETTINGS(X) \
  X(bool, enabled, false, 0, 1) \
  X(int, percent, 100, 1, 100) \
  X(bool, histograms, false, 0, 1)

#define DRIFTLOCK_DISPLAY_SETTINGS(X) \
  X(std::string, folder, kNone, 0, 0) \
  X(SetOf<Layer>, layers, (SetOf<Layer>{Layer::kClusters, Layer::kTracks}), 0, 0) \
  X(int, limit, 1000000, 1, 5000000)

#define DRIFTLOCK_CALIBRATION_SETTINGS(X) \
  X(std::string, pads, kNone, 0, 0) \
  X(std::string, distortion, kNone, 0, 0) \
  X(std::string, networks, kNone, 0, 0)

#define DRIFTLOCK_CONTEXT_GROUPS(G) \
  G(BackendSettings, backend, DRIFTLOCK_BACKEND_SETTINGS) \
  G(WorkflowSettings, workflow, DRIFTLOCK_WORKFLOW_SETTINGS) \
  G(LimitsSettings, limits, DRIFTLOCK_LIMITS_SETTINGS) \
  G(QaSettings, qa, DRIFTLOCK_QA_SETTINGS) \
  G(DisplaySettings, display, DRIFTLOCK_DISPLAY_SETTINGS) \
  G(CalibrationSettings, calibration, DRIFTLOCK_CALIBRATION_SETTINGS)

DRIFTLOCK_CONTEXT_GROUPS(DRIFTLOCK_GROUP_STRUCT)
// clang-format on

/// Limits what is taken from a file.
struct FileFilter {
  /// If any: only these groups, each of which the file must have. `reconstruction` stands for all
  /// those of the stages, from `raw` to `decode`.
  std::vector<std::string> groups;
  /// Only keys whose origin is still the default.
  bool only_defaults = false;
};

/// The stages' settings, and the groups that only a Context reads. Members may be set directly.
class Configuration : public Settings {
 public:
  /// The field, the drift and the read-out mode are unknown until they are set.
  Configuration();
  /// With the settings, calibration, networks and provenance that a frame came with.
  explicit Configuration(const Conditions& conditions);
  /// Starts from these values in place of the defaults. Unlike a frame's, a file may change them
  /// all.
  static Configuration from_preset(const Settings& settings);

  // Each applies all, or nothing if it throws InputError, and changes only the keys that are named.
  /// `group.key` or `group.key[i]`.
  void set(std::string_view key, std::string_view value);
  /// `group.key=value;group.key=value`.
  void apply(std::string_view overrides);
  /// JSON if its name ends in `.json`, and else INI. A file that contradicts a `run` setting of the
  /// frame is refused.
  void load(const std::filesystem::path& path, const FileFilter& filter = {});

  /// alice, star or mpd, with its gas, field and drift. What a frame has told of those stays.
  void set_detector(std::string_view name);
  /// Sets `detector.rows` from a CSV table. `check_detector` tells whether the rows fit.
  void load_geometry(const std::filesystem::path& path);

  /// Every setting, in the order of declaration.
  [[nodiscard]] std::vector<SettingDescription> describe() const;
  /// "default", "frame", "file NAME", "override", "detector NAME" or, for a member that was set
  /// directly, "code".
  [[nodiscard]] std::string origin_of(std::string_view key) const;
  /// Whether the origin is neither the default nor the frame.
  [[nodiscard]] bool was_chosen(std::string_view key) const;
  /// A line `group.key : value` for each setting.
  [[nodiscard]] std::string print(bool with_origins = false) const;
  /// Writes the settings whose origin is not the default, so that `load` gives the same values.
  void save(const std::filesystem::path& path) const;
  /// Throws InputError if the group `detector` describes no possible detector, or another than the
  /// frame's own. It is for when all settings are in.
  void check_detector() const;
  /// The same, and also if a value is out of range, or the workflow contradicts itself.
  void validate() const;

  /// The part that stages are given, without the files of the group `calibration`.
  [[nodiscard]] Conditions conditions() const;
  /// Turns off each lossy mode of compression that was not chosen.
  void prefer_lossless();
  /// Throws InputError for a setting that was changed, and has no effect on the work.
  void refuse_idle_settings(const harness::Work& work) const;

  DRIFTLOCK_CONTEXT_GROUPS(DRIFTLOCK_GROUP_MEMBER)
  /// The files of the group `calibration` take the place of these.
  Calibration maps;
  nn::Models models;
  Provenance provenance;

 private:
  struct Origin {
    std::string name, value;
  };
  void set_from(const std::string& origin, std::string_view key, std::string_view value);
  /// Goes back to the frame's value of a key that a file has set. Throws InputError if they differ.
  void keep_condition_of(const Configuration& frame, std::string_view key);
  /// A file with most of the keys is a listing. The defaults in it were not chosen, and say nothing
  /// of a frame's conditions.
  void forget_listed_defaults(const Configuration& before, const std::string& origin);

  std::map<std::string, Origin> origins_;
  Settings first_;  // As they were constructed.
  bool is_of_frame_ = false, has_frames_detector_ = false;
  /// The rows of `load_geometry`, and for each its file and line.
  RowTable loaded_rows_;
  std::vector<std::string> places_of_rows_;
};

}  // namespace driftlock::reco
