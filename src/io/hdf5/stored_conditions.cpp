#include "src/io/hdf5/stored_conditions.hpp"
#include "src/io/conditions_file.hpp"

#include <driftlock/base/errors.hpp>
#include <driftlock/io/onnx/models.hpp>
#include "src/base/text.hpp"
#include "src/core/knowledge.hpp"
#include "src/io/calibration_tables.hpp"
#include "src/io/hdf5/table_reader.hpp"
#include "src/io/provenance.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace driftlock::io {
namespace {

/// A model of the greatest size, with weights of the greatest size from a file beside it.
constexpr std::size_t kMaxStoredModelBytes = std::size_t{512} << 20;

/// Whether tracks have had a part in a compressed stream.
bool follows_tracks(const Frame& frame) {
  return (frame.encoded && frame.encoded->host().index().columns.chains > 0) ||
         (frame.compressed && frame.compressed->host().header().chains > 0);
}

void write_settings(hid_t file, const Conditions& conditions, const Contents& contents) {
  std::string text;
  for (const SettingDescription& setting : known_settings(conditions)) {
    const bool is_stored = setting.group == "detector"
                               ? !is_alice(conditions.settings.detector)
                               : contents.shaping_groups.contains(setting.group);
    if (!is_stored) continue;
    text += setting.key + "=" + setting.value + ";\n";
  }
  hdf5::write_text(file, "settings", text.empty() ? "\n" : text);
  if (text.find("sim.seed=") != std::string::npos)
    hdf5::write_text(file, "seed", std::to_string(conditions.settings.sim.seed));
}

void write_losses(hid_t file, const Provenance& provenance, const Contents& contents) {
  std::string text;
  for (const auto& [product, line] : provenance.losses) {
    const char* const group = product == "compressed" ? "compress" : "cluster";
    if (product == "digits" || product == kOfConditions || contents.shaping_groups.contains(group))
      text += fmt::format("{}: {}\n", product, line);
  }
  if (!text.empty()) hdf5::write_text(file, "losses", text);
}

void write_networks(hid_t file, const Conditions& conditions, Networks networks) {
  const ModelHashes at_hand = hashes_of(conditions.models);
  const ModelHashes& recorded = conditions.provenance.model_hashes;
  const ModelHashes& hashes = recorded == ModelHashes{} ? at_hand : recorded;
  if (hashes != ModelHashes{}) hdf5::write_text(file, "network_hashes", text_of(hashes));
  if (networks == Networks::kHashes) return;
  if (hashes != at_hand || hashes == ModelHashes{})
    throw InputError("the networks that made its clusters are not at hand, so it cannot hold them");
  const hdf5::Handle group = hdf5::create_group(file, "networks");
  for (std::size_t role = 0; role < conditions.models.size(); ++role) {
    if (!conditions.models[role]) continue;
    hdf5::write_column<char>(group, nn::kRoleNames[role], conditions.models[role]->onnx, "");
  }
}

void read_networks(hid_t file, Conditions& conditions) {
  for (std::size_t role = 0; role < conditions.models.size(); ++role) {
    const std::string path = fmt::format("networks/{}", nn::kRoleNames[role]);
    if (!hdf5::exists(file, path)) continue;
    const HostArray<char> onnx = hdf5::read_column<char>(file, path, kMaxStoredModelBytes);
    conditions.models[role] =
        std::make_shared<const nn::Model>(parse_model(path, {onnx.begin(), onnx.end()}));
  }
  ModelHashes& hashes = conditions.provenance.model_hashes;
  hashes = hashes_of(conditions.models);
  read_overrides(
      hdf5::read_text(file, "network_hashes"), [&](std::string_view role, std::string_view hash) {
        const auto* const found = std::ranges::find(nn::kRoleNames, role);
        if (found == nn::kRoleNames.end())
          throw InputError("network_hashes: no network is called " + quoted_excerpt(role));
        hashes.at(found - nn::kRoleNames.begin()) = hash;
      });
}

std::vector<MaskedPad> read_masked_pads(hid_t file, const DetectorShape& shape) {
  if (!hdf5::exists(file, "masked_pads")) return {};
  const TableReader table(file, "masked_pads", "pad", shape.pads());
  HostArray<MaskedPad> pads;
  table.fill(pads, &MaskedPad::sector, "sector");
  table.fill(pads, &MaskedPad::row, "row");
  table.fill(pads, &MaskedPad::pad, "pad");
  table.fill(pads, &MaskedPad::first_time_bin, "first_time");
  return {pads.begin(), pads.end()};
}

}  // namespace

