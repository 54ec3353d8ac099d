#include <driftlock/core/program_run.hpp>

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <set>
#include <sstream>

namespace driftlock {

namespace fs = std::filesystem;

std::string ProgramRequest::text() const {
  std::ostringstream out;
  out << seed << ' ' << warp_size << ' ' << is_hip << ' ' << capability << ' ' << max_steps << ' '
      << std::quoted(report_folder);
  return out.str();
}

ProgramRequest ProgramRequest::from_environment() {
  ProgramRequest request;
  if (const char* const text = std::getenv(kVariable)) {
    std::istringstream in(text);
    in.imbue(std::locale::classic());
    in >> request.seed >> request.warp_size >> request.is_hip >> request.capability >>
        request.max_steps >> std::quoted(request.report_folder);
  }
  return request;
}

void ProgramReport::write(const std::string& folder) const {
  if (folder.empty()) return;
  const std::string path = folder + "/" + std::to_string(getpid()) + ".report";
  const std::string part = path + ".part";
  std::ofstream out(part);
  out.imbue(std::locale::classic());
  out << launches << ' ' << stopped << ' ' << std::quoted(unsupported) << ' ' << fetches.size()
      << '\n';
  for (const Fetch& fetch : fetches)
    write_hazard(out, {.sides = {{.stack = fetch.stack}}, .count = fetch.hash});
  for (const Hazard& hazard : hazards) write_hazard(out, hazard);
  out.close();
  if (out && std::rename(part.c_str(), path.c_str()) == 0) return;
  // A lost report must not pass for a clean run.
  std::perror(("driftlock: cannot write " + path).c_str());
  std::_Exit(1);
}

ProgramReport ProgramReport::read(const std::string& folder) {
  ProgramReport all;
  for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(folder), {})) {
    if (path.extension() != ".report") continue;
    ProgramReport one;
    std::size_t fetches = 0;
    std::ifstream in(path);
    in >> one.launches >> one.stopped >> std::quoted(one.unsupported) >> fetches;
    all.launches += one.launches;
    all.stopped |= one.stopped;
    if (all.unsupported.empty()) all.unsupported = one.unsupported;
    for (std::size_t i = 0; std::optional<Hazard> entry = read_hazard(in); ++i) {
      if (i < fetches) {
        all.fetches.push_back({entry->sides.at(0).stack, entry->count});
      } else {
        all.hazards.push_back(std::move(*entry));
      }
    }
  }
  return all;
}

}  // namespace driftlock
