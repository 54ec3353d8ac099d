// The display command.

#include <driftlock/cli/report.hpp>
#include <driftlock/cli/setup.hpp>
#include <driftlock/core/text.hpp>
#include <driftlock/harness/pipeline.hpp>
#include <driftlock/harness/scene_page.hpp>
#include <driftlock/io/excerpt.hpp>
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

Frame frame_of(const Options& options, Layers wanted) {
  Frame frame = io::open_frame(options.input,
                               {.truth = wants(wanted, LayerKind::kTruth), .digit_labels = false});
  if (const std::string& path = options.display.digits; !path.empty()) {
    frame.digits = open_decoded(path, {false, true, false, false}).digits;
    if (!frame.digits) throw InputError(path + " holds no digits");
  }
  harness::Work work{{Stage::kTracking}};
  if (!frame.clusters || !frame.tracks) work.stages.push_back(Stage::kMerging);
  if (!frame.clusters) work.stages.push_back(Stage::kClustering);
  if (frame.pages) work.stages.push_back(Stage::kUnpacking);
  configure(frame, options, work);
  unpack_when_needed(frame, options.input);
  frame.conditions.settings.cluster.labels = false;
  return frame;
}

/// The input, as far as the selection needs it, and what the reference has made of it.
class Scene {
 public:
  Scene(const Options& options, const harness::Selection& selection, Layers wanted)
      : selection_(selection), frame_(frame_of(options, wanted)) {
    // Tracks that came without their clusters cannot be drawn through new ones.
    if (!frame_.clusters) harness::drop_replaced_products(Stage::kClustering, frame_);
    const bool wants_tracks =
        wants(wanted, LayerKind::kSectorTracks) || wants(wanted, LayerKind::kTracks);
    const bool wants_clusters =
        wants_tracks || wants(wanted, LayerKind::kTracklets) || wants(wanted, LayerKind::kClusters);
    around_ = surroundings_of(selection, frame_.conditions.settings.run);
    if (!wants_tracks) around_.sectors = selection.sectors;
    if (!wants_clusters) frame_.clusters.reset();
    if (!selection.sectors.all() && io::is_hdf5(options.input)) keep_sectors(options.input);
    in_context(options.input, [&] {
      if (wants_clusters && !frame_.clusters && frame_.digits) find_clusters();
      if (frame_.clusters) find_tracks(wanted);
    });
  }

  [[nodiscard]] const Frame& frame() const { return frame_; }
  [[nodiscard]] bool is_made(LayerKind kind) const { return made_from_.contains(kind); }

  [[nodiscard]] std::optional<harness::Layer> layer(LayerKind kind) const {
    auto layer = make_layer(kind, is_made(kind) ? *made_from_.at(kind) : frame_, selection_);
    if (const auto kept = kept_.find(kind); layer && !is_made(kind) && kept != kept_.end()) {
      layer->total = kept->second.total;
      for (std::uint32_t& id : layer->id) id = kept->second.index[id];
    }
    return layer;
  }

 private:
  void keep_sectors(const std::string& path) {
    if (frame_.truth) kept_[LayerKind::kTruth] = io::keep_truth(path, selection_.sectors, frame_);
    if (!frame_.clusters) return;
    io::KeptReconstruction kept = io::keep_reconstruction(path, around_.sectors, frame_);
    kept_[LayerKind::kClusters] = std::move(kept.clusters);
    kept_[LayerKind::kSectorTracks] = std::move(kept.sector_tracks);
    kept_[LayerKind::kTracks] = std::move(kept.tracks);
  }

  void run(Stage stage, Frame& frame) {
    if (!reference_) {
      reference_ = on_backend(kReference, [&] {
        return load_backend(kReference).create(frame.conditions.settings.processing);
      });
    }
    harness::run_stage(*reference_, stage, frame);
  }

  void find_clusters() {
    Clusters clusters;
    Frame slice{.conditions = frame_.conditions};
    std::size_t earlier = 0;
    for (std::uint32_t sector = 0; sector < kSectors; ++sector) {
      if (around_.sectors[sector]) {
        slice.digits = digits_of_sectors(*frame_.digits, sector, sector + 1);
        try {
          run(Stage::kClustering, slice);
        } catch (const BadDigit& error) {
          throw error.after(earlier);
        }
        slice.digits.reset();
        append_rows(clusters, selected_clusters(slice.clusters->host(), around_));
      }
      earlier += estimated_digits(*frame_.digits, sector);
    }
    frame_.clusters = std::move(clusters);
    made_from_[LayerKind::kClusters] = &frame_;
  }

  void find_tracks(Layers wanted) {
    const bool merge = wants(wanted, LayerKind::kTracks) && !frame_.tracks;
    const bool track = (merge || wants(wanted, LayerKind::kSectorTracks)) && !frame_.sector_tracks;
    const bool trace = wants(wanted, LayerKind::kTracklets);
    if (track || trace) {
      // Tracklets stay within their sector.
      harness::Selection part = around_;
      if (!track) part.sectors = selection_.sectors;
      tracked_ = {.conditions = frame_.conditions, .clusters = frame_.clusters};
      if (!part.holds_everything())
        tracked_.clusters = selected_clusters(frame_.clusters->host(), part);
      tracked_.conditions.settings.processing.trace = trace;
      run(Stage::kTracking, tracked_);
      made_from_[LayerKind::kTracklets] = &tracked_;
      if (track) made_from_[LayerKind::kSectorTracks] = &tracked_;
    }
    if (!merge) return;
    Frame& source = track ? tracked_ : frame_;
    run(Stage::kMerging, source);
    made_from_[LayerKind::kTracks] = &source;
  }

  harness::Selection selection_, around_;
  std::unique_ptr<Backend> reference_;
  Frame frame_, tracked_;
  std::map<LayerKind, const Frame*> made_from_;
  std::map<LayerKind, io::Kept> kept_;
};

}  // namespace

ExitStatus display(const Options& options) {
  if (options.output == "-") throw InputError("a page cannot go to standard output");
  const harness::Selection selection = selection_of(options.display);
  const Layers wanted = layers_of(options.display.layers);
  Report report("display", options);
  report.expect_output(io::Format::kHtml);
  const Scene scene(options, selection, wanted);
  const char* const by_reference =
      selection.holds_everything() ? "; made by the reference"
                                   : "; made by the reference, from what is around the selection";

  harness::ScenePage page(scene.frame(), selection,
                          {std::filesystem::path(options.input).filename(), options.display.sectors,
                           options.display.time});
  for (std::size_t i = 0; i < kLayerNames.size(); ++i) {
    const auto kind = static_cast<LayerKind>(i);
    const auto layer = wanted[i] ? scene.layer(kind) : std::nullopt;
    std::string account = wanted[i] ? "not in the input" : "not in --layers";
    if (layer) {
      account = account_of(*layer, "--limit") + (scene.is_made(kind) ? by_reference : "");
      report.json()["layers"][kLayerNames[i]] =
          page.add(kind, *layer, account, scene.is_made(kind));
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
