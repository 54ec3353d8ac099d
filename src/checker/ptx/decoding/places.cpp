#include "src/checker/ptx/decoding/places.hpp"

#include "src/base/text.hpp"
#include "src/checker/races/sites.hpp"

#include <algorithm>

namespace driftlock::ptx {
namespace {

constexpr std::size_t kDeepestStack = 256;

/// Whether a library's file holds parallel algorithms, which choose their own accesses and
/// collectives.
bool holds_algorithms(std::string_view path) {
  constexpr std::array<std::string_view, 3> kMarks{"/cub/", "/thrust/system/cuda/",
                                                   "/cooperative_groups"};
  return std::ranges::any_of(kMarks,
                             [&](std::string_view mark) { return path.find(mark) != path.npos; });
}

}  // namespace

U32 Places::number_of(const Function& function, U32 location, U32 caller) {
  const Key key{&function, location, caller};
  if (!keys_.empty() && keys_.back() == key) return keys_.size() - 1;
  const auto [entry, is_new] = numbers_.try_emplace(key, keys_.size());
  if (is_new) keys_.push_back(key);
  return entry->second;
}

const Places::File& Places::file(std::string_view written) {
  const auto [entry, is_new] = files_.try_emplace(written);
  if (is_new) {
    const bool is_library = emulator::is_library_file(written);
    entry->second = {emulator::real_path(std::string(written)), is_library,
                     is_library && holds_algorithms(written)};
  }
  return entry->second;
}

const std::string& Places::name_of(std::string_view symbol) {
  const auto [entry, is_new] = names_.try_emplace(symbol);
  if (is_new) entry->second = plain_name(std::string(symbol));
  return entry->second;
}

Place Places::place_of(U32 number) {
  Place place{.is_named = true};
  const Function& innermost = *keys_[number].function;
  std::vector<SourceLine> librarys;
  std::size_t depth = 0;
  for (; number != kNoCaller; number = keys_[number].caller) {
    const Syntax& unit = *keys_[number].function->unit;
    // Without -lineinfo, only its name tells a library's kernel.
    if (unit.files.empty()) {
      const std::string_view name = keys_[number].function->name;
      place.is_librarys |= name.starts_with("_ZN3cub") || name.starts_with("_ZN6thrust");
    }
    for (U32 at = keys_[number].location; at != 0 && depth < kDeepestStack;
         at = unit.locations[at].inlined_at, ++depth) {
      const Location& location = unit.locations[at];
      const File& source = file(unit.files.at(location.file));
      place.is_librarys |= source.is_algorithm && place.lines.empty();
      if (location.line == 0 || (source.is_library && !librarys.empty())) continue;
      (source.is_library ? librarys : place.lines)
          .push_back(
              {source.path, static_cast<int>(location.line),
               name_of(location.function.empty() ? keys_[number].function->name
                                                 : unit.debug_strings.at(location.function))});
    }
  }
  place.has_users_line = !place.lines.empty();
  if (!place.has_users_line) place.lines = std::move(librarys);
  // Without -lineinfo, the function's name must tell one finding from another.
  if (innermost.unit->files.empty()) {
    const std::string& name = name_of(innermost.name);
    place.lines = {{"the PTX of " + name, 1, name}};
  }
  return place;
}

void Places::describe(Code& code) {
  std::vector<bool> is_named(keys_.size());
  for (const Op& op : code.ops) {
    if (op.access.element_bytes != 0 || op.exit != Exit::kNone || op.may_read_unwritten_register)
      is_named[op.place] = true;
  }
  code.places.resize(keys_.size());
  for (U32 number = 0; number < keys_.size(); ++number) {
    if (is_named[number]) code.places[number] = place_of(number);
  }
}

}  // namespace driftlock::ptx