void Contents::add(const Frame& frame) {
  Frame origins = frame;
  if (follows_tracks(frame) && !frame.tracks) origins.tracks = MergedTracks{};
  for (const SettingDescription& setting : describe({})) {
    if (has_shaped(setting.group, origins)) shaping_groups.insert(setting.group);
  }
}

void write_table(hid_t file, const Table& table, hdf5::Deflater* deflater) {
  const hdf5::Handle group = hdf5::create_group(file, table.name);
  for (const Field& field : table.fields) {
    std::visit(
        [&]<class Column>(const Column& column) {
          if constexpr (std::is_same_v<Column, Lists>) {
            hdf5::write_column<std::uint32_t>(group, field.name + "_start", column.start, "",
                                              deflater);
            hdf5::write_column<std::uint32_t>(group, field.name, column.value, field.unit,
                                              deflater);
          } else {
            hdf5::write_column<typename Column::value_type>(group, field.name, column, field.unit,
                                                            deflater);
          }
        },
        field.values());
  }
}

void write_calibration(hid_t file, const Calibration& calibration, hdf5::Deflater* deflater) {
  if (!calibration.gain_code.empty() || !calibration.dead.empty()) {
    const hdf5::Handle group = hdf5::create_group(file, "calibration");
    hdf5::write_column<std::uint16_t>(group, "gain_code", calibration.gain_code, "2/65534",
                                      deflater);
    hdf5::write_column<std::uint8_t>(group, "dead", calibration.dead, "", deflater);
  }
  if (!calibration.distortion.empty()) write_table(file, distortion_table(calibration), deflater);
}

void write_record(hid_t file, const Conditions& conditions, const Contents& contents,
                  Networks networks) {
  require_calibration(conditions);
  const Provenance& provenance = conditions.provenance;
  const bool has_clusters = contents.shaping_groups.contains("cluster");
  if (has_clusters && !provenance.masked_pads.empty())
    write_table(file, table_of(provenance.masked_pads), nullptr);
  hdf5::write_text(file, "format", "driftlock-timeframe");
  hdf5::write_text(file, "format_version",
                   std::to_string(is_alice(conditions.settings.detector) ? kAliceFrameFormatVersion
                                                                         : kFrameFormatVersion));
  hdf5::write_text(file, "producer", "driftlock " DRIFTLOCK_VERSION);
  write_settings(file, conditions, contents);
  write_losses(file, provenance, contents);
  if (has_clusters && conditions.settings.nn.enabled) {
    write_networks(file, conditions, networks);
  } else if (networks == Networks::kWhole) {
    throw InputError("no networks have made its clusters, so there are none for it to hold");
  }
}

Conditions read_record(hid_t file) {
  Conditions conditions{.provenance = nothing_known()};
  Provenance& provenance = conditions.provenance;
  std::set<std::string> given;
  read_overrides(hdf5::read_text(file, "settings"),
                 [&](std::string_view key, std::string_view value) {
                   assign(conditions.settings, key, value);
                   given.insert(to_lower(key.substr(0, key.find('['))));
                 });
  for (const SettingDescription& each : describe({})) {
    if (given.contains(to_lower(each.key)))
      declare_known(provenance, each.group == "run" ? each.key : each.group);
  }
  declare_known(provenance, "detector");  // A file that names none has ALICE's.
  const std::string losses = hdf5::read_text(file, "losses");
  for (const std::string_view line : split(losses, '\n')) {
    const std::size_t colon = line.find(": ");
    if (line.empty()) continue;
    if (colon == std::string_view::npos)
      throw InputError("losses: " + quoted_excerpt(line) + " names no product");
    provenance.losses.push_back(
        {std::string(line.substr(0, colon)), std::string(line.substr(colon + 2))});
  }
  // A file need not list its losses. Its settings then tell which kinds there were.
  if (hdf5::exists(file, "compressed") && given.contains("compress.modes") &&
      std::ranges::count(provenance.losses, "compressed", &Loss::product) == 0)
    record_lossy_modes(conditions, "a number of clusters that was not recorded");
  provenance.masked_pads = read_masked_pads(file, conditions.detector());
  read_networks(file, conditions);
  return conditions;
}

}  // namespace driftlock::io
