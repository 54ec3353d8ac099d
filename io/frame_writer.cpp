#include <driftlock/io/frame_file.hpp>

#include <driftlock/core/errors.hpp>
#include <driftlock/core/settings_text.hpp>
#include <driftlock/io/calibration_tables.hpp>
#include <driftlock/io/growing_table.hpp>

#include <fmt/core.h>

#include <set>

namespace driftlock::io {
namespace {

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

void write_calibration(hid_t file, const Calibration& calibration) {
  if (!calibration.gain_code.empty() || !calibration.dead.empty()) {
    const hdf5::Handle group = hdf5::create_group(file, "calibration");
    hdf5::write_column<std::uint16_t>(group, "gain_code", calibration.gain_code, "2/65534");
    hdf5::write_column<std::uint8_t>(group, "dead", calibration.dead, "");
  }
  if (!calibration.distortion.empty()) write_table(file, distortion_table(calibration));
}

void write_clusters(hid_t file, const Clusters& clusters, const Conditions& conditions) {
  write_table(file, table_of(clusters));
  if (!conditions.settings.nn.enabled) return;
  if (clusters.peaks && conditions.settings.nn.keep_scores) {
    Table table = table_of(*clusters.peaks);
    table.fields.resize(table.fields.size() - clusters.peaks->width_of(clusters.peaks->windows));
    write_table(file, table);
  }
  const hdf5::Handle group = hdf5::create_group(file, "networks");
  for (std::size_t role = 0; role < conditions.models.size(); ++role) {
    if (!conditions.models[role]) continue;
    const std::string& onnx = conditions.models[role]->onnx;
    hdf5::write_column<char>(group, nn::kRoleNames[role], onnx, "");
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
  if (group == "processing" || group == "raw") return false;
  if (group == "run") return true;
  if (group == "sim") return frame.truth.has_value();
  if (group == "cluster" || group == "nn" || group == "decode") return frame.clusters.has_value();
  if (group == "compress") return frame.compressed || frame.encoded;
  if (group == "merge" || group == "fit" || group == "tube" || group == "dedx") {
    return frame.tracks.has_value();
  }
  return frame.sector_tracks.has_value();
}

struct FrameWriter::State {
  std::string name;
  hdf5::Handle file;
  bool has_calibration = false;
  std::set<std::string> shaping_groups{"run"};
};

FrameWriter::FrameWriter(OutputFile& file)
    : state_(in_context(file.path().string(), [&] {
        return std::make_unique<State>(
            State{file.path().string(), hdf5::create_file(file.working_path())});
      })) {}

FrameWriter::~FrameWriter() = default;

std::size_t FrameWriter::add(Frame frame, const Progress& progress) {
  for (const SettingDescription& setting : describe({})) {
    if (has_shaped(setting.group, frame)) state_->shaping_groups.insert(setting.group);
  }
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
  return digits;
}

void FrameWriter::finish(const Settings& settings) {
  std::string text;
  for (const SettingDescription& setting : describe(settings)) {
    if (state_->shaping_groups.contains(setting.group))
      text += setting.key + "=" + setting.value + ";\n";
  }
  in_context(state_->name, [&] {
    hdf5::Handle& file = state_->file;
    hdf5::write_text(file, "format", "driftlock-timeframe");
    hdf5::write_text(file, "format_version", std::to_string(kFrameFormatVersion));
    hdf5::write_text(file, "producer", "driftlock " DRIFTLOCK_VERSION);
    hdf5::write_text(file, "settings", text);
    if (state_->shaping_groups.contains("sim"))
      hdf5::write_text(file, "seed", std::to_string(settings.sim.seed));
    file.close("cannot finish the file");
  });
}

std::size_t write_frame(Frame frame, OutputFile& file, const Progress& progress) {
  const Settings settings = frame.conditions.settings;
  FrameWriter writer(file);
  const std::size_t digits = writer.add(std::move(frame), progress);
  writer.finish(settings);
  return digits;
}

}  // namespace driftlock::io
