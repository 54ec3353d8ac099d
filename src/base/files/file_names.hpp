#pragma once

// A file's format follows its name.

#include <filesystem>

namespace driftlock::io {

enum class Format { kHdf5, kPages, kCsv, kText, kIni, kJson, kJunit, kSarif, kMarkdown, kHtml };

/// Whether the name has one of the format's own endings, in any letter case.
bool is_named_as(Format format, const std::filesystem::path& path);

/// Throws InputError if the name promises another format. A name such as `out` or `frame.tmp`
/// promises none.
void require_name_for(Format format, const std::filesystem::path& path);

}  // namespace driftlock::io
