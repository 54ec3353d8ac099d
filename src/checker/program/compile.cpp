#include "src/checker/program/compile.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/text.hpp"
#include "src/checker/program/aligned_copies.hpp"
#include "src/checker/program/layouts.hpp"
#include "src/checker/program/tools.hpp"
#include "src/checker/program/translate.hpp"
#include "src/checker/program/unsupported.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <sstream>
#include <utility>

namespace driftlock::checker {
namespace {

namespace fs = std::filesystem;

bool is_c(const std::string& file) { return file.ends_with(".c"); }
bool is_named_hip(const std::string& file) {
  return file.ends_with(".hip") || file.ends_with(".hip.cpp");
}

struct Compiler {
  std::string name;
  bool is_clang;
};

/// The one that is `given`, or else the first of g++ and clang++ that can be started.
Compiler find_compiler(const std::string& given, const fs::path& folder) {
  for (const std::string& name : given.empty() ? Words{"g++", "clang++"} : Words{given}) {
    const ChildResult version = run_children({tool_job({name, "--version"}, folder)}, 1)[0];
    if (!version.could_not_start())
      return {name, version.output.find("clang") != std::string::npos};
  }
  throw InputError(given.empty()
                       ? "there is no g++ or clang++ on the path; name one with --compiler"
                       : "--compiler: there is no program " + quoted_excerpt(given));
}

[[noreturn]] void refuse_feature(const std::string& feature) {
  throw InputError("unsupported feature: " + feature);
}

[[noreturn]] void refuse_program(const std::string& errors) {
  if (const auto feature = unsupported_in_errors(errors)) refuse_feature(*feature);
  refuse_build(errors);
}

/// Whether one of the user's files that went into preprocessed `text` has `word`, in any letter
/// case.
bool sources_mention(const std::string& text, const std::string& word) {
  std::set<std::string> files;
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t first = line.find('"'), last = line.rfind('"');
    const bool is_marker = line.starts_with("# ") && first < last;
    if (is_marker && line.find('3', last) == line.npos)  // A 3 marks a system header.
      files.emplace(line.substr(first + 1, last - first - 1));
  }
  return std::ranges::any_of(files, [&](const std::string& file) {
    if (file.starts_with('<') || file.starts_with(support_folder().string())) return false;
    const std::ifstream source(file);
    std::ostringstream content;
    content << source.rdbuf();
    return !source || to_lower(content.str()).find(word) != std::string::npos;
  });
}

Words dialect_flags(Language language, const Target& target, const std::string& file) {
  const unsigned warp_size = target.warp_size;
  Words flags{"-D__DRIFTLOCK__", "-DDRIFTLOCK_CHECKED"};
  if (language == Language::kHip || file.ends_with(".cu"))
    std::ranges::copy(target.macros(), std::back_inserter(flags));
  if (language == Language::kHip) {
    flags.insert(flags.end(), {"-D__HIPCC__", "-D__HIP__", "-D__HIP_PLATFORM_AMD__",
                               "-D__HIP_DEVICE_COMPILE__=1",
                               fmt::format("-D__AMDGCN_WAVEFRONT_SIZE={}", warp_size),
                               fmt::format("-D__AMDGCN_WAVEFRONT_SIZE__={}", warp_size), "-include",
                               "hip/hip_runtime.h"});
    return flags;
  }
  if (warp_size == 32) flags.emplace_back("-DDRIFTLOCK_32_LANES");
  // As for nvcc, other files are the host's alone.
  if (!file.ends_with(".cu")) return flags;
  flags.insert(flags.end(), {"-D__CUDACC__", "-D__NVCC__", "-D__CUDACC_VER_MAJOR__=12",
                             "-D__CUDACC_VER_MINOR__=0", "-include", "cuda_runtime.h"});
  return flags;
}

}  // namespace

