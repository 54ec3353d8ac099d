#include "src/checker/program/tools.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/installation.hpp"
#include "src/base/text.hpp"

#include <unistd.h>

#include <cstring>
#include <fstream>

namespace driftlock::checker {

namespace fs = std::filesystem;

fs::path support_folder() { return installation_folder() / "lib/driftlock"; }

std::string find_on_path(const std::string& program) {
  const char* const folders = std::getenv("PATH");
  for (const std::string_view folder : split(folders != nullptr ? folders : "", ':')) {
    const fs::path path = fs::path(folder) / program;
    if (access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path)) return fs::absolute(path);
  }
  return {};
}

ChildJob tool_job(Words command, const fs::path& folder) {
  constexpr double kToolSeconds = 1800;
  ChildJob job =
      command_job(std::move(command), kToolSeconds, {{"LC_ALL", "C"}, {"TMPDIR", folder}});
  job.ends_descendants = true;
  return job;
}

void write_source(const std::string& path, const std::string& text) {
  if (!(std::ofstream(path) << text << std::flush))
    throw InputError(path + ": " + std::strerror(errno));
}

std::string as_path(const std::string& file) {
  return file.starts_with('-') || file.starts_with('@') ? "./" + file : file;
}

Words link_flags_for(const Words& libraries) {
  Words flags;
  for (const std::string& library : libraries) {
    flags.push_back(fs::is_regular_file(library) ? fs::absolute(library).string() : "-l" + library);
    if (fs::is_regular_file(library))
      flags.insert(flags.end(),
                   {"-Xlinker", "-rpath=" + fs::absolute(library).parent_path().string()});
  }
  return flags;
}

fs::path place_for_program(const fs::path& folder, const std::string& source) {
  constexpr int kMostLinks = 10000;
  fs::path program = folder / "bin" / "checked-program";
  fs::create_directories(program.parent_path());
  std::error_code ignored;
  int links = 0;
  for (const auto& entry : fs::directory_iterator(fs::absolute(source).parent_path(), ignored)) {
    if (++links > kMostLinks) break;
    if (entry.path().filename() != program.filename())
      fs::create_symlink(entry.path(), program.parent_path() / entry.path().filename(), ignored);
  }
  return program;
}

void refuse_build(const std::string& errors) {
  constexpr std::size_t kMostErrorBytes = 6000;
  if (errors.find("undefined reference to `omp_") != std::string::npos)
    throw InputError("the program uses OpenMP; give check the flag -fopenmp");
  throw InputError("the program does not build:\n" + errors.substr(0, kMostErrorBytes) +
                   (errors.size() > kMostErrorBytes ? "\n... and more" : ""));
}

}  // namespace driftlock::checker
