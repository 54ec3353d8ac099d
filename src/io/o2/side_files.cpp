#include "src/io/o2/side_files.hpp"

#include <driftlock/core/detectors/alice.hpp>
#include <driftlock/core/settings_text.hpp>
#include "src/io/conditions_file.hpp"

#include <fmt/core.h>
#include <xxhash.h>
#include <zstd.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace driftlock::io::o2 {
namespace {

// Each file starts with the size of its fixed part. The others are offsets in the file.
constexpr std::uint64_t kSettingsBytes = 28;
constexpr std::size_t kFieldAt = 8;
constexpr std::size_t kIsUniformAt = 12;
constexpr std::size_t kLastTimeBinAt = 20;
constexpr std::size_t kFromDigitsAt = 24;
constexpr std::size_t kFromCompressedAt = 28;
constexpr std::size_t kTimeBinCutAt = 32;
constexpr int kLongestFrame = -1;
constexpr int kUnsetLastTimeBin = -2;

constexpr std::uint64_t kTransformBytes = 4552;
constexpr std::size_t kAppliesMapAt = 4520;
constexpr std::size_t kTimeOriginAt = 4524;
constexpr std::size_t kDriftAt = 4528;
constexpr std::size_t kCorrectionsAt = 4532;

constexpr std::uint64_t kGainBytes = 1048912;
constexpr std::size_t kRowStartsAt = 8;
constexpr std::size_t kGainsAt = 312;
constexpr std::size_t kGainBytesPerSector = 29128;
constexpr std::array<float, 2> kOurGainRange{0, 2};
constexpr float kGainSteps = 65534;

constexpr std::uint64_t kContainerBytes = 3683776;
constexpr std::size_t kDeadPadsAt = 3147096;
constexpr std::size_t kDeadBytesPerSector = 14588;

/// The length of a file that may have a second part is the only sign of its version.
void require_sizes(const BinaryFile& file, std::uint64_t fixed_bytes, bool has_second_part) {
  const auto given = file.value_at<std::uint64_t>(0);
  if (given != fixed_bytes) {
    throw InputError(fmt::format(
        "it starts with the size {}, not {}; it is damaged, or from a version of O2 whose layout "
        "driftlock does not know",
        given, fixed_bytes));
  }
  const std::uint64_t fixed_end = (has_second_part ? 16 : 8) + fixed_bytes;
  const std::uint64_t more = has_second_part ? file.value_at<std::uint64_t>(8) : 0;
  if (file.size() >= fixed_end && file.size() - fixed_end == more) return;
  throw InputError(fmt::format(
      "it has {} bytes, not {}{}; it is cut short, or from a version of O2 whose layout driftlock "
      "does not know",
      file.size(), fixed_end, more > 0 ? fmt::format(" + {}", more) : ""));
}

/// The value at `at`, which must be within the range of the setting `key`.
float setting_at(const BinaryFile& file, std::size_t at, const char* key) {
  const auto value = file.value_at<float>(at);
  Settings scratch;
  in_context(fmt::format("byte {}", at), [&] { assign(scratch, key, fmt::format("{}", value)); });
  return value;
}

/// An older file ends before its last fields, which are then 0.
int integer_at(const BinaryFile& file, std::size_t at, const char* meaning, int lowest,
               int highest) {
  const int value = at < file.size() ? file.value_at<std::int32_t>(at) : 0;
  if (value >= lowest && value <= highest) return value;
  throw InputError(
      fmt::format("byte {}: {} is {}; expected {} to {}", at, meaning, value, lowest, highest));
}

/// Brings one sector's codes from the scale of `range` to ours. Returns how many are inexact.
std::size_t rescale(Span<std::uint16_t> codes, std::array<float, 2> range, std::uint32_t sector) {
  std::size_t rounded = 0;
  for (std::uint16_t& code : codes) {
    const float factor = range[0] + (range[1] - range[0]) * static_cast<float>(code) / kGainSteps;
    if (std::isnan(factor) || factor < kOurGainRange[0] || factor > kOurGainRange[1]) {
      throw InputError(
          fmt::format("sector {}, pad {}: its charges are multiplied by {}; driftlock holds "
                      "factors from 0 to 2",
                      sector, &code - codes.data(), factor));
    }
    code = static_cast<std::uint16_t>(std::lround(factor * kGainSteps / 2));
    rounded += gain_factor(code) != factor ? 1 : 0;
  }
  return rounded;
}

template <class T>
void patch(std::string& bytes, std::size_t at, const T& value) {
  std::memcpy(&bytes[at], &value, sizeof value);
}

enum class Sample { kTransform, kTransformHelper, kContainer };

/// A file as O2 wrote it. Most of its fields are not documented, so it is patched and not built.
std::string sample_of(Sample sample) {
  static constexpr std::array<std::string_view, 3> kPacked{{
#include "dump_samples.inc"
  }};
  const std::string_view packed = kPacked.at(static_cast<std::size_t>(sample));
  std::string bytes(ZSTD_getFrameContentSize(packed.data(), packed.size()), '\0');
  DRIFTLOCK_CHECK(ZSTD_decompress(bytes.data(), bytes.size(), packed.data(), packed.size()) ==
                  bytes.size());
  return bytes;
}

template <class T>
std::optional<T> read_if_there(const std::filesystem::path& path, T (*read)(const BinaryFile&)) {
  std::error_code ignored;
  if (!std::filesystem::exists(std::filesystem::symlink_status(path, ignored))) return std::nullopt;
  return in_context(path.string(), [&] { return read(BinaryFile(path)); });
}

}  // namespace

