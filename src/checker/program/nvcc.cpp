#include "src/checker/program/nvcc.hpp"

#include <driftlock/base/errors.hpp>
#include <driftlock/checker/check.hpp>
#include "src/checker/program/tools.hpp"
#include "src/report/command_line.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <regex>
#include <sstream>

namespace driftlock::checker {
namespace {

namespace fs = std::filesystem;

/// The folder of the toolkit's libcudart.so. It is empty where the linker needs to be told none.
std::string runtime_folder() {
  const std::string nvcc = find_on_path("nvcc");
  if (nvcc.empty()) throw InputError("there is no nvcc on the path");
  for (const fs::path& root : {fs::path(nvcc), fs::canonical(nvcc)}) {
    for (const char* const name :
         {"lib64", "lib", "targets/x86_64-linux/lib", "targets/sbsa-linux/lib"}) {
      const fs::path folder = root.parent_path().parent_path() / name;
      if (fs::exists(folder / "libcudart.so")) return folder;
    }
  }
  return {};
}

/// The folder of the toolkit's own headers, with a slash at its end.
std::string toolkit_headers() {
  std::error_code missing;
  const fs::path header =
      fs::canonical(fs::path(runtime_folder()).parent_path() / "include/cuda_runtime.h", missing);
  return (missing ? "/usr/include" : header.parent_path().string()) + '/';
}

/// `added` after what the variable holds now.
std::string extended_variable(const char* name, const std::string& added) {
  const char* const now = std::getenv(name);
  if (now == nullptr || *now == '\0') return added;
  return std::string_view(now).find(added) != std::string_view::npos ? now : now + (' ' + added);
}

/// `rule` is a rule for Make, with the files that a source has included.
bool compares_architecture(const fs::path& rule) {
  static const std::regex comparison(R"(__CUDA_ARCH__\W*[<>=!]=?\s*\d)");
  const std::string toolkit = toolkit_headers();
  std::ifstream words(rule);
  std::string file;
  for (std::string word; words >> word;) {
    // A backslash at the end stands before a space in the name, or else before a new line.
    const bool goes_on = word.size() > 1 && word.ends_with('\\');
    file += goes_on ? word.substr(0, word.size() - 1) + ' ' : word;
    if (goes_on) continue;
    std::error_code missing;
    const std::string path = fs::canonical(std::exchange(file, {}), missing);
    if (path.starts_with(toolkit)) continue;
    std::ifstream source(path);
    for (std::string line; std::getline(source, line);) {
      if (line.find("__CUDA_ARCH__") != std::string::npos && std::regex_search(line, comparison))
        return true;
    }
  }
  return false;
}

}  // namespace

bool has_stand_in() { return fs::exists(support_folder() / "preload/libcuda.so.1"); }

void use_virtual_device(ProgramCall& call, const fs::path& folder) {
  // LD_PRELOAD cannot name a path with a space or a colon, such as the installation may have.
  const fs::path libraries = folder / "preload";
  if (libraries.string().find_first_of(" :") != std::string::npos)
    throw InputError("TMPDIR must not have a space or a colon in its name: " +
                     folder.parent_path().string());
  fs::create_directory_symlink(support_folder() / "preload", libraries);
  call.preload = extended_variable(
      "LD_PRELOAD",
      fmt::format("{0}/libcudart.so.13 {0}/libcudart.so.12 {0}/libcuda.so.1", libraries.string()));
  call.request.report_folder = folder / "reports";
  call.request.assembler = find_on_path("ptxas");
  call.request.cache_folder = folder;
}

std::string build_environment(const std::string& architecture) {
  const unsigned card =
      Target{32, architecture_named(architecture.empty() ? "80" : architecture, Language::kCuda)}
          .capability();
  // CMake links with the host's compiler, and Makefiles with either. Both know these options.
  std::string link = "-Xlinker --no-as-needed -lcudart";
  if (const std::string folder = runtime_folder(); !folder.empty())
    link = fmt::format("-L{0} -Xlinker -rpath={0} {1}", folder, link);
  std::string text;
  for (const auto& [name, added] :
       {std::pair<const char*, std::string>("NVCC_PREPEND_FLAGS", "-Xcompiler=-g1"),
        {"NVCC_APPEND_FLAGS",
         fmt::format("-cudart shared -lineinfo -gencode arch=compute_{0},code=compute_{0}", card)},
        {"LDFLAGS", link}})
    text +=
        report::CommandLine("export", name + ('=' + extended_variable(name, added))).text() + '\n';
  return text;
}

NvccBuilder::NvccBuilder(ProgramSources sources, int processes)
    : sources_(std::move(sources)), processes_(processes) {}

fs::path NvccBuilder::build(const Target& target) {
  if (!sources_.standard.empty()) return build_as(target, sources_.standard);
  try {
    return build_as(target, "c++20");
  } catch (const InputError& first) {
    try {
      return build_as(target, "c++17");
    } catch (const InputError&) {
      throw InputError(first.what());
    }
  }
}

/// As a response file for the host's compiler.
std::string NvccBuilder::host_flags_for(const std::string& file) const {
  Words flags{"-g1", "-D__DRIFTLOCK__"};
  for (const std::string& folder : sources_.include_folders)
    flags.push_back("-I" + as_path(folder));
  flags.push_back("-I" + (folder_.path() / "include").string());
  for (const std::string& definition : sources_.definitions) flags.push_back("-D" + definition);
  if (const auto own = sources_.flags_of_file.find(file); own != sources_.flags_of_file.end())
    std::ranges::copy(own->second, std::back_inserter(flags));
  std::ranges::copy(sources_.compiler_flags, std::back_inserter(flags));
  std::ostringstream text;
  for (const std::string& flag : flags) text << std::quoted(flag) << '\n';
  return text.str();
}

/// nvcc hands its arguments to a shell. So it gets no name and no macro of the user's, but only
/// files of ours that include the sources, and response files.
fs::path NvccBuilder::build_as(const Target& target, const std::string& standard) {
  const fs::path folder = folder_.path() / target.architecture;
  fs::path program = place_for_program(folder, sources_.files.front());
  fs::create_directories(folder_.path() / "include/driftlock");
  fs::copy_file(support_folder() / "include/driftlock/pool.h",
                folder_.path() / "include/driftlock/pool.h", fs::copy_options::skip_existing);
  const bool is_separate =
      std::ranges::count_if(sources_.files,
                            [](const std::string& file) { return file.ends_with(".cu"); }) > 1 ||
      std::ranges::count(sources_.nvcc_flags, "-rdc=true") > 0;
  // Only the device's linker needs machine code.
  const std::string card =
      (is_separate ? "-arch=sm_" : "-arch=compute_") + std::to_string(target.capability());

  std::vector<ChildJob> jobs;
  Words objects;
  for (const std::string& file : sources_.files) {
    const std::string path = fs::canonical(file);
    if (path.find_first_of("\"\\\n") != std::string::npos)
      throw InputError("nvcc cannot take the name " + file);
    const bool is_c = file.ends_with(".c");
    const std::string stem = folder / std::to_string(objects.size());
    const std::string source = stem + (is_c ? ".c" : file.ends_with(".cu") ? ".cu" : ".cpp");
    write_source(source, "#include \"" + path + "\"\n");
    write_source(stem + ".flags", host_flags_for(file));
    Words command{"nvcc",
                  "-c",
                  source,
                  "-o",
                  objects.emplace_back(stem + ".o"),
                  "-w",
                  "-lineinfo",
                  card,
                  "--extended-lambda",
                  "--expt-relaxed-constexpr",
                  "-Xcompiler",
                  "@" + stem + ".flags",
                  "-MMD",
                  "-MF",
                  stem + ".d"};
    if (!is_c) command.push_back("-std=" + standard);
    if (is_separate) command.emplace_back("-rdc=true");
    std::ranges::copy(sources_.nvcc_flags, std::back_inserter(command));
    jobs.push_back(tool_job(command, folder));
  }
  const auto run = [&](const std::vector<ChildJob>& tools) {
    for (const ChildResult& result : run_children(tools, processes_)) {
      if (!result.failure.empty())
        refuse_build(result.errors.empty() ? "nvcc " + result.failure : result.errors);
    }
  };
  run(jobs);
  depends_on_card_ = std::ranges::any_of(objects, [](const std::string& object) {
    return compares_architecture(fs::path(object).replace_extension(".d"));
  });

  if (is_separate) {
    Words link{"nvcc", "-dlink", card, "-o", folder / "device.o"};
    std::ranges::copy(objects, std::back_inserter(link));
    run({tool_job(link, folder)});
    objects.push_back(folder / "device.o");
  }
  Words link{sources_.compiler.empty() ? "g++" : sources_.compiler, "-pthread", "-o", program};
  for (const Words& more : {objects, sources_.compiler_flags, link_flags_for(sources_.libraries)})
    std::ranges::copy(more, std::back_inserter(link));
  if (const std::string runtime = runtime_folder(); !runtime.empty())
    link.insert(link.end(), {"-L" + runtime, "-Xlinker", "-rpath=" + runtime});
  link.insert(link.end(), {"-lcudadevrt", "-lcudart", support_folder() / "preload/libcuda.so.1"});
  run({tool_job(link, folder)});
  return program;
}

}  // namespace driftlock::checker
