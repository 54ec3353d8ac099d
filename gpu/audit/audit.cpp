#include "gpu/audit/audit.hpp"

#include <driftlock/base/errors.hpp>

#include <array>
#include <fstream>
#include <set>
#include <sstream>

namespace driftlock::audit {

namespace fs = std::filesystem;

std::string_view name_of(Inexactness kind) {
  constexpr std::array<std::string_view, 3> kNames{"contraction", "approximation", "flush to zero"};
  return kNames[static_cast<std::size_t>(kind)];
}

void read_files(const fs::path& path, Audit& audit) {
  if (fs::is_directory(path)) {
    for (const fs::path& inner : std::set<fs::path>(fs::directory_iterator(path), {}))
      read_files(inner, audit);
    return;
  }
  const std::map<std::string, void (*)(std::string_view, Audit&)> readers{
      {".ptx", read_ptx},
      {".ptxas", read_ptxas_log},
      {".ll", read_amd_ir},
      {".s", read_amd_assembly}};
  const std::ifstream file(path);
  if (!file) throw InputError(path.string() + ": it cannot be read");
  const auto reader = readers.find(path.extension());
  if (reader == readers.end()) return;
  std::ostringstream text;
  text << file.rdbuf();
  const std::size_t known = audit.violations.size();
  reader->second(text.str(), audit);
  for (std::size_t i = known; i < audit.violations.size(); ++i) audit.violations[i].file = path;
}

std::vector<std::string> gaps_of(const Audit& audit) {
  std::set<std::string> gaps;
  for (const std::string& kernel : audit.in_amd_assembly) {
    if (audit.in_amd_ir.count(kernel) < audit.in_amd_assembly.count(kernel))
      gaps.insert("the LLVM IR of " + kernel + " is missing, so a contraction would not show");
  }
  for (const std::string& kernel : audit.in_amd_ir) {
    if (audit.in_amd_assembly.count(kernel) < audit.in_amd_ir.count(kernel))
      gaps.insert("the assembly of " + kernel + " is missing; --offload-new-driver leaves none");
  }
  for (const Resources& each : audit.kernels) {
    if (each.target.starts_with("sm_") && !audit.in_ptx.contains(each.kernel))
      gaps.insert("the PTX of " + each.kernel + " is missing");
  }
  if (gaps.empty() && audit.kernels.empty() && audit.in_ptx.empty()) return {"no kernel was found"};
  return {gaps.begin(), gaps.end()};
}

}  // namespace driftlock::audit
