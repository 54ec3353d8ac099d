#include "src/reco/inspection.hpp"

#include "src/display/scene_page.hpp"

#include <fmt/core.h>

namespace driftlock::reco {
namespace {

std::filesystem::path made_folder(std::filesystem::path folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw InputError(folder.string() + ": " + error.message());
  return folder;
}

}  // namespace

bool is_scored(std::uint64_t number, const QaSettings& settings) {
  const auto percent = static_cast<std::uint64_t>(settings.percent);
  return settings.enabled && number * percent % 100 < percent;
}

std::shared_ptr<const Qa> score(std::uint64_t number, const Frame& frame,
                                const QaSettings& settings) {
  if (!frame.truth) throw InputError("qa.enabled needs the frame's truth");
  Qa qa{harness::score(frame, {.plots = settings.histograms}), number};
  if (!qa.tracks) {
    qa.tracks = qa.sector_tracks;
    qa.track_plots = qa.sector_track_plots;
  }
  return std::make_shared<const Qa>(std::move(qa));
}

void write_display(std::uint64_t number, const Frame& frame, const DisplaySettings& settings) {
  const display::Selection selection{.max_spots = static_cast<std::size_t>(settings.limit)};
  display::ScenePage page(frame, selection, {fmt::format("frame {}", number)});
  for (std::size_t i = 0; i < kLayerNames.size(); ++i) {
    const auto kind = static_cast<Layer>(i);
    if (!settings.layers.has(kind)) {
      page.leave_out(kind, "not in display.layers");
    } else if (const auto layer = make_layer(kind, frame, selection)) {
      page.add(kind, *layer, account_of(*layer, "display.limit"));
    } else {
      page.leave_out(kind, "not in the frame");
    }
  }
  FrameOutput file(settings.folder, "html");
  file.stream() << page.text();
  file.commit(number);
}

FrameOutput::FrameOutput(const std::filesystem::path& folder, const char* extension)
    : file_(made_folder(folder) / fmt::format("frame.{}", extension)) {}

void FrameOutput::commit(std::uint64_t number) {
  const std::filesystem::path plain = file_.path();
  const auto name_of = [&](std::uint64_t n) {
    return plain.parent_path() / fmt::format("frame-{}{}", n, plain.extension().string());
  };
  file_.commit_as_new(name_of, number);
}

}  // namespace driftlock::reco