EventSettings read_event_settings(const BinaryFile& file) {
  const auto size = file.value_at<std::uint64_t>(0);
  require_sizes(file, size == 20 || size == 24 ? size : kSettingsBytes, false);
  const int last =
      integer_at(file, kLastTimeBinAt, "the last time bin", kUnsetLastTimeBin, kMaxLastTimeBin);
  return {setting_at(file, kFieldAt, "run.bz"),
          integer_at(file, kIsUniformAt, "the flag for a uniform field", 0, 1) == 1,
          last == kUnsetLastTimeBin ? std::nullopt
                                    : std::optional(last == kLongestFrame ? kMaxLastTimeBin : last),
          integer_at(file, kFromDigitsAt, "the flag for digits", 0, 1) == 1,
          integer_at(file, kFromCompressedAt, "the flag for compressed clusters", 0, 1) == 1,
          integer_at(file, kTimeBinCutAt, "the time-bin cut", 0, INT32_MAX)};
}

Transform read_transform(const BinaryFile& file) {
  require_sizes(file, kTransformBytes, true);
  return {setting_at(file, kTimeOriginAt, "run.timeOrigin"),
          setting_at(file, kDriftAt, "run.driftPerBin"),
          file.value_at<std::uint8_t>(kAppliesMapAt) != 0 ||
              file.value_at<Floats3>(kCorrectionsAt) != Floats3{}};
}

Gains read_gains(const BinaryFile& file) {
  require_sizes(file, kGainBytes, false);
  const HostArray<std::uint16_t> starts = file.array_at<std::uint16_t>(kRowStartsAt, kRows);
  for (std::uint32_t row = 0; row < kRows; ++row) {
    if (starts[row] == row_geometry()[row].first_pad) continue;
    throw InputError(fmt::format("row {} starts at pad {}, not {}; it is for another pad plane",
                                 row, starts[row], row_geometry()[row].first_pad));
  }
  Gains gains;
  for (std::uint32_t sector = 0; sector < kSectors; ++sector) {
    const std::size_t at = kGainsAt + sector * kGainBytesPerSector;
    const auto range = file.value_at<std::array<float, 2>>(at);
    auto codes = file.array_at<std::uint16_t>(at + sizeof range, kPadsPerSector);
    if (range != kOurGainRange) gains.rounded += rescale(codes, range, sector);
    gains.codes.insert(gains.codes.end(), codes.begin(), codes.end());
  }
  if (std::ranges::count(gains.codes, kUnitGainCode) == kPads) gains.codes.clear();
  return gains;
}

HostArray<std::uint8_t> read_dead_pads(const BinaryFile& file) {
  require_sizes(file, kContainerBytes, true);
  Calibration maps;
  for (std::uint32_t sector = 0; sector < kSectors; ++sector) {
    const auto bits =
        file.array_at<std::uint8_t>(kDeadPadsAt + sector * kDeadBytesPerSector, kPadsPerSector / 8);
    for (std::uint32_t pad = 0; pad < kPadsPerSector; ++pad) {
      if ((bits[pad / 8] >> pad % 8 & 1) != 0)
        maps.set_dead(sector * kPadsPerSector + pad, DetectorShape());
    }
  }
  return maps.dead;
}