ProgramBuilder::ProgramBuilder(ProgramSources sources, int processes)
    : sources_(std::move(sources)),
      may_fall_back_(sources_.standard.empty()),
      processes_(processes) {
  if (may_fall_back_) sources_.standard = "c++20";
  for (const std::string& file : sources_.files) {
    if (access(file.c_str(), R_OK) != 0) throw InputError(file + ": " + std::strerror(errno));
    if (!fs::is_regular_file(file)) throw InputError(file + ": it is not a file");
    if (std::array<char, 4> start{};
        std::ifstream(file).read(start.data(), 4) && std::string_view(start.data(), 4) == "\177ELF")
      throw InputError(fmt::format(
          "{0} is no source file. To check a built program, type: driftlock check -- {0}", file));
    if (is_named_hip(file) && !sources_.language) sources_.language = Language::kHip;
  }
  const Compiler compiler = find_compiler(sources_.compiler, folder());
  sources_.compiler = compiler.name;
  is_clang_ = compiler.is_clang;
}

std::vector<ProgramBuilder::Preprocessed> ProgramBuilder::preprocess(Language language,
                                                                     const Target& target) const {
  std::vector<ChildJob> jobs;
  for (const std::string& file : sources_.files) {
    Words command{sources_.compiler, "-E", "-w", "-x", "c"};
    if (!is_c(file)) {
      command = dialect_flags(language, target, file);
      command.insert(command.begin(), {sources_.compiler, "-E", "-w", "-x", "c++",
                                       "-std=gnu" + sources_.standard.substr(1),
                                       "-I" + (support_folder() / "include").string()});
    }
    for (const std::string& folder : sources_.include_folders)
      command.push_back("-I" + as_path(folder));
    for (const std::string& definition : sources_.definitions) command.push_back("-D" + definition);
    if (const auto own = sources_.flags_of_file.find(file); own != sources_.flags_of_file.end())
      command.insert(command.end(), own->second.begin(), own->second.end());
    std::ranges::copy(sources_.compiler_flags, std::back_inserter(command));
    if (target.is_host)
      command.insert(command.end(), {"-U__CUDA_ARCH__", "-U__HIP_DEVICE_COMPILE__"});
    command.push_back(as_path(file));
    jobs.push_back(tool_job(command, folder()));
  }
  std::vector<Preprocessed> files;
  for (ChildResult& result : run_children(jobs, processes_)) {
    files.push_back({std::move(result.output), std::move(result.errors), !result.failure.empty()});
  }
  return files;
}

Language ProgramBuilder::language() {
  if (sources_.language) return *sources_.language;
  first_look_ = preprocess(Language::kCuda, {32, "sm_80"});
  const bool is_hip =
      std::any_of(first_look_.begin(), first_look_.end(), [](const Preprocessed& file) {
        return file.text.find("using driftlock_source_is_hip") != std::string::npos;
      });
  if (is_hip) first_look_.clear();
  return sources_.language.emplace(is_hip ? Language::kHip : Language::kCuda);
}

void ProgramBuilder::run_tools(const std::vector<Words>& commands) const {
  std::vector<ChildJob> jobs;
  std::transform(commands.begin(), commands.end(), std::back_inserter(jobs),
                 [&](const Words& command) { return tool_job(command, folder()); });
  for (const ChildResult& result : run_children(jobs, processes_)) {
    if (!result.failure.empty())
      refuse_program(result.errors.empty() ? "the compiler " + result.failure : result.errors);
  }
}

void ProgramBuilder::stop_at_checked_ir(std::vector<Words>& compiles) const {
  const auto after = [](Words& command, const char* option) {
    return std::find(command.begin(), command.end(), option) + 1;
  };
  std::vector<Words> to_ir = compiles;
  for (Words& command : to_ir) {
    *after(command, "-o") += ".ll";
    command.insert(command.end(), {"-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"});
  }
  run_tools(to_ir);
  for (Words& command : compiles) {
    const std::string file = *after(command, "-o") + ".ll";
    std::ifstream plain(file);
    write_source(file + ".checked", with_aligned_copies(plain));
    after(command, "-x")[0] = "ir";
    after(command, "-x")[1] = file + ".checked";
  }
}

