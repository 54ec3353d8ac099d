// How a configuration is told its detector.

#include <driftlock/reco/configuration.hpp>

#include <driftlock/simulator/simulator.hpp>
#include "src/core/detector/row_table.hpp"
#include "src/io/geometry_table.hpp"

#include <fmt/core.h>

namespace driftlock::reco {

void Configuration::set_detector(std::string_view name) {
  const std::string overrides = simulator::detector_overrides(name);
  const std::string origin = fmt::format("detector {}", name);
  Configuration changed = *this;
  for (const SettingDescription& each : driftlock::describe({})) {
    if (each.group == "detector") changed.set_from(origin, each.key, each.value);
  }
  read_overrides(overrides, [&](std::string_view key, std::string_view value) {
    const bool is_told =
        key.starts_with("sim.") || (key.starts_with("run.") && origin_of(key) == "frame");
    if (!is_of_frame_ || !is_told) changed.set_from(origin, key, value);
  });
  *this = std::move(changed);
}

void Configuration::load_geometry(const std::filesystem::path& path) {
  io::GeometryTable table = io::read_geometry_csv(path);
  set_from("file " + path.string(), "detector.rows", text_of(table.rows));
  loaded_rows_ = table.rows;
  places_of_rows_ = std::move(table.places);
}

void Configuration::check_detector() const {
  for (const SettingDescription& each : driftlock::describe({.detector = first_.detector})) {
    if (!has_frames_detector_ || each.group != "detector") continue;
    Settings restored{.detector = detector};
    assign(restored, each.key, each.value);
    if (is_same_detector(restored.detector, detector)) continue;
    throw InputError(fmt::format(
        "{} (from {}) contradicts the frame, which is of {}; a frame keeps its detector", each.key,
        origin_of(each.key), describe_detector(first_.detector)));
  }
  if (!places_of_rows_.empty() && detector.rows == loaded_rows_) {
    if (const std::optional<RowFault> fault = first_fault_of(detector)) {
      throw InputError(
          fmt::format("{}: row {}: {}", places_of_rows_.at(fault->row), fault->row, fault->cause));
    }
  }
  static_cast<void>(Detector(detector));
}

}  // namespace driftlock::reco