std::string settings_file_for(const EventSettings& settings) {
  std::string bytes(sizeof kSettingsBytes + kSettingsBytes, '\0');
  patch(bytes, 0, kSettingsBytes);
  patch(bytes, kFieldAt, settings.bz_kg);
  patch<std::int32_t>(bytes, kIsUniformAt, settings.is_field_uniform ? 1 : 0);
  patch(bytes, kLastTimeBinAt, settings.last_time_bin.value_or(kUnsetLastTimeBin));
  patch<std::int32_t>(bytes, kFromDigitsAt, settings.starts_from_digits ? 1 : 0);
  patch<std::int32_t>(bytes, kFromCompressedAt, settings.starts_from_compressed ? 1 : 0);
  patch(bytes, kTimeBinCutAt, settings.time_bin_cut);
  return bytes;
}

std::string transform_file_for(const Transform& transform) {
  std::string bytes = sample_of(Sample::kTransform);
  patch(bytes, kTimeOriginAt, transform.time_origin_bins);
  patch(bytes, kDriftAt, transform.drift_per_bin_cm);
  return bytes;
}

std::string transform_helper_file() { return sample_of(Sample::kTransformHelper); }

std::string gain_file_for(const HostArray<std::uint16_t>& codes) {
  std::string bytes(sizeof kGainBytes + kGainBytes, '\0');
  patch(bytes, 0, kGainBytes);
  for (std::size_t row = 0; row < kRows; ++row)
    patch(bytes, kRowStartsAt + 2 * row, static_cast<std::uint16_t>(row_geometry()[row].first_pad));
  for (std::size_t sector = 0; sector < kSectors; ++sector) {
    const std::size_t at = kGainsAt + sector * kGainBytesPerSector;
    patch(bytes, at, kOurGainRange);
    for (std::size_t pad = 0; pad < kPadsPerSector; ++pad) {
      patch(bytes, at + sizeof kOurGainRange + 2 * pad,
            codes.empty() ? kUnitGainCode : codes[sector * kPadsPerSector + pad]);
    }
  }
  return bytes;
}

std::string dead_pad_file_for(const HostArray<std::uint8_t>& dead) {
  std::string bytes = sample_of(Sample::kContainer);
  for (std::size_t index = 0; index < dead.size(); ++index) {
    const std::size_t pad = index % kPadsPerSector;
    char& bits = bytes[kDeadPadsAt + index / kPadsPerSector * kDeadBytesPerSector + pad / 8];
    if (dead[index] != 0) bits = static_cast<char>(bits | 1 << pad % 8);
  }
  return bytes;
}

SideFiles read_side_files(const std::filesystem::path& folder) {
  return {read_if_there(folder / kSettingsFile, read_event_settings),
          read_if_there(folder / kTransformFile, read_transform),
          read_if_there(folder / kGainFile, read_gains),
          read_if_there(folder / kDeadPadFile, read_dead_pads)};
}

std::string description_of_dump(std::uint64_t event_hash, const SideFiles& files) {
  std::uint64_t hash = event_hash;
  const auto add = [&](const auto& array) {
    hash = XXH3_64bits_withSeed(array.data(), array.size() * sizeof array[0], hash);
  };
  add(settings_file_for(files.settings.value()));
  const auto [origin, drift, has_corrections] = files.transform.value();
  add(Floats3{origin, drift, has_corrections ? 1.0F : 0.0F});
  add(files.gains.value().codes);
  add(files.dead.value());
  return fmt::format("dump {:016x}", hash);
}

bool has_own_conditions(const std::filesystem::path& event_file, const SideFiles& files) {
  if (!files.settings || !files.transform || !files.gains || !files.dead) return false;
  const std::string stored = description_beside(event_file);
  if (stored.empty()) return false;
  const std::uint64_t hash =
      in_context(event_file.string(), [&] { return BinaryFile(event_file).hash(); });
  if (stored == description_of_dump(hash, files)) return true;
  SideFiles earlier = files;
  std::optional<int>& last = earlier.settings->last_time_bin;
  if (last.value_or(kTriggered) <= 1) return false;
  --*last;
  return stored == description_of_dump(hash, earlier);
}

}  // namespace driftlock::io::o2