std::optional<fs::path> ProgramBuilder::build(const Target& target) {
  if (built_.contains(target.warp_size) && !depends_on_card_) return std::nullopt;
  if (!std::exchange(may_fall_back_, false)) return build_as_set(target);
  try {
    return build_as_set(target);
  } catch (const InputError& first) {
    if (std::string_view(first.what()).starts_with("unsupported")) throw;
    sources_.standard = "c++17";
    first_look_.clear();
    try {
      return build_as_set(target);
    } catch (const InputError&) {
      throw InputError(first.what());
    }
  }
}

std::optional<fs::path> ProgramBuilder::build_as_set(const Target& target) {
  const Language chosen = language();
  const bool was_seen =
      target.warp_size == 32 && target.architecture == "sm_80" && !first_look_.empty();
  const std::vector<Preprocessed> files = was_seen ? first_look_ : preprocess(chosen, target);
  std::string all_text;
  for (const Preprocessed& file : files) all_text += file.text + file.errors;
  const std::size_t hash = std::hash<std::string>()(all_text);
  if (built_.contains(target.warp_size) && built_[target.warp_size].contains(hash))
    return std::nullopt;
  depends_on_card_ = depends_on_card_ || sources_mention(all_text, architecture_macro(chosen));
  if (sources_mention(all_text,
                      chosen == Language::kCuda ? "__cuda_arch__" : "__hip_device_compile__")) {
    const std::vector<Preprocessed> for_host =
        preprocess(chosen, {target.warp_size, target.architecture, true});
    for (std::size_t i = 0; i < files.size(); ++i)
      std::ranges::copy(layout_mismatches(files[i].text, for_host[i].text),
                        std::back_inserter(hazards_));
  }
  const std::string flags = "@" + (support_folder() / "check").string() + "/";
  const fs::path folder =
      folder_.path() / fmt::format("{}-{}", target.warp_size, target.architecture);
  fs::path program = place_for_program(folder, sources_.files.front());

  std::vector<Words> compiles;
  Words link{sources_.compiler, "-pthread", "-pie", "-o", program};
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (const auto feature = unsupported_in_headers(files[i].text)) refuse_feature(*feature);
    if (files[i].failed) refuse_program(files[i].errors);
    const bool c = is_c(sources_.files[i]);
    const std::string source = folder / fmt::format("{}.{}", i, c ? "i" : "ii");
    write_source(source, c ? files[i].text : translate(files[i].text));
    link.push_back(source + ".o");
    compiles.push_back({sources_.compiler, "-c", "-w", "-O0", "-fPIE", "-ffp-contract=off", "-o",
                        link.back(), "-x", c ? "cpp-output" : "c++-cpp-output", source});
    std::ranges::copy(sources_.compiler_flags, std::back_inserter(compiles.back()));
    if (c) continue;
    // Two files that instantiate one template both claim its addresses. libbacktrace then loses the
    // lines of the functions that follow it, unless there are gaps between them.
    if (files.size() > 1) compiles.back().emplace_back("-falign-functions=256");
    compiles.back().insert(
        compiles.back().end(),
        {"-std=gnu" + sources_.standard.substr(1), "-fsanitize=shift-exponent,float-cast-overflow",
         flags + (is_clang_ ? "clang.flags" : "gnu.flags"),
         is_clang_ ? "-Wno-register" : "-fpermissive"});
  }
  if (is_clang_) stop_at_checked_ir(compiles);
  run_tools(compiles);

  std::ranges::copy(sources_.compiler_flags, std::back_inserter(link));
  std::ranges::copy(link_flags_for(sources_.libraries), std::back_inserter(link));
  const fs::path libraries = support_folder().parent_path();
  link.insert(link.end(),
              {flags + "link.flags", "-Wl,--whole-archive", libraries / "libdriftlock-watch.a",
               "-Wl,--no-whole-archive", libraries / "libdriftlock-hooks.a",
               libraries / "libdriftlock-emulator.so", "-Xlinker", "-rpath=" + libraries.string()});
  run_tools({link});
  built_[target.warp_size].insert(hash);
  return program;
}

}  // namespace driftlock::checker
