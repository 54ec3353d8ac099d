#include "src/checker/ptx/syntax/fat_binary.hpp"

#include <driftlock/base/errors.hpp>

#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace driftlock::ptx {
namespace {

/// As the toolkit's fatbinary.h has declared it.
struct FatHeader {
  std::uint32_t magic;
  std::uint16_t version, header_bytes;
  std::uint64_t bytes;
};

/// NVIDIA does not document what follows. These are the fields as nvcc 12 and 13 write them, and
/// the rest of an entry's header holds the options for ptxas.
struct EntryHeader {
  std::uint16_t kind, version;
  std::uint32_t header_bytes;
  std::uint64_t padded_bytes;
  std::uint32_t compressed_bytes, options_offset, ptx_version, target;
  std::uint64_t name, flags, unknown, full_bytes;
};
constexpr std::uint16_t kPtxKind = 1;
constexpr std::uint64_t kLz4Flag = 0x2000, kZstdFlag = 0x8000;

unsigned most_registers_in(std::string_view options) {
  constexpr std::string_view kOption = "maxrregcount";
  unsigned number = 0;
  if (const std::size_t at = options.find(kOption); at != options.npos) {
    options.remove_prefix(std::min(at + kOption.size() + 1, options.size()));
    std::from_chars(options.data(), options.data() + options.size(), number);
  }
  return number;
}

}  // namespace

std::string DeviceCode::text() const {
  std::string whole(stored);
  if ((flags & (kLz4Flag | kZstdFlag)) != 0) {
    if (full_bytes > INT32_MAX) throw InputError("its compressed PTX has a wrong size");
    whole.resize(full_bytes);
    const std::size_t bytes =
        (flags & kZstdFlag) != 0
            ? ZSTD_decompress(whole.data(), whole.size(), stored.data(), stored.size())
            : LZ4_decompress_safe(stored.data(), whole.data(), static_cast<int>(stored.size()),
                                  static_cast<int>(whole.size()));
    if (bytes != whole.size()) throw InputError("its compressed PTX is damaged");
  }
  whole.resize(std::min(whole.find('\0'), whole.size()));
  return whole;
}

std::vector<DeviceCode> contents_of(const void* header) {
  FatHeader fat{};
  std::memcpy(&fat.magic, header, sizeof fat.magic);
  if (fat.magic != 0xBA55ED50) return {};
  std::memcpy(&fat, header, sizeof fat);
  std::vector<DeviceCode> contents;
  for (std::string_view rest(static_cast<const char*>(header) + fat.header_bytes, fat.bytes);
       rest.size() >= sizeof(EntryHeader);) {
    EntryHeader entry{};
    std::memcpy(&entry, rest.data(), sizeof entry);
    if (entry.header_bytes < sizeof entry || entry.header_bytes > rest.size() ||
        entry.padded_bytes > rest.size() - entry.header_bytes)
      break;
    const std::string_view stored = rest.substr(entry.header_bytes, entry.padded_bytes);
    contents.push_back(
        {entry.kind == kPtxKind, entry.target,
         most_registers_in(rest.substr(0, entry.header_bytes)),
         entry.compressed_bytes != 0 ? stored.substr(0, entry.compressed_bytes) : stored,
         entry.flags, entry.full_bytes});
    rest.remove_prefix(entry.header_bytes + entry.padded_bytes);
  }
  std::ranges::stable_sort(contents, {}, &DeviceCode::target);
  return contents;
}

}  // namespace driftlock::ptx
