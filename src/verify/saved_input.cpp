#include "src/verify/saved_input.hpp"

#include <driftlock/core/settings_text.hpp>
#include <driftlock/core/stages.hpp>
#include <driftlock/harness/idle_settings.hpp>
#include <driftlock/io/frame_file.hpp>
#include "src/io/conditions_file.hpp"

#include <fmt/core.h>

namespace driftlock::verify {

SavedInput save_input(const Frame& frame, const std::filesystem::path& folder,
                      const std::string& stem, Stage last) {
  std::filesystem::create_directories(folder);
  const auto name_of = [&](std::uint64_t number) {
    return folder / fmt::format("{}-{}.{}", stem, number, frame.pages ? "raw" : "h5");
  };
  io::OutputFile file(name_of(0));
  if (frame.pages) {
    const HostArray<std::byte>& bytes = frame.pages->host().bytes();
    file.stream().write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  } else {
    io::write_frame(frame, file);
  }
  file.commit_as_new(name_of, 1);
  const std::filesystem::path& path = file.path();
  if (frame.pages) {
    io::OutputFile beside(io::conditions_path_of(path));
    io::write_conditions({.conditions = frame.conditions, .pages = frame.pages}, beside);
    beside.commit();
  }

  const Frame stored = io::open_frame(path);
  Settings base = stored.conditions.settings;
  base.cluster.labels = !frame.pages && frame.digits && frame.digits->host().labels.present();
  harness::Work work = harness::whole_chain(frame.pages.has_value());
  if (!frame.digits && !frame.pages) std::erase(work.stages, Stage::kClustering);
  std::erase_if(work.stages, [&](Stage stage) { return stage > whole_of(last); });
  Settings wanted = base;
  for (const SettingDescription& each : describe(frame.conditions.settings)) {
    if (each.group != "processing" && !harness::why_idle(each, frame.conditions.settings, work))
      assign(wanted, each.key, each.value);
  }
  return {path, overrides_between(base, wanted)};
}

}  // namespace driftlock::verify
