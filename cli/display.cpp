// The display command.

#include <driftlock/cli/report.hpp>
#include <driftlock/cli/setup.hpp>
#include <driftlock/core/text.hpp>
#include <driftlock/harness/pipeline.hpp>
#include <driftlock/harness/scene.hpp>
#include <driftlock/io/frame_file.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace driftlock::cli {
namespace {

using harness::kLayerNames;
using harness::LayerKind;
using harness::Spot;

using Layers = std::bitset<kLayerNames.size()>;

/// "7" or "3-5".
std::pair<std::uint32_t, std::uint32_t> parse_range(const char* option, std::string_view text,
                                                    std::uint32_t highest) {
  const std::vector<std::string_view> ends = split(text, '-');
  const auto first = parse_number<std::uint32_t>(ends.front());
  const auto last = parse_number<std::uint32_t>(ends.back());
  if (ends.size() > 2 || !first || !last || *first > *last || *last > highest) {
    throw InputError(fmt::format("{}: {} is neither a number nor a range FIRST-LAST within 0-{}",
                                 option, quoted_excerpt(text), highest));
  }
  return {*first, *last};
}

harness::Selection selection_of(const DisplayOptions& options) {
  harness::Selection selection;
  if (!options.sectors.empty()) {
    selection.sectors.reset();
    for (const std::string_view item : split(options.sectors, ',')) {
      const auto [first, last] = parse_range("--sectors", item, kSectors - 1);
      for (std::uint32_t sector = first; sector <= last; ++sector) selection.sectors.set(sector);
    }
  }
  if (!options.time.empty())
    std::tie(selection.first_time_bin, selection.last_time_bin) =
        parse_range("--time", options.time, kMaxTimeBin);
  // Browsers refuse strings beyond 512 MB.
  constexpr int kMostSpots = 5000000;
  if (options.limit && (*options.limit < 1 || *options.limit > kMostSpots))
    throw InputError(fmt::format("--limit must be from 1 to {}", kMostSpots));
  if (options.limit) selection.max_spots = *options.limit;
  return selection;
}

Layers layers_of(const std::string& list) {
  Layers layers;
  if (list.empty()) return layers.set();
  for (const std::string_view name : split(list, ',')) {
    const auto* const found = std::find(kLayerNames.begin(), kLayerNames.end(), name);
    if (found == kLayerNames.end())
      throw InputError(fmt::format("--layers: {} is none of {}", quoted_excerpt(name),
                                   fmt::join(kLayerNames, ", ")));
    layers.set(found - kLayerNames.begin());
  }
  return layers;
}

bool wants(Layers layers, LayerKind kind) { return layers[static_cast<std::size_t>(kind)]; }

/// Lets the reference make what the layers need and the frame lacks. Returns the layers so made.
Layers complete(Frame& frame, Layers wanted) {
  Layers made;
  std::unique_ptr<Backend> backend;
  const auto make = [&](LayerKind kind, Stage stage) {
    if (!backend) {
      backend = on_backend(kReference, [&] {
        return load_backend(kReference).create(frame.conditions.settings.processing);
      });
    }
    harness::run_stage(*backend, stage, frame);
    made.set(static_cast<std::size_t>(kind));
  };
  // Tracks that came without their clusters cannot be drawn through new ones.
  if (!frame.clusters) harness::drop_replaced_products(Stage::kClustering, frame);
  const bool merge = wants(wanted, LayerKind::kTracks) && !frame.tracks;
  const bool trace = wants(wanted, LayerKind::kTracklets);
  const bool track = (merge || wants(wanted, LayerKind::kSectorTracks)) && !frame.sector_tracks;
  const bool cluster = merge || trace || track || wants(wanted, LayerKind::kClusters);
  if (cluster && !frame.clusters && frame.digits) make(LayerKind::kClusters, Stage::kClustering);
  if (!frame.clusters) return made;
  if (track || trace) {
    const auto stored = frame.sector_tracks;
    frame.conditions.settings.processing.trace = trace;
    make(LayerKind::kTracklets, Stage::kTracking);
    made.set(static_cast<std::size_t>(LayerKind::kSectorTracks), !stored);
    SectorTracks tracks = (stored ? stored : frame.sector_tracks)->host();
    tracks.trace = frame.sector_tracks->host().trace;
    frame.sector_tracks = std::move(tracks);
  }
  if (merge) make(LayerKind::kTracks, Stage::kMerging);
  return made;
}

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

Json columns_of(const harness::Layer& layer, LayerKind kind) {
  const auto pad = [](const Spot& spot) {
    return std::lround(std::clamp(spot.pad, -500.0F, 500.0F) * kPositionUnits);
  };
  Json json{{"row", packed<std::uint16_t>(layer.spots, &Spot::global_row)},
            {"pad", packed<std::int16_t>(layer.spots, pad)},
            {"time", packed<float>(layer.spots, &Spot::time_bin)}};
  if (kind != LayerKind::kDigits) json["id"] = packed<std::uint32_t>(layer.id);
  if (kind <= LayerKind::kClusters) {
    json["charge"] = packed<float>(layer.spots, &Spot::charge_adc);
  } else {
    json["start"] = packed<std::uint32_t>(layer.start);
    json["q_over_pt"] = packed<float>(layer.q_over_pt);
  }
  return json;
}

Json detector_of(const Frame& frame, const harness::Selection& selection) {
  Json rows = Json::array();
  for (const RowGeometry& row : row_geometry())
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
  return {{"rows", rows},
          {"sectors_per_side", kSectorsPerSide},
          {"length", kPadPlaneZCm},
          {"drift_per_bin", run.drift_per_bin},
          {"time_origin", run.time_origin},
          {"collision_time", collision}};
}

std::string account_of(const harness::Layer& layer, bool made) {
  std::string text = fmt::format("{} of {}", grouped(layer.id.size()), grouped(layer.total));
  if (layer.selected < layer.total)
    text += fmt::format("; {} are not selected", grouped(layer.total - layer.selected));
  if (layer.cut_time_bin) {
    text += fmt::format("; {} from time bin {} on are over --limit",
                        grouped(layer.selected - layer.id.size()), *layer.cut_time_bin);
  }
  return text + (made ? "; made by the reference" : "");
}

Frame frame_of(const Options& options, Layers wanted) {
  Frame frame = io::read_frame(options.input,
                               {.truth = wants(wanted, LayerKind::kTruth), .digit_labels = false});
  if (const std::string& path = options.display.digits; !path.empty()) {
    frame.digits = open_decoded(path, {false, true, false, false}).digits;
    if (!frame.digits) throw InputError(path + " holds no digits");
  }
  configure(frame, options);
  unpack_when_needed(frame, options.input);
  frame.conditions.settings.cluster.labels = false;
  allow_threads(frame.conditions.settings.processing);
  return frame;
}

}  // namespace

