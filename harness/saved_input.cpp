#include <driftlock/harness/saved_input.hpp>

#include <driftlock/core/settings_text.hpp>
#include <driftlock/io/frame_file.hpp>

#include <fmt/core.h>

namespace driftlock::harness {

SavedInput save_input(const Frame& frame, const std::filesystem::path& folder,
                      const std::string& stem) {
  std::filesystem::create_directories(folder);
  std::filesystem::path path;
  for (int number = 1; path.empty() || std::filesystem::exists(path); ++number)
    path = folder / fmt::format("{}-{}.{}", stem, number, frame.pages ? "raw" : "h5");
  io::OutputFile file(path);
  if (frame.pages) {
    const HostArray<std::byte>& bytes = frame.pages->host().bytes();
    file.stream().write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  } else {
    io::write_frame(frame, file);
  }
  file.commit();

  Settings base = frame.pages ? Settings{} : io::open_frame(path).conditions.settings;
  base.cluster.labels = !frame.pages && frame.digits && frame.digits->host().labels.present();
  Settings wanted = frame.conditions.settings;
  wanted.sim = base.sim;
  wanted.processing = base.processing;
  return {path, overrides_between(base, wanted)};
}

}  // namespace driftlock::harness
