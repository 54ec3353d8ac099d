// The display command.

#include "src/cli/command.hpp"
#include "src/cli/one_backend.hpp"
#include "src/display/excerpt_scene.hpp"
#include "src/display/scene_page.hpp"
#include "src/harness/detector_checks.hpp"
#include "src/harness/loading.hpp"
#include "src/harness/stand_in.hpp"
#include "src/reco/setup.hpp"

namespace driftlock::cli {
namespace {

struct DisplayOptions : FrameOptions {
  std::string digits, layers, sectors, time;
  std::optional<int> limit;
};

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

display::Selection selection_of(const DisplayOptions& options, const DetectorShape& shape) {
  display::Selection selection;
  if (!options.sectors.empty()) {
    selection.sectors.reset();
    for (const std::string_view item : split(options.sectors, ',')) {
      const auto [first, last] = parse_range("--sectors", item, shape.sectors() - 1);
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

reco::SetOf<reco::Layer> layers_of(const std::string& list) {
  const auto& all = reco::kLayerNames;
  reco::SetOf<reco::Layer> layers;
  for (const std::string_view name :
       list.empty() ? std::vector(all.begin(), all.end()) : split(list, ',')) {
    const auto* const found = std::ranges::find(all, name);
    if (found == all.end())
      throw InputError(
          fmt::format("--layers: {} is none of {}", quoted_excerpt(name), fmt::join(all, ", ")));
    layers.insert(static_cast<reco::Layer>(found - all.begin()));
  }
  return layers;
}

Frame frame_to_display(const DisplayOptions& options, reco::SetOf<reco::Layer> wanted,
                       const std::shared_ptr<Backend>& backend) {
  Frame frame = io::open_frame(
      options.input, reco::with_detector_of(options, {.truth = wanted.has(reco::Layer::kTruth),
                                                      .digit_labels = false}));
  if (const std::string& path = options.digits; !path.empty()) {
    const Frame other = harness::open_decoded(
        path, {false, true, false, false, [&] { return frame.conditions.settings.detector; }});
    harness::require_one_detector(options.input, frame.conditions.settings.detector, path,
                                  other.conditions.settings.detector);
    frame.digits = other.digits;
    if (!frame.digits) throw InputError(path + " holds no digits");
  }
  harness::Work work{{Stage::kTracking}};
  if (!frame.clusters || !frame.tracks) work.stages.push_back(Stage::kMerging);
  if (!frame.clusters) work.stages.push_back(Stage::kClustering);
  if (frame.pages) work.stages.push_back(Stage::kUnpacking);
  configure(frame, options.input, options, work);
  harness::unpack_when_needed(frame, options.input, backend);
  frame.conditions.settings.cluster.labels = false;
  return frame;
}

report::Result write_display(const DisplayOptions& options, Outputs& outputs) {
  if (outputs.options().output == "-") throw InputError("a page cannot go to standard output");
  const reco::SetOf<reco::Layer> wanted = layers_of(options.layers);
  report::Report report("display", outputs.listener());
  io::OutputFile& file = outputs.file_for(io::Format::kHtml);
  const std::shared_ptr<Backend> backend =
      harness::with_stand_in(open_backend(options, report), with_options({}, options).processing);
  harness::Runner runner(*backend);
  Frame frame = frame_to_display(options, wanted, backend);
  const display::Selection selection = selection_of(options, frame.conditions.detector());
  const display::ExcerptScene scene(std::move(frame), options.input, selection, wanted, runner);
  const std::string made_by =
      fmt::format("; made by {}{}", options.backends.empty() ? "the reference" : options.backend(),
                  selection.holds_everything() ? "" : ", from what is around the selection");

  display::ScenePage page(
      scene.frame(), selection,
      {std::filesystem::path(options.input).filename(), options.sectors, options.time});
  for (std::size_t i = 0; i < reco::kLayerNames.size(); ++i) {
    const std::string name(reco::kLayerNames[i]);
    const auto kind = static_cast<reco::Layer>(i);
    const auto layer = wanted.has(kind) ? scene.layer(kind) : std::nullopt;
    std::string account = wanted.has(kind) ? "not in the input" : "not in --layers";
    if (layer) {
      account = account_of(*layer, "--limit") + (scene.is_made(kind) ? made_by : "");
      report.json()["layers"][name] = page.add(kind, *layer, account, scene.is_made(kind));
    } else if (wanted.has(kind) && !options.layers.empty()) {
      throw InputError(
          fmt::format("{} holds no {}, nor what they are made from", options.input, name));
    } else if (wanted.has(kind) && kind == reco::Layer::kDigits) {
      account += "; give them with --digits";
    }
    if (!layer) page.leave_out(kind, account);
    const std::string line = fmt::format("{:<15}{}", name, account);
    if (layer && layer->cut_time_bin) {
      report.print(line);
    } else {
      report.say("{}", line);
    }
  }
  if (!report.json().contains("layers"))
    throw InputError(options.input + " holds nothing to display");
  runner.require_no_hazard();  // Drawing has downloaded the last results.
  file.stream() << page.text() << std::flush;
  file.stream();  // Throws if that failed.
  return report.finish();
}

}  // namespace

void declare_display(Command& program) {
  const auto options = std::make_shared<DisplayOptions>();
  // clang-format off
  program.add_command("display", "Write a page that shows a frame in 3D and row by row")
      .examples({"display frame.h5 --sectors 0-2 -o frame.html"})
      .reads_frame("INPUT", options->input, kFrameHelp).required()
      .output("The HTML file to write").required()
      .reads_frame("--digits", options->digits, "The digits, if INPUT is the output of reco")
      .option("--layers", options->layers, "LIST", "Any of digits,clusters,tracklets,sector-tracks,tracks,truth (default: all)")
      .option("--sectors", options->sectors, "LIST", "Such as 0,3-5 (default: all)")
      .option("--time", options->time, "FIRST-LAST", "Time bins (default: all)")
      .number("--limit", options->limit, "Points in a layer, beyond which it ends early and says so (default 1000000)")
      .backends("--backend", options->backends, "Makes the layers that INPUT lacks: cpu (default), emu, ptx, cuda, hip, or a module's path")
      .conditions(*options).calibration(*options).settings(*options).report()
      .runs([options](Outputs& outputs) { return write_display(*options, outputs); });
  // clang-format on
}

}  // namespace driftlock::cli
