#include <driftlock/io/conditions_file.hpp>

#include <driftlock/core/errors.hpp>
#include <driftlock/core/knowledge.hpp>
#include <driftlock/core/text.hpp>
#include <driftlock/io/byte_source.hpp>
#include <driftlock/io/page_file.hpp>
#include <driftlock/io/stored_conditions.hpp>

#include <fmt/core.h>
#include <xxhash.h>

namespace driftlock::io {
namespace {

namespace fs = std::filesystem;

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
                const std::string& description) {
  refuse_losing_digits(output.path());
  in_context(output.path().string(), [&] {
    hdf5::Handle file = hdf5::create_file(output.working_path());
    write_calibration(file, conditions.calibration);
    write_record(file, conditions, contents, Networks::kHashes);
    hdf5::write_text(file, "describes", description);
    file.close("cannot finish the file");
  });
}

}  // namespace

fs::path conditions_path_of(const fs::path& data) {
  fs::path path = data;
  const std::string ending = to_lower(path.extension().string());
  if (ending == ".zst" || ending == ".gz") path.replace_extension();
  return path += ".conditions.h5";
}

void write_conditions(const Frame& frame, const OutputFile& output) {
  Contents contents;
  if (!frame.pages && !frame.digits) contents.add({.clusters = frame.clusters});
  write_file(output, frame.conditions, contents, description_of(frame));
}

void write_conditions_beside_csv(const Frame& frame, OutputFile& data) {
  if (data.is_regular())
    write_conditions(frame, data.add_companion(conditions_path_of(data.path())));
}

void write_conditions_beside_pages(const Conditions& conditions, OutputFile& data) {
  if (!data.is_regular()) return;
  data.stream().flush();
  data.stream();  // Throws if that failed.
  Hash hash;
  in_context(data.path().string(), [&] {
    ByteSource source(data.working_path(), kMaxPageFileBytes);
    for (std::string block; source.append_to(block); block.clear()) hash.add(block);
  });
  write_file(data.add_companion(conditions_path_of(data.path())), conditions, {},
             hash.text("pages"));
}

Frame with_conditions_beside(Frame frame, const fs::path& data) {
  frame.conditions.provenance = nothing_known();
  fs::path path = conditions_path_of(data);
  std::error_code ignored;
  if (!fs::exists(path, ignored) && fs::is_symlink(data, ignored))
    path = conditions_path_of(fs::canonical(data, ignored));
  if (!fs::exists(path, ignored)) return frame;

  Conditions stored = open_frame(path, FrameParts::none()).conditions;
  const std::string description = in_context(
      path.string(), [&] { return hdf5::read_text(hdf5::open_file(path), "describes"); });
  if (description == description_of(frame)) {
    frame.conditions = std::move(stored);
    return frame;
  }
  Provenance& provenance = frame.conditions.provenance;
  provenance.doubt =
      path.string() + " was written for other data than " + data.string() + " now holds";
  const Calibration& maps = stored.calibration;
  if (!maps.gain_code.empty() || !maps.dead.empty() || !maps.distortion.empty())
    provenance.unknown.emplace_back(kUnknownCalibration);
  return frame;
}

void take_conditions_from(const fs::path& source, Conditions& conditions) {
  if (!is_hdf5(source))
    throw InputError(source.string() +
                     ": conditions are taken from a timeframe file, and this is none");
  Conditions given = open_frame(source, FrameParts::none()).conditions;
  for (const SettingDescription& each : known_settings(given)) {
    if (each.group != "run") continue;
    assign(conditions.settings, each.key, each.value);
    declare_known(conditions.provenance, each.key);
  }
  conditions.calibration = std::move(given.calibration);
  declare_known(conditions.provenance, kUnknownCalibration);
  conditions.provenance.doubt.clear();
}

}  // namespace driftlock::io
