#include "src/io/conditions_file.hpp"
#include "src/io/o2/dump.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/files/byte_source.hpp"
#include "src/base/text.hpp"
#include "src/core/knowledge.hpp"
#include "src/io/hdf5/deflated_chunks.hpp"
#include "src/io/hdf5/stored_conditions.hpp"
#include "src/io/raw/page_file.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

namespace driftlock::io {
namespace {

namespace fs = std::filesystem;

constexpr const char* kIsOutdated = " was written for other data than ";

class Hash {
 public:
  Hash() { XXH3_64bits_reset(state_.get()); }

  template <class Array>
  void add(const Array& values) {
    XXH3_64bits_update(state_.get(), values.data(), values.size() * sizeof values[0]);
  }
  [[nodiscard]] std::string text(const char* kind) const {
    return fmt::format("{} {:016x}", kind, XXH3_64bits_digest(state_.get()));
  }

 private:
  std::unique_ptr<XXH3_state_t, XXH_errorcode (*)(XXH3_state_t*)> state_{XXH3_createState(),
                                                                         XXH3_freeState};
};

/// For CSV it is of the values, so it lasts when a spreadsheet or pandas saves the file again.
std::string description_of(const Frame& frame) {
  Hash hash;
  if (frame.pages) {
    hash.add(frame.pages->host().bytes());
    return hash.text("pages");
  }
  if (!frame.digits && !frame.clusters) return "the data between substages";  // No file has this.
  if (!frame.digits) {
    hash.add(frame.clusters->host().row_start);
    hash.add(frame.clusters->host().records);
    return hash.text("clusters");
  }
  for_each_sector(*frame.digits, {}, [&](std::uint32_t /*sector*/, const Digits& some) {
    hash.add(some.row_start);
    hash.add(some.cell);
    hash.add(some.charge_adc);
  });
  return hash.text("digits");
}

void write_file(const OutputFile& output, const Conditions& conditions, const Contents& contents,
                const std::string& description, bool is_compressed = true) {
  refuse_losing_digits(output.path());
  in_context(output.path().string(), [&] {
    hdf5::Handle file = hdf5::create_file(output.working_path());
    hdf5::Deflater deflater(1);
    write_calibration(file, conditions.calibration, is_compressed ? &deflater : nullptr);
    write_record(file, conditions, contents, Networks::kHashes);
    hdf5::write_text(file, "describes", description);
    file.close("cannot finish the file");
  });
}

Contents contents_beside(const Frame& frame) {
  Contents contents;
  if (!frame.pages && !frame.digits) contents.add({.clusters = frame.clusters});
  return contents;
}

std::string description_in(const fs::path& path) {
  return in_context(path.string(),
                    [&] { return hdf5::read_text(hdf5::open_file(path), "describes"); });
}

std::string hash_of_bytes(const fs::path& path, const char* kind) {
  Hash hash;
  in_context(path.string(), [&] {
    ByteSource source(path, kMaxPageFileBytes);
    for (std::string block; source.append_to(block); block.clear()) hash.add(block);
  });
  return hash.text(kind);
}

/// A compressed file of the same name shares the file of conditions, and must not lose it.
void write_beside(OutputFile& data, const std::function<void(const OutputFile&)>& write) {
  const OutputFile& file = data.add_companion(conditions_path_of(data.final_path()));
  write(file);
  std::error_code ignored;
  for (const char* ending : {".zst", ".gz"}) {
    const fs::path other = fs::path(data.final_path()) += ending;
    if (!fs::exists(other, ignored) || !fs::exists(file.path(), ignored) ||
        hash_of_bytes(file.path(), "") == hash_of_bytes(file.working_path(), ""))
      continue;
    throw InputError(
        fmt::format("{} has its conditions in {}, which would be replaced; choose another name, or "
                    "delete it first",
                    other.string(), file.path().string()));
  }
}

/// The file of conditions of `data`, or of the target of that link. It is empty if there is none.
fs::path file_beside(const fs::path& data) {
  fs::path path = conditions_path_of(data);
  std::error_code ignored;
  if (!fs::exists(path, ignored) && fs::is_symlink(data, ignored))
    path = conditions_path_of(fs::canonical(data, ignored));
  return fs::exists(path, ignored) ? path : fs::path();
}

bool has_maps(const Calibration& maps) {
  return !maps.gain_code.empty() || !maps.dead.empty() || !maps.distortion.empty();
}

/// Takes the settings of `run` that the data lacks.
void complete_run(Conditions& own, const Conditions& given) {
  const std::vector<SettingDescription> known = known_settings(own);
  for (const SettingDescription& each : known_settings(given)) {
    if (each.group != "run") continue;
    const auto found = std::ranges::find(known, each.key, &SettingDescription::key);
    if (found != known.end() && found->value != each.value) {
      throw InputError(
          fmt::format("it has {}={}, but the data has {}", each.key, each.value, found->value));
    }
    assign(own.settings, each.key, each.value);
    declare_known(own.provenance, each.key);
  }
}

}  // namespace

fs::path conditions_path_of(const fs::path& data) {
  fs::path path = data;
  const std::string ending = to_lower(path.extension().string());
  if (ending == ".zst" || ending == ".gz") path.replace_extension();
  return path += ".conditions.h5";
}

void write_conditions(const Frame& frame, const OutputFile& output,
                      const std::vector<std::string>& more_groups) {
  Contents contents = contents_beside(frame);
  contents.shaping_groups.insert(more_groups.begin(), more_groups.end());
  write_file(output, frame.conditions, contents, description_of(frame), /*is_compressed=*/false);
}

void write_conditions_as(const std::string& description, const Frame& frame,
                         const OutputFile& output) {
  Contents contents;
  contents.add(frame);
  write_file(output, frame.conditions, contents, description);
}

void write_conditions_beside_csv(const Frame& frame, OutputFile& data) {
  if (data.final_path().empty()) return;
  write_beside(data, [&](const OutputFile& file) {
    write_file(file, frame.conditions, contents_beside(frame), description_of(frame));
  });
}

void write_conditions_beside_pages(const Conditions& conditions, OutputFile& data) {
  require_alice(conditions.settings.detector, kPagesNeedAlice);
  if (data.final_path().empty()) return;
  data.stream().flush();
  data.stream();  // Throws if that failed.
  const std::string hash = hash_of_bytes(data.working_path(), "pages");
  write_beside(data, [&](const OutputFile& file) { write_file(file, conditions, {}, hash); });
}

std::string description_beside(const fs::path& data) {
  const fs::path path = conditions_path_of(data);
  std::error_code ignored;
  return fs::exists(path, ignored) ? description_in(path) : std::string();
}

std::string outdated_conditions(const fs::path& file, const fs::path& data) {
  return file.string() + kIsOutdated + data.string() + " now holds";
}

bool has_digits_by_its_conditions(const fs::path& data) {
  const fs::path path = conditions_path_of(data);
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && !description_in(path).starts_with("clusters");
}

std::optional<DetectorSettings> stated_detector(const fs::path& path) {
  if (is_dump(path) || is_named_raw(path)) return DetectorSettings();
  const fs::path holder = is_hdf5(path) ? path : file_beside(path);
  if (holder.empty()) return std::nullopt;
  return in_context(holder.string(), [&]() -> std::optional<DetectorSettings> {
    const hdf5::Handle file = hdf5::open_file(holder);
    if (hdf5::read_text(file, "settings").empty()) return std::nullopt;
    return read_record(file).settings.detector;
  });
}

DetectorSettings detector_of_csv(const fs::path& data,
                                 const std::function<DetectorSettings()>& given) {
  const fs::path path = file_beside(data);
  if (!path.empty()) return open_frame(path, FrameParts::none()).conditions.settings.detector;
  return given ? given() : DetectorSettings();
}

Frame with_conditions_beside(Frame frame, const fs::path& data, const DetectorSettings& detector) {
  frame.conditions.provenance = nothing_known();
  frame.conditions.settings.detector = detector;
  const fs::path path = file_beside(data);
  if (path.empty()) return frame;

  Conditions stored = open_frame(path, FrameParts::none()).conditions;
  if (description_in(path) == description_of(frame)) {
    frame.conditions = std::move(stored);
    return frame;
  }
  Provenance& provenance = frame.conditions.provenance;
  provenance.doubt = outdated_conditions(path, data);
  if (has_maps(stored.calibration) ||
      stored.settings.run.time_origin != RunSettings().time_origin ||
      !is_alice(stored.settings.detector))
    provenance.unknown.emplace_back(kUnknownCalibration);
  return frame;
}

void take_conditions_from(const fs::path& source, Conditions& conditions) {
  const bool is_of_o2 = is_dump(source);
  if (!is_of_o2 && !is_hdf5(source)) {
    throw InputError(
        source.string() +
        ": conditions are taken from a timeframe file, and this is none, nor a dump of O2");
  }
  Conditions given = open_frame(source, FrameParts::none()).conditions;
  in_context(source.string(), [&] {
    require_calibration(given);
    if (!is_of_o2 && !description_in(source).empty() &&
        conditions.provenance.doubt.find(kIsOutdated) != std::string::npos) {
      // The user vouches for the record of the data before it was edited.
      given.settings.raw = conditions.settings.raw;
      conditions = std::move(given);
      return;
    }
    if (missing_conditions(given) == missing_conditions({.provenance = nothing_known()}) &&
        !has_maps(given.calibration) && is_alice(given.settings.detector))
      throw InputError("it gives no conditions");
    take_detector(given.settings.detector, conditions);
    const bool has_own_maps =
        has_maps(conditions.calibration) ||
        (missing_conditions(conditions).empty() && conditions.provenance.doubt.empty());
    complete_run(conditions, given);
    const Calibration &own = conditions.calibration, &other = given.calibration;
    if (has_own_maps && has_maps(other) &&
        std::tie(own.gain_code, own.dead, own.distortion) !=
            std::tie(other.gain_code, other.dead, other.distortion))
      throw InputError("it has another calibration than the data");
    if (!has_own_maps) conditions.calibration = std::move(given.calibration);
    declare_known(conditions.provenance, kUnknownCalibration);
    conditions.provenance.doubt = given.provenance.doubt;
    for (const Loss& loss : given.provenance.losses) {
      if (loss.product == kOfConditions &&
          std::ranges::count(conditions.provenance.losses, loss) == 0)
        conditions.provenance.losses.push_back(loss);
    }
  });
}

}  // namespace driftlock::io
