#pragma once

// The files that all events of a folder share. Failures throw InputError.

#include "src/io/o2/binary_file.hpp"

#include <optional>
#include <string>

namespace driftlock::io::o2 {

inline constexpr const char* kSettingsFile = "settings.dump";
inline constexpr const char* kTransformFile = "tpctransform.dump";
inline constexpr const char* kTransformHelperFile = "tpctransformhelper.dump";
inline constexpr const char* kGainFile = "tpcpadgaincalib.dump";
inline constexpr const char* kDeadPadFile = "dEdxCalibContainer.dump";

struct EventSettings {
  float bz_kg;
  bool is_field_uniform;
  /// 0 for triggered read-out.
  std::optional<int> last_time_bin;
  /// Whether O2 starts from digits or pages, and not from clusters.
  bool starts_from_digits;
  bool starts_from_compressed = false;
  int time_bin_cut = 0;
};

struct Transform {
  float time_origin_bins, drift_per_bin_cm;
  /// Whether O2 also applies a distortion map, or corrects the drift in another way.
  bool has_corrections = false;

  bool operator==(const Transform&) const = default;
};

struct Gains {
  /// As in Calibration, and empty if all are neutral.
  HostArray<std::uint16_t> codes;
  /// Factors on another scale than ours, which no code gives exactly.
  std::size_t rounded = 0;
};

EventSettings read_event_settings(const BinaryFile& file);
Transform read_transform(const BinaryFile& file);
Gains read_gains(const BinaryFile& file);
/// As in Calibration, and empty if no pad is dead.
HostArray<std::uint8_t> read_dead_pads(const BinaryFile& file);

std::string settings_file_for(const EventSettings& settings);
std::string transform_file_for(const Transform& transform);
std::string transform_helper_file();
std::string gain_file_for(const HostArray<std::uint16_t>& codes);
std::string dead_pad_file_for(const HostArray<std::uint8_t>& dead);

/// Each member is absent if the folder lacks its file.
struct SideFiles {
  std::optional<EventSettings> settings;
  std::optional<Transform> transform;
  std::optional<Gains> gains;
  std::optional<HostArray<std::uint8_t>> dead;
};

/// Its errors name the file.
SideFiles read_side_files(const std::filesystem::path& folder);

/// What ties a file of conditions to an event and the files beside it.
std::string description_of_dump(std::uint64_t event_hash, const SideFiles& files);

/// Whether the event has a file of conditions that was written for it as it is now. That holds
/// even if a later event has raised the folder's last time bin by one.
bool has_own_conditions(const std::filesystem::path& event_file, const SideFiles& files);

}  // namespace driftlock::io::o2
