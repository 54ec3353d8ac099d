// Reads the device code out of the CUDA and HIP modules, which needs no GPU and no vendor tool.

#include "src/base/text.hpp"
#include "src/testing/support.hpp"

#include <elf.h>

#include <cstring>
#include <map>
#include <regex>
#include <set>

namespace driftlock::test {
namespace {

std::set<std::string> kernels_in(const std::string& text) {
  const std::string bounds = R"((?:__launch_bounds__\s*\((?:[^()]|\([^()]*\))*\)\s*)?)";
  const std::regex declaration(R"(__global__\s+)" + bounds + R"(void\s+)" + bounds + R"((\w+))");
  std::set<std::string> names;
  for (std::sregex_iterator match(text.begin(), text.end(), declaration), end; match != end;
       ++match)
    names.insert((*match)[1]);
  return names;
}

std::set<std::string> kernels_in_source() {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(source_path("gpu"))) {
    const std::string folder = *entry.path().lexically_relative(source_path("gpu")).begin();
    if (!entry.is_regular_file() || folder == "tests" || folder == "audit") continue;
    names.merge(kernels_in(read_file(entry.path())));
  }
  return names;
}

template <class T>
T record_at(const std::string& bytes, std::size_t offset) {
  T record{};
  std::memcpy(&record, bytes.substr(offset, sizeof record).data(),
              std::min(sizeof record, bytes.size() - offset));
  return record;
}

/// The names of the functions that the ELF image at `start` defines, each ending in a line break.
std::string functions_of(const std::string& bytes, std::size_t start) {
  const auto header = record_at<Elf64_Ehdr>(bytes, start);
  const auto section = [&](std::size_t i) {
    return record_at<Elf64_Shdr>(bytes, start + header.e_shoff + i * header.e_shentsize);
  };
  std::string names;
  for (std::size_t i = 0; i < header.e_shnum; ++i) {
    const Elf64_Shdr table = section(i);
    for (std::size_t at = 0; table.sh_type == SHT_SYMTAB && at < table.sh_size;
         at += sizeof(Elf64_Sym)) {
      const auto symbol = record_at<Elf64_Sym>(bytes, start + table.sh_offset + at);
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_size == 0) continue;
      names.append(&bytes[start + section(table.sh_link).sh_offset + symbol.st_name])
          .push_back('\n');
    }
  }
  return names;
}

/// By target, the functions of the machine code that a module embeds.
std::map<std::string, std::string> device_functions(const std::string& bytes) {
  std::map<std::string, std::string> functions;
  const std::string magic = std::string(ELFMAG) + char{ELFCLASS64};
  for (std::size_t at = bytes.find(magic, 1); at != std::string::npos;
       at = bytes.find(magic, at + 1)) {
    const auto header = record_at<Elf64_Ehdr>(bytes, at);
    if (header.e_machine == EM_CUDA) {
      // The capability moved up a byte in version 8 of CUDA's ELF format.
      const unsigned capability =
          header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xFF;
      functions[std::to_string(capability)] += functions_of(bytes, at);
    } else if (header.e_machine == EM_AMDGPU) {
      const std::size_t name = bytes.find("amdhsa--gfx", at) + std::strlen("amdhsa--");
      const std::size_t end = bytes.find_first_not_of("gfx0123456789abcdef-generic", name);
      functions[bytes.substr(name, end - name)] += functions_of(bytes, at);
    }
  }
  return functions;
}

void expect_every_kernel(const std::string& backend, std::string_view targets) {
  const auto module = build_path("lib/driftlock/backends/" + backend + ".so");
  if (!std::filesystem::exists(module)) GTEST_SKIP() << "the module was not built";
  auto functions = device_functions(read_file(module));
  const std::set<std::string> kernels = kernels_in_source();
  ASSERT_GT(kernels.size(), 30);
  for (const std::string_view target : split(targets, ',')) {
    // The machine code's name leaves out features, as in gfx90a:xnack- and in 90a.
    const std::size_t features = target.find_first_of(backend == "hip" ? ":" : "af");
    const std::string& names = functions[std::string(target.substr(0, features))];
    for (const std::string& kernel : kernels) {
      EXPECT_NE(names.find(std::to_string(kernel.size()) + kernel),
                std::string::npos)  // As mangled.
          << kernel << " is missing for " << target;
    }
  }
}

TEST(Modules, AKernelIsFoundWhateverItsLaunchBounds) {
  EXPECT_THAT(kernels_in("__global__ void a(); __global__ __launch_bounds__(kSize) void b();"
                         "__global__ __launch_bounds__(kSize, 2)\nvoid c();"
                         "__global__ void __launch_bounds__(size(4), 2) d();"),
              ElementsAre("a", "b", "c", "d"));
}

TEST(Modules, CudaHoldsThePtxOfItsLowestAndItsHighestTarget) {
  const auto module = build_path("lib/driftlock/backends/cuda.so");
  if (!std::filesystem::exists(module)) GTEST_SKIP() << "the module was not built";
  const std::string bytes = read_file(module);
  const std::vector<std::string_view> targets = split(DRIFTLOCK_CUDA_TARGETS, ',');
  for (const std::string_view target : {targets.front(), targets.back()})
    EXPECT_NE(bytes.find("\n.target sm_" + std::string(target)), std::string::npos) << target;
}

TEST(Modules, CudaHoldsEveryKernelForEveryTarget) {
  expect_every_kernel("cuda", DRIFTLOCK_CUDA_TARGETS);
}

TEST(Modules, HipHoldsEveryKernelForEveryTarget) {
  expect_every_kernel("hip", DRIFTLOCK_HIP_TARGETS);
}

}  // namespace
}  // namespace driftlock::test
