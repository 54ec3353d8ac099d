#include <driftlock/core/program_run.hpp>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <sstream>

namespace driftlock {

std::string ProgramRequest::text() const {
  std::ostringstream out;
  out << seed << ' ' << warp_size << ' ' << is_hip << ' ' << max_steps << ' '
      << std::quoted(report_path);
  return out.str();
}

ProgramRequest ProgramRequest::from_environment() {
  ProgramRequest request;
  if (const char* const text = std::getenv(kVariable)) {
    std::istringstream in(text);
    in.imbue(std::locale::classic());
    in >> request.seed >> request.warp_size >> request.is_hip >> request.max_steps >>
        std::quoted(request.report_path);
  }
  return request;
}

void ProgramReport::write(const std::string& path) const {
  if (path.empty()) return;
  const std::string part = path + ".part";
  std::ofstream out(part);
  out.imbue(std::locale::classic());
  out << launches << ' ' << stopped << ' ' << std::quoted(unsupported) << '\n';
  for (const Hazard& hazard : hazards) write_hazard(out, hazard);
  out.close();
  if (out && std::rename(part.c_str(), path.c_str()) == 0) return;
  // A lost report must not pass for a clean run.
  std::perror(("driftlock: cannot write " + path).c_str());
  std::_Exit(1);
}

ProgramReport ProgramReport::read(const std::string& path) {
  ProgramReport report;
  std::ifstream in(path);
  in >> report.launches >> report.stopped >> std::quoted(report.unsupported);
  while (std::optional<Hazard> hazard = read_hazard(in))
    report.hazards.push_back(std::move(*hazard));
  return report;
}

}  // namespace driftlock
