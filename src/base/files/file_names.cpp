#include "src/base/files/file_names.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace driftlock::io {
namespace {

struct Naming {
  const char* name;
  std::string_view endings;  ///< The usual one first.
};

/// By Format.
constexpr std::array<Naming, 10> kNamings{{{"HDF5", ".h5 .hdf5 .hdf .he5"},
                                           {"raw pages", ".raw .bin"},
                                           {"CSV", ".csv"},
                                           {"plain text", ".txt .dump"},
                                           {"INI", ".ini .cfg .conf .config"},
                                           {"JSON", ".json"},
                                           {"JUnit XML", ".xml .junit"},
                                           {"SARIF", ".sarif .json"},
                                           {"Markdown", ".md .markdown"},
                                           {"HTML", ".html .htm"}}};

std::string ending_of(const std::filesystem::path& path) {
  return to_lower(path.extension().string());
}

bool is_among(std::string_view ending, std::string_view list) {
  return std::ranges::count(split(list, ' '), ending) > 0;
}

/// What follows the last dot may also be a number, or the random letters of a temporary file.
bool promises_nothing(const std::string& ending) {
  constexpr std::size_t kLongestEnding = 9;
  return ending.size() < 2 || ending.size() > kLongestEnding ||
         ending.find_first_not_of(".0123456789") == std::string::npos ||
         is_among(ending, ".tmp .temp .part .new .out .dat");
}

}  // namespace

bool is_named_as(Format format, const std::filesystem::path& path) {
  return is_among(ending_of(path), kNamings.at(static_cast<std::size_t>(format)).endings);
}

void require_name_for(Format format, const std::filesystem::path& path) {
  const std::string ending = ending_of(path);
  const bool is_text = format != Format::kHdf5 && format != Format::kPages;
  if (is_named_as(format, path) || promises_nothing(ending) ||
      (is_text && is_among(ending, ".txt .log")))
    return;
  const Naming& naming = kNamings.at(static_cast<std::size_t>(format));
  throw InputError(fmt::format("{}: this output is {}, so its name should end in {}, not in {}",
                               path.string(), naming.name, split(naming.endings, ' ').front(),
                               quoted_excerpt(ending)));
}

}  // namespace driftlock::io
