#pragma once

// Files of raw pages, end to end. docs/raw-pages.md has the format.

#include <driftlock/core/pages.hpp>
#include <driftlock/core/slices.hpp>

#include <filesystem>
#include <iosfwd>

namespace driftlock::io {

inline constexpr std::uint64_t kMaxPageFileBytes = std::uint64_t{32} << 30;

/// Whether the name ends in .raw or .bin, perhaps before .zst or .gz.
bool is_named_raw(const std::filesystem::path& path);

/// Throws InputError, naming the file and the page.
Pages read_pages(const std::filesystem::path& path);

struct PagesWritten {
  std::size_t pages = 0, digits = 0;
  /// Charges that were no multiple of a quarter count, and those above 1,023.75.
  std::size_t rounded = 0, saturated = 0;
};

/// Appends one sector's pages, in version 2. Throws InputError for a bad digit.
void encode_pages(const Digits& digits, std::uint32_t sector, HostArray<std::byte>& bytes,
                  PagesWritten& written);

/// Writes each sector that has digits; if none has, the first.
PagesWritten write_pages(const Product<Digits>& digits, std::ostream& out,
                         const Progress& progress = {});

}  // namespace driftlock::io
