// The display command.

#include <driftlock/cli/report.hpp>
#include <driftlock/cli/setup.hpp>
#include <driftlock/core/text.hpp>
#include <driftlock/harness/pipeline.hpp>
#include <driftlock/harness/scene_page.hpp>
#include <driftlock/io/frame_file.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace driftlock::cli {
namespace {

using harness::kLayerNames;
using harness::LayerKind;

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

Frame frame_of(const Options& options, Layers wanted) {
  Frame frame = io::read_frame(options.input,
                               {.truth = wants(wanted, LayerKind::kTruth), .digit_labels = false});
  if (const std::string& path = options.display.digits; !path.empty()) {
    frame.digits = open_decoded(path, {false, true, false, false}).digits;
    if (!frame.digits) throw InputError(path + " holds no digits");
  }
  harness::Work work{{Stage::kTracking, Stage::kMerging}};
  if (!frame.clusters) work.stages.push_back(Stage::kClustering);
  if (frame.pages) work.stages.push_back(Stage::kUnpacking);
  configure(frame, options, work);
  unpack_when_needed(frame, options.input);
  frame.conditions.settings.cluster.labels = false;
  return frame;
}

}  // namespace

ExitStatus display(const Options& options) {
  if (options.output == "-") throw InputError("a page cannot go to standard output");
  const harness::Selection selection = selection_of(options.display);
  const Layers wanted = layers_of(options.display.layers);
  Report report("display", options);
  report.expect_output(io::Format::kHtml);
  Frame frame = frame_of(options, wanted);
  const Layers made = in_context(options.input, [&] { return complete(frame, wanted); });

  harness::ScenePage page(frame, selection,
                          {options.input, options.display.sectors, options.display.time});
  for (std::size_t i = 0; i < kLayerNames.size(); ++i) {
    const auto kind = static_cast<LayerKind>(i);
    const auto layer = wanted[i] ? make_layer(kind, frame, selection) : std::nullopt;
    std::string account = wanted[i] ? "not in the input" : "not in --layers";
    if (layer) {
      account = account_of(*layer, "--limit") + (made[i] ? "; made by the reference" : "");
      report.json()["layers"][kLayerNames[i]] = page.add(kind, *layer, account, made[i]);
    } else if (wanted[i] && !options.display.layers.empty()) {
      throw InputError(fmt::format("{} holds no {}, nor what they are made from", options.input,
                                   kLayerNames[i]));
    } else if (wanted[i] && kind == LayerKind::kDigits) {
      account += "; give them with --digits";
    }
    if (!layer) page.leave_out(kind, account);
    const std::string line = fmt::format("{:<15}{}", kLayerNames[i], account);
    if (layer && layer->cut_time_bin) {
      report.print(line);
    } else {
      report.say("{}", line);
    }
  }
  if (!report.json().contains("layers"))
    throw InputError(options.input + " holds nothing to display");
  report.output().stream() << page.text() << std::flush;
  report.output().stream();  // Throws if that failed.
  return report.finish();
}

}  // namespace driftlock::cli
