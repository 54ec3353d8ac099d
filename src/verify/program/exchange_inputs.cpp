// Writes the files that a program reads.

#include "src/io/between_tables.hpp"
#include "src/verify/program/exchange.hpp"

#include <driftlock/io/frame_file.hpp>
#include <driftlock/reco/configuration.hpp>
#include "src/core/detector/row_table.hpp"
#include "src/harness/result_tables.hpp"
#include "src/io/calibration_tables.hpp"
#include "src/io/conditions_file.hpp"
#include "src/io/csv/csv_tables.hpp"
#include "src/io/hdf5/plain_frame.hpp"
#include "src/io/o2/dump.hpp"

namespace driftlock::verify {
namespace {

template <class Write>
void write_whole(const std::filesystem::path& path, Write write) {
  io::OutputFile file(path);
  write(file);
  file.commit();
}

void write_plain_bytes(const std::filesystem::path& path, ConstSpan<std::byte> bytes) {
  write_whole(path, [&](io::OutputFile& file) {
    file.stream().write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  });
}

void refuse_dump_of_other_detector(const Placeholder& file, const DetectorSettings& detector) {
  if (file.suffix != "dump" || is_alice(detector)) return;
  throw InputError(file.text() +
                   " is in O2's format, which is only for ALICE's detector, but the frame is of " +
                   describe_detector(detector));
}

/// Each setting of the groups, whether or not it has its default.
void write_settings_file(const Settings& settings, std::vector<std::string> groups,
                         const std::filesystem::path& path) {
  groups.emplace_back("processing");
  reco::Configuration chosen;
  for (const SettingDescription& each : describe(settings)) {
    if (std::ranges::count(groups, each.group) > 0) chosen.set(each.key, each.value);
  }
  chosen.save(path);
}

io::Table table_named(const std::string& name, Slot slot, const Frame& frame) {
  if (kBetweenSubstages.has(slot)) return io::between_table(slot, frame);
  const Stage maker = std::ranges::find(stage_table(), slot, &StageRow::gives)->stage;
  const std::vector<io::Table> tables = harness::result_tables(maker, frame, false);
  return *std::ranges::find(tables, name, &io::Table::name);
}

/// Neither the truth nor any other product may tell the program what it is to find.
Frame only_inputs(const Frame& frame, const std::vector<Slot>& inputs) {
  Frame input = frame;
  Slots kept;
  for (const Slot slot : inputs) kept.insert(slot);
  keep_only(kept, input);
  input.truth.reset();
  if (input.decoded) input.compressed = input.decoded;  // Files hold plain columns under one name.
  Conditions& conditions = input.conditions;
  // The stage's settings are facts now, but a field or a drift that nothing gave is still unknown.
  conditions.provenance = {.unknown = conditions.provenance.unknown};
  std::erase_if(conditions.provenance.unknown,
                [](const std::string& entry) { return !entry.starts_with("run."); });
  conditions.settings.processing.trace = false;
  if (input.digits && !conditions.settings.cluster.labels &&
      input.digits->host().labels.present()) {
    const Digits& all = input.digits->host();
    input.digits = Digits{all.row_start, all.cell, all.charge_adc};
  }
  return input;
}

}  // namespace

void Exchange::write_inputs(const Answer& so_far, const std::filesystem::path& folder) const {
  const Frame input = only_inputs(so_far.frame, inputs_);
  for (const std::vector<File>* files : {&read_, &written_}) {
    for (const File& file : *files) {
      refuse_dump_of_other_detector(file.placeholder, input.conditions.settings.detector);
      std::filesystem::create_directories(file.placeholder.path_in(folder).parent_path());
    }
  }
  for (const File& file : read_) {
    const std::filesystem::path path = file.placeholder.path_in(folder);
    const std::string& name = file.placeholder.name;
    const Calibration& maps = input.conditions.calibration;
    if (file.slot) {
      write_input(file, input, path);
    } else if (name == "input") {
      write_plain_bytes(path, *so_far.own_bytes);
    } else if (name == "settings") {
      write_settings_file(input.conditions.settings, setting_groups(input), path);
    } else {
      write_whole(path, [&](io::OutputFile& csv) {
        io::write_csv(name == "calibration" ? io::pad_table(maps, input.conditions.detector())
                                            : io::distortion_table(maps),
                      csv.stream());
      });
    }
  }
}

void Exchange::write_input(const File& file, const Frame& input,
                           const std::filesystem::path& path) const {
  const std::string& suffix = file.placeholder.suffix;
  if (suffix == "dump") {
    io::write_dump(path, input);
    return;
  }
  if (suffix == "h5") {
    const bool needs_networks = input.digits && input.conditions.settings.nn.enabled;
    return write_whole(path, [&](io::OutputFile& h5) {
      io::write_plain_frame(input, h5,
                            needs_networks ? io::Networks::kWhole : io::Networks::kHashes,
                            setting_groups(input));
    });
  }
  if (suffix == "bin")
    return write_plain_bytes(
        path, input.encoded ? input.encoded->host().bytes() : input.compressed->host().bytes());
  if (suffix == "raw") {
    write_plain_bytes(path, input.pages->host().bytes());
  } else {
    write_whole(path, [&](io::OutputFile& csv) {
      io::write_csv(table_named(file.table, *file.slot, input), csv.stream());
    });
  }
  if (file.slot != inputs_.front()) return;
  write_whole(io::conditions_path_of(path), [&](const io::OutputFile& beside) {
    io::write_conditions(input, beside, setting_groups(input));
  });
}

}  // namespace driftlock::verify
