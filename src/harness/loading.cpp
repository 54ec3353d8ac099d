#include "src/harness/loading.hpp"

#include <driftlock/harness/runner.hpp>
#include "src/base/text.hpp"
#include "src/harness/detector_checks.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace driftlock::harness {

std::vector<std::string> known_backends() {
  std::vector<std::string> names{kReference, "emu", "ptx", "cuda", "hip"};
  for (const std::string& name : installed_backends()) {
    if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
  }
  return names;
}

void require_known_backend(const std::string& name) {
  const std::vector<std::string> known = known_backends();
  if (!is_module_path(name) && std::find(known.begin(), known.end(), name) == known.end()) {
    throw InputError(fmt::format("unknown back end {}; expected a module's path or one of {}",
                                 quoted_excerpt(name), fmt::join(known, ", ")));
  }
}

bool has_substage(const std::string& name, const std::vector<Stage>& listed, Stage substage) {
  return name == kReference || std::ranges::count(listed, substage) > 0;
}

Module load_backend(const std::string& name) {
  require_known_backend(name);
  return Module(name);
}

void unpack_when_needed(Frame& frame, const std::string& path, std::shared_ptr<Backend> backend) {
  if (!frame.pages) return;
  if (!backend) backend = on_backend(kReference, [] { return load_backend(kReference).create(); });
  frame.digits = unpack_on_demand(std::move(backend), frame, path);
  frame.pages.reset();
  resolve_settings(frame);
}

void decode_when_needed(Frame& frame, const std::string& path) {
  unpack_when_needed(frame, path);
  if (!frame.encoded) return;
  frame.compressed = deferred<CompressedClusters>([path, encoded = *frame.encoded,
                                                   detector = frame.conditions.settings.detector] {
    const auto reference = on_backend(kReference, [] { return load_backend(kReference).create(); });
    return in_context(path, [&] {
      require_one_detector("the compressed stream", encoded.host().detector(), "its file",
                           detector);
      return reference->decode(encoded).host();
    });
  });
}

Frame open_decoded(const std::string& path, const io::FrameParts& parts) {
  Frame frame = io::open_frame(path, parts);
  decode_when_needed(frame, path);
  return frame;
}

}  // namespace driftlock::harness
