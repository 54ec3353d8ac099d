#include <driftlock/io/page_file.hpp>

#include <driftlock/core/text.hpp>
#include <driftlock/io/byte_source.hpp>

#include <cstring>
#include <ostream>

namespace driftlock::io {

bool is_named_raw(const std::filesystem::path& path) {
  std::filesystem::path name = to_lower(path.filename().string());
  if (name.extension() == ".zst" || name.extension() == ".gz") name.replace_extension();
  return name.extension() == ".raw" || name.extension() == ".bin";
}

Pages read_pages(const std::filesystem::path& path) {
  return in_context(path.string(), [&] {
    ByteSource source(path, kMaxPageFileBytes);
    HostArray<std::byte> bytes;
    std::error_code ignored;
    if (std::filesystem::is_regular_file(path, ignored))
      bytes.reserve(std::filesystem::file_size(path));
    for (std::string block; source.append_to(block); block.clear()) {
      const std::size_t before = bytes.size();
      bytes.resize(before + block.size());
      std::memcpy(bytes.data() + before, block.data(), block.size());
    }
    return Pages::open(std::move(bytes));
  });
}

PagesWritten write_pages(const Product<Digits>& digits, std::ostream& out,
                         const Progress& progress) {
  PagesWritten written;
  HostArray<std::byte> bytes;
  const auto write = [&](const Digits& some, std::uint32_t sector) {
    bytes.clear();
    encode_pages(some, sector, bytes, written);
    out.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  };
  for_each_sector(digits, progress, [&](std::uint32_t sector, const Digits& some) {
    try {
      if (some.size() > 0) write(some, sector);
    } catch (const BadDigit& error) {
      throw error.after(written.digits);
    }
  });
  if (written.pages == 0) write({}, 0);
  return written;
}

}  // namespace driftlock::io
