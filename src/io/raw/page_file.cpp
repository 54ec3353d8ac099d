#include "src/io/raw/page_file.hpp"

#include "src/base/files/byte_source.hpp"
#include "src/base/text.hpp"
#include "src/core/raw/page_sequence.hpp"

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
    std::error_code has_no_size;
    const std::uintmax_t file_bytes = std::filesystem::file_size(path, has_no_size);
    std::uint32_t checked = 0;
    for (std::string block; source.append_to(block); block.clear()) {
      const std::size_t before = bytes.size();
      bytes.resize(before + block.size());
      std::memcpy(bytes.data() + before, block.data(), block.size());
      // What is no page is refused before more is read, or memory is set aside for it.
      while (checked < bytes.size() / kPageBytes) stamp_of(bytes, checked++);
      if (checked > 0 && !has_no_size) bytes.reserve(file_bytes);
    }
    Pages pages = Pages::open(std::move(bytes));
    check_whole(pages);
    return pages;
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
