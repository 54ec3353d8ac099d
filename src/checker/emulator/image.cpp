#include "src/checker/emulator/image.hpp"

#include "src/base/text.hpp"

#include <link.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <memory>

// The ELF ABI's entry to thread-local storage. It also allocates a module's storage on first use.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" __attribute__((visibility("default"))) void* __tls_get_addr(void* index);

namespace driftlock::emulator {
namespace {

template <class T>
std::vector<T> read_array(std::ifstream& file, std::size_t offset, std::size_t count) {
  std::vector<T> values(count);
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(reinterpret_cast<char*>(values.data()),
            static_cast<std::streamsize>(count * sizeof(T)));
  return values;
}

void sort_by_offset(std::vector<Variable>& variables) {
  std::sort(variables.begin(), variables.end(),
            [](const Variable& a, const Variable& b) { return a.offset < b.offset; });
}

}  // namespace

struct ImageSearch {
  const void* address;
  std::unique_ptr<Image> found;

  static int examine(dl_phdr_info* info, std::size_t /*size*/, void* data) {
    auto& search = *static_cast<ImageSearch*>(data);
    auto image = std::make_unique<Image>();
    for (const auto& segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
      if (segment.p_type == PT_TLS) image->tls_bytes_ = segment.p_memsz;
      if (segment.p_type != PT_LOAD && segment.p_type != PT_GNU_RELRO) continue;
      image->segments_.push_back({info->dlpi_addr + segment.p_vaddr, segment.p_memsz,
                                  segment.p_type == PT_GNU_RELRO || (segment.p_flags & PF_W) == 0});
    }
    if (!image->contains(search.address)) return 0;
    image->path_ = *info->dlpi_name != 0 ? info->dlpi_name : Image::kProgramPath;
    image->base_ = info->dlpi_addr;
    image->tls_module_ = info->dlpi_tls_modid;
    search.found = std::move(image);
    return 1;
  }
};

const Image* Image::containing(const void* address) {
  // Kernels may still run while the program exits.
  static auto& known = *new std::vector<std::unique_ptr<Image>>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  for (const auto& image : known) {
    if (image->contains(address)) return image.get();
  }
  ImageSearch search{address, nullptr};
  dl_iterate_phdr(ImageSearch::examine, &search);
  return search.found ? known.emplace_back(std::move(search.found)).get() : nullptr;
}

bool Image::contains(const void* address) const {
  return std::any_of(segments_.begin(), segments_.end(), [&](const Segment& segment) {
    return reinterpret_cast<std::uintptr_t>(address) - segment.begin < segment.bytes;
  });
}

bool Image::is_constant(const void* address) const {
  return std::any_of(segments_.begin(), segments_.end(), [&](const Segment& segment) {
    return segment.constant &&
           reinterpret_cast<std::uintptr_t>(address) - segment.begin < segment.bytes;
  });
}

std::span<std::byte> Image::thread_local_storage() const {
  if (tls_bytes_ == 0) return {};
  std::array<std::size_t, 2> module_and_offset{tls_module_, 0};
  return {static_cast<std::byte*>(__tls_get_addr(module_and_offset.data())), tls_bytes_};
}

void Image::read_symbols() const {
  std::ifstream file(path_, std::ios::binary);
  const Elf64_Ehdr header = read_array<Elf64_Ehdr>(file, 0, 1)[0];
  const auto sections = read_array<Elf64_Shdr>(file, header.e_shoff, header.e_shnum);
  const auto table = std::find_if(sections.begin(), sections.end(), [](const Elf64_Shdr& section) {
    return section.sh_type == SHT_SYMTAB;
  });
  if (table == sections.end()) {
    throw std::runtime_error(path_ +
                             " has no symbol table, which the checks need; do not strip it");
  }
  const Elf64_Shdr& name_section = sections.at(table->sh_link);
  const auto names = read_array<char>(file, name_section.sh_offset, name_section.sh_size);
  for (const Elf64_Sym& symbol :
       read_array<Elf64_Sym>(file, table->sh_offset, table->sh_size / sizeof(Elf64_Sym))) {
    const int type = ELF64_ST_TYPE(symbol.st_info);
    if ((type != STT_OBJECT && type != STT_TLS) || symbol.st_size == 0) continue;
    if (symbol.st_shndx == SHN_UNDEF) continue;
    const std::string name = &names.at(symbol.st_name);
    if (name.starts_with("driftlock_gap_")) continue;
    (type == STT_TLS ? thread_local_variables_ : variables_)
        .push_back({name, symbol.st_value, symbol.st_size,
                    name.starts_with("_ZGV") || name == "__tls_guard"});
  }
  sort_by_offset(variables_);
  sort_by_offset(thread_local_variables_);
}

const std::vector<Variable>& Image::variables() const {
  std::call_once(symbols_read_, [this] { read_symbols(); });
  return variables_;
}

const std::vector<Variable>& Image::thread_local_variables() const {
  std::call_once(symbols_read_, [this] { read_symbols(); });
  return thread_local_variables_;
}

std::size_t nearest_variable(const std::vector<Variable>& variables, std::size_t offset) {
  const auto after = std::partition_point(variables.begin() + 1, variables.end(),
                                          [&](const Variable& v) { return v.offset <= offset; });
  const Variable& before = after[-1];
  const std::size_t end = before.offset + before.bytes;
  const bool after_is_closer =
      after != variables.end() && offset >= end && after->offset - offset < offset - end;
  return after - variables.begin() - (after_is_closer ? 0 : 1);
}

std::string Variable::name() const { return plain_name(symbol); }

}  // namespace driftlock::emulator
