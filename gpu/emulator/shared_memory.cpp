#include <driftlock/gpu/emulator/shared_memory.hpp>

#include <link.h>

#include <cstdint>

namespace {

struct TlsIndex {
  std::size_t module;
  std::size_t offset;
};

}  // namespace

// The ELF ABI's entry to thread-local storage. It also allocates a module's storage on first use.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" __attribute__((visibility("default"))) void* __tls_get_addr(void* index);

namespace driftlock::emulator {
namespace {

struct Search {
  std::uintptr_t code;
  std::size_t module = 0;
  std::size_t bytes = 0;
};

int examine_module(dl_phdr_info* info, std::size_t /*size*/, void* data) {
  auto& search = *static_cast<Search*>(data);
  bool contains_code = false;
  std::size_t bytes = 0;
  for (const auto& segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
    if (segment.p_type == PT_TLS) bytes = segment.p_memsz;
    if (segment.p_type != PT_LOAD) continue;
    contains_code |= search.code - (info->dlpi_addr + segment.p_vaddr) < segment.p_memsz;
  }
  if (!contains_code) return 0;
  search.module = info->dlpi_tls_modid;
  search.bytes = bytes;
  return 1;
}

}  // namespace

std::span<std::byte> shared_memory_of(const void* code) {
  Search search{reinterpret_cast<std::uintptr_t>(code)};
  dl_iterate_phdr(examine_module, &search);
  if (search.bytes == 0) return {};
  TlsIndex index{search.module, 0};
  return {static_cast<std::byte*>(__tls_get_addr(&index)), search.bytes};
}

}  // namespace driftlock::emulator
