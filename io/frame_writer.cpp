#include <driftlock/io/frame_file.hpp>

#include <driftlock/core/errors.hpp>
#include <driftlock/core/settings_text.hpp>
#include <driftlock/io/calibration_tables.hpp>
#include <driftlock/io/hdf5.hpp>

namespace driftlock::io {
namespace {

std::string settings_text(const Frame& frame) {
  std::string text;
  for (const SettingDescription& setting : describe(frame.conditions.settings)) {
    if (has_shaped(setting.group, frame)) text += setting.key + "=" + setting.value + ";\n";
  }
  return text;
}

void write_table(hid_t file, const Table& table) {
  const hdf5::Handle group = hdf5::create_group(file, table.name);
  for (const Field& field : table.fields) {
    std::visit(
        [&]<class Column>(const Column& column) {
          if constexpr (std::is_same_v<Column, Lists>) {
            hdf5::write_column<std::uint32_t>(group, field.name + "_start", column.start, "");
            hdf5::write_column<std::uint32_t>(group, field.name, column.value, field.unit);
          } else {
            hdf5::write_column<typename Column::value_type>(group, field.name, column, field.unit);
          }
        },
        field.values());
  }
}

void write_bytes(hid_t file, const std::string& name, ConstSpan<std::byte> bytes) {
  hdf5::write_column(hdf5::create_group(file, name), "bytes", bytes, "");
}

void write_products(hid_t file, const Frame& frame) {
  const Calibration& calibration = frame.conditions.calibration;
  if (!calibration.gain_code.empty() || !calibration.dead.empty()) {
    const hdf5::Handle group = hdf5::create_group(file, "calibration");
    hdf5::write_column<std::uint16_t>(group, "gain_code", calibration.gain_code, "2/65534");
    hdf5::write_column<std::uint8_t>(group, "dead", calibration.dead, "");
  }
  if (!calibration.distortion.empty()) write_table(file, distortion_table(calibration));
  if (frame.truth) {
    for (const Table& table : tables_of(frame.truth->host())) write_table(file, table);
  }
  if (frame.digits) write_table(file, table_of(frame.digits->host()));
  if (frame.clusters) write_table(file, table_of(frame.clusters->host()));
  if (frame.sector_tracks) write_table(file, table_of(frame.sector_tracks->host()));
  if (frame.sector_output) write_bytes(file, "sector_output", frame.sector_output->host().bytes());
  if (frame.tracks) {
    for (const Table& table : tables_of(frame.tracks->host())) write_table(file, table);
  }
  if (frame.encoded) {
    write_bytes(file, "compressed", frame.encoded->host().bytes());
  } else if (frame.compressed) {
    write_bytes(file, "compressed", frame.compressed->host().bytes());
  }
}

}  // namespace

bool has_shaped(const std::string& group, const Frame& frame) {
  if (group == "processing") return false;
  if (group == "run") return true;
  if (group == "sim") return frame.truth.has_value();
  if (group == "cluster" || group == "decode") return frame.clusters.has_value();
  if (group == "compress") return frame.compressed || frame.encoded;
  if (group == "merge" || group == "fit" || group == "tube" || group == "dedx") {
    return frame.tracks.has_value();
  }
  return frame.sector_tracks.has_value();
}

void write_frame(const Frame& frame, OutputFile& file) {
  in_context(file.path().string(), [&] {
    hdf5::Handle handle = hdf5::create_file(file.working_path());
    hdf5::write_text(handle, "format", "driftlock-timeframe");
    hdf5::write_text(handle, "format_version", std::to_string(kFrameFormatVersion));
    hdf5::write_text(handle, "producer", "driftlock " DRIFTLOCK_VERSION);
    hdf5::write_text(handle, "settings", settings_text(frame));
    write_products(handle, frame);
    handle.close("cannot finish the file");
  });
}

}  // namespace driftlock::io
