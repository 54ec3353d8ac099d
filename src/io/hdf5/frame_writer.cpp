#include <driftlock/core/stages.hpp>
#include <driftlock/io/frame_file.hpp>
#include "src/io/between_tables.hpp"
#include "src/io/o2/dump.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/files/file_names.hpp"
#include "src/io/conditions_file.hpp"
#include "src/io/hdf5/growing_table.hpp"
#include "src/io/hdf5/stored_conditions.hpp"

#include <fmt/core.h>

namespace driftlock::io {
namespace {

void write_bytes(hid_t file, const std::string& name, ConstSpan<std::byte> bytes) {
  hdf5::write_column(hdf5::create_group(file, name), "bytes", bytes, "");
}

void write_clusters(hid_t file, const Clusters& clusters, const Conditions& conditions) {
  write_table(file, table_of(clusters));
  if (!conditions.settings.nn.enabled) return;
  if (clusters.peaks && conditions.settings.nn.keep_scores) {
    Table table = table_of(*clusters.peaks);
    table.fields.resize(table.fields.size() - clusters.peaks->width_of(clusters.peaks->windows));
    write_table(file, table);
  }
}

std::size_t write_digits(hid_t file, const std::string& name, const Product<Digits>& digits,
                         const Progress& progress) {
  GrowingTable table = in_context(name, [&] { return GrowingTable(file, "digits"); });
  std::size_t total = 0;
  for_each_sector(digits, progress, [&](std::uint32_t /*sector*/, const Digits& some) {
    total += some.size();
    if (total >= kNoIndex) {
      throw InputError(fmt::format("the digits exceed the limit of {}", kNoIndex - 1));
    }
    in_context(name, [&] { table.append(table_of(some)); });
  });
  in_context(name, [&] { table.finish(); });
  return total;
}

}  // namespace

bool has_shaped(const std::string& group, const Frame& frame) {
  if (group == "sim") return frame.truth.has_value();
  const StageRow* const reader = reader_of(group);
  if (reader == nullptr) return group == "run";
  Slots shaped = reader->stores_settings_with;
  for (const Stage substage : substages_of(reader->stage)) {
    if (reads_group(row_of(substage), group)) shaped.insert(row_of(substage).stores_settings_with);
  }
  return filled_slots(frame).has_any_of(shaped);
}

void refuse_losing_digits(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return;
  try {
    const auto has_digits = is_dump(path) ? dump_has_digits : has_digits_by_its_conditions;
    if (!(is_hdf5(path) ? hdf5::exists(hdf5::open_file(path), "digits") : has_digits(path))) return;
  } catch (const InputError&) {
    return;  // Nothing can be read from it any more.
  }
  throw InputError(path.string() +
                   " holds digits, and the file that would replace it has none; choose another "
                   "name, or delete it first");
}

struct FrameWriter::State {
  std::string name;
  hdf5::Handle file;
  Networks networks;
  bool has_calibration = false;
  Contents contents;
};

FrameWriter::FrameWriter(OutputFile& file, Networks networks) {
  require_name_for(Format::kHdf5, file.path());
  const std::string name = file.path().string();
  state_ = in_context(name, [&] {
    return std::make_unique<State>(State{name, hdf5::create_file(file.working_path()), networks});
  });
}

FrameWriter::~FrameWriter() = default;

std::size_t FrameWriter::add(Frame frame, const Progress& progress) {
  state_->contents.add(frame);
  const hid_t file = state_->file;
  const auto write_once = [&](const char* name, auto& product, auto write) {
    if (product && !hdf5::exists(file, name)) {
      const auto& host = product->host();  // What fails in making it is not this file's fault.
      in_context(state_->name, [&] { write(name, host); });
    }
    product.reset();
  };
  const auto one_table = [file](const char*, const auto& host) {
    write_table(file, table_of(host));
  };
  const auto all_tables = [file](const char*, const auto& host) {
    for (const Table& table : tables_of(host)) write_table(file, table);
  };
  const auto bytes = [file](const char* name, const auto& host) {
    write_bytes(file, name, host.bytes());
  };

  if (!std::exchange(state_->has_calibration, true))
    in_context(state_->name, [&] { write_calibration(file, frame.conditions.calibration); });
  write_once("truth", frame.truth, all_tables);
  std::size_t digits = 0;
  if (frame.digits && !hdf5::exists(file, "digits"))
    digits = write_digits(file, state_->name, *frame.digits, progress);
  write_once("clusters", frame.clusters, [&](const char*, const Clusters& clusters) {
    write_clusters(file, clusters, frame.conditions);
  });
  write_once("sector_tracks", frame.sector_tracks, one_table);
  write_once("sector_output", frame.sector_output, bytes);
  write_once("tracks", frame.tracks, all_tables);
  write_once("compressed", frame.encoded, bytes);
  write_once("compressed", frame.compressed, bytes);
  for (const Slot slot : filled_slots(frame)) {
    if (!kBetweenSubstages.has(slot) || hdf5::exists(file, between_schema(slot).name)) continue;
    const Table table = between_table(slot, frame);
    in_context(state_->name, [&] { write_table(file, table); });
  }
  return digits;
}

void FrameWriter::finish(const Conditions& conditions,
                         const std::vector<std::string>& more_groups) {
  state_->contents.shaping_groups.insert(more_groups.begin(), more_groups.end());
  hdf5::Handle& file = state_->file;
  if (!hdf5::exists(file, "digits")) refuse_losing_digits(state_->name);
  in_context(state_->name, [&] {
    write_record(file, conditions, state_->contents, state_->networks);
    file.close("cannot finish the file");
  });
}

std::size_t write_frame(Frame frame, OutputFile& file, const Progress& progress,
                        Networks networks) {
  const Conditions conditions{
      frame.conditions.settings, {}, frame.conditions.models, frame.conditions.provenance};
  FrameWriter writer(file, networks);
  const std::size_t digits = writer.add(std::move(frame), progress);
  writer.finish(conditions);
  return digits;
}

}  // namespace driftlock::io
