#include "src/display/scene_page.hpp"

#include "src/base/json.hpp"
#include "src/base/text.hpp"
#include "src/display/html.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace driftlock::display {
namespace {

/// One little-endian value of type T for each record, in Base64.
template <class T, class Record, class Get = std::identity>
std::string packed(const std::vector<Record>& records, Get get = {}) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  std::uint32_t bits = 0, count = 0;
  for (const Record& record : records) {
    for (const std::uint8_t byte : std::bit_cast<std::array<std::uint8_t, sizeof(T)>>(
             static_cast<T>(std::invoke(get, record)))) {
      bits = bits << 8 | byte;
      for (count += 8; count >= 6; count -= 6) text += kDigits[bits >> (count - 6) & 63];
    }
  }
  if (count > 0) text += kDigits[bits << (6 - count) & 63];
  text.append((4 - text.size() % 4) % 4, '=');
  return text;
}

Json columns_of(const LayerData& layer, reco::Layer kind) {
  const auto pad = [](const Spot& spot) {
    return std::lround(std::clamp(spot.pad, -500.0F, 500.0F) * kPositionUnits);
  };
  Json json{{"row", packed<std::uint16_t>(layer.spots, &Spot::global_row)},
            {"pad", packed<std::int16_t>(layer.spots, pad)},
            {"time", packed<float>(layer.spots, &Spot::time_bin)}};
  if (kind != reco::Layer::kDigits) json["id"] = packed<std::uint32_t>(layer.id);
  if (kind <= reco::Layer::kClusters) {
    json["charge"] = packed<float>(layer.spots, &Spot::charge_adc);
  } else {
    json["start"] = packed<std::uint32_t>(layer.start);
    json["q_over_pt"] = packed<float>(layer.q_over_pt);
  }
  return json;
}

Json detector_of(const Frame& frame, const Selection& selection) {
  const Detector detector = frame.conditions.detector();
  Json rows = Json::array();
  for (const RowGeometry& row : ConstSpan<RowGeometry>(detector.row.data(), detector.rows))
    rows.push_back({{"x", row.x_cm}, {"pad_width", row.pad_width_cm}, {"pads", row.pads}});
  const RunSettings& run = frame.conditions.settings.run;
  // The depth of a hit needs a collision time, which the page lets the reader change.
  double collision = run.last_time_bin == kTriggered ? 0 : selection.first_time_bin;
  if (frame.truth && run.last_time_bin != kTriggered) {
    std::vector<float> times;
    for (const Particle& particle : frame.truth->host().particles) {
      if (particle.collision_time_bin >= collision &&
          particle.collision_time_bin <= static_cast<float>(selection.last_time_bin))
        times.push_back(particle.collision_time_bin);
    }
    std::sort(times.begin(), times.end());
    if (!times.empty()) collision = times[times.size() / 2];
  }
  Json chosen = Json::array();
  for (std::uint32_t sector = 0; sector < detector.sectors(); ++sector) {
    if (selection.sectors[sector]) chosen.push_back(sector);
  }
  return {{"rows", rows},
          {"chosen_sectors", chosen},
          {"sectors_per_side", detector.sectors_per_side},
          {"length", detector.drift_length_cm},
          {"drift_per_bin", run.drift_per_bin},
          {"time_origin", run.time_origin},
          {"collision_time", collision}};
}

}  // namespace

ScenePage::ScenePage(const Frame& frame, const Selection& selection, const Captions& captions)
    : data_{{"input", captions.input},
            {"sectors", captions.sectors},
            {"time", captions.time},
            {"detector", detector_of(frame, selection)}} {}

Json ScenePage::add(reco::Layer kind, const LayerData& layer, const std::string& account,
                    bool reconstructed) {
  Json figures{{"total", layer.total},
               {"selected", layer.selected},
               {"shown", layer.id.size()},
               {"cut_time_bin", layer.cut_time_bin ? Json(*layer.cut_time_bin) : Json()},
               {"reconstructed", reconstructed}};
  Json& shown = data_["layers"][name_of(kind)] = figures;
  shown["columns"] = columns_of(layer, kind);
  shown["account"] = account;
  return figures;
}

void ScenePage::leave_out(reco::Layer kind, const std::string& account) {
  data_["layers"][name_of(kind)]["account"] = account;
}

std::string ScenePage::text() const {
  return page_of(Page::kDisplay, data_.dump(-1, ' ', false, Json::error_handler_t::replace));
}

std::string account_of(const LayerData& layer, const char* limit) {
  std::string text = fmt::format("{} of {}", grouped(layer.id.size()), grouped(layer.total));
  if (layer.selected < layer.total)
    text += fmt::format("; {} are not selected", grouped(layer.total - layer.selected));
  if (layer.cut_time_bin) {
    text += fmt::format("; {} from time bin {} on are over {}",
                        grouped(layer.selected - layer.id.size()), *layer.cut_time_bin, limit);
  }
  return text;
}

}  // namespace driftlock::display