ExitStatus display(const Options& options) {
  if (options.output == "-") throw InputError("a page cannot go to standard output");
  const harness::Selection selection = selection_of(options.display);
  const Layers wanted = layers_of(options.display.layers);
  Report report("display", options);
  Frame frame = frame_of(options, wanted);
  const Layers made = in_context(options.input, [&] { return complete(frame, wanted); });

  Json page{{"input", options.input},
            {"sectors", options.display.sectors},
            {"time", options.display.time},
            {"detector", detector_of(frame, selection)}};
  for (std::size_t i = 0; i < kLayerNames.size(); ++i) {
    const auto kind = static_cast<LayerKind>(i);
    const auto layer = wanted[i] ? make_layer(kind, frame, selection) : std::nullopt;
    std::string account = wanted[i] ? "not in the input" : "not in --layers";
    Json& shown = page["layers"][kLayerNames[i]];
    if (layer) {
      account = account_of(*layer, made[i]);
      shown = {{"total", layer->total},
               {"selected", layer->selected},
               {"shown", layer->id.size()},
               {"cut_time_bin", layer->cut_time_bin ? Json(*layer->cut_time_bin) : Json()},
               {"reconstructed", made[i]}};
      report.json()["layers"][kLayerNames[i]] = shown;
      shown["columns"] = columns_of(*layer, kind);
    } else if (wanted[i] && !options.display.layers.empty()) {
      throw InputError(fmt::format("{} holds no {}, nor what they are made from", options.input,
                                   kLayerNames[i]));
    } else if (wanted[i] && kind == LayerKind::kDigits) {
      account += "; give them with --digits";
    }
    shown["account"] = account;
    const std::string line = fmt::format("{:<15}{}", kLayerNames[i], account);
    if (layer && layer->cut_time_bin) {
      report.print(line);
    } else {
      report.say("{}", line);
    }
  }
  if (!report.json().contains("layers"))
    throw InputError(options.input + " holds nothing to display");
  report.output().stream() << page_text(harness::Page::kDisplay, page) << std::flush;
  report.output().stream();  // Throws if that failed.
  return report.finish();
}

}  // namespace driftlock::cli
