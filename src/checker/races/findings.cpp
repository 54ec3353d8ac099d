#include "src/checker/races/findings.hpp"

#include <fmt/core.h>

#include <filesystem>

/// Whoever supervises the process may set this. It hears of each new hazard at once, so that a
/// later crash or hang does not lose it.
extern "C" {
[[gnu::visibility("default")]] void (*driftlock_hazard_listener)(const driftlock::Hazard&) =
    nullptr;
}

namespace driftlock::emulator {
namespace {

/// In place of an index: another report of the same line says more, and does the counting.
constexpr std::size_t kSuperseded = ~std::size_t{0};

std::string position_in(Extent size, std::uint64_t rank) {
  if (size.y == 1 && size.z == 1) return std::to_string(rank);
  return fmt::format("({}, {}, {})", rank % size.x, rank / size.x % size.y, rank / size.x / size.y);
}

/// A buffer is known by the line that asked for it, and not by the lines that passed the call on.
bool is_in_portable_layer(const SourceLine& line) {
  return line.file.find("/gpu/runtime/") != std::string::npos ||
         line.file.find("/gpu/primitives/") != std::string::npos;
}

/// Leaves out the frames inside a library that a project has brought along, if its own follow.
std::vector<SourceLine> from_own_frame(const std::vector<SourceLine>& stack) {
  const auto own = std::ranges::find_if_not(stack, [](const SourceLine& line) {
    constexpr std::array<std::string_view, 10> kMarks{
        "/Eigen/src/", "/_deps/", "/third_party/",       "/thirdparty/",    "/3rdparty/",
        "/external/",  "/.conan", "/usr/local/include/", "/site-packages/", "/vcpkg_installed/"};
    return std::ranges::any_of(
        kMarks, [&](std::string_view mark) { return line.file.find(mark) != std::string::npos; });
  });
  return {own != stack.end() ? own : stack.begin(), stack.end()};
}

void describe_place(Place place, Sites& sites, Hazard& hazard) {
  constexpr std::array kSpaces{"global memory",      "shared memory",  "a device variable",
                               "pinned host memory", "managed memory", "pageable host memory"};
  const Buffer& buffer = *place.buffer;
  hazard.buffer = buffer.name;
  hazard.offset = place.offset;
  hazard.memory =
      fmt::format("{} bytes of {}", buffer.memory.size(), kSpaces[static_cast<int>(buffer.space)]);
  const std::vector<SourceLine>& lines = sites.lines(buffer.allocated);
  if (const auto own = std::ranges::find_if_not(lines, is_in_portable_layer); own != lines.end()) {
    hazard.memory += fmt::format(", allocated at {}:{}",
                                 std::filesystem::path(own->file).filename().string(), own->line);
  }
  if (buffer.parts.empty()) return;
  const auto& [start, part] = *buffer.part_near(place.offset);
  hazard.buffer = part.name;
  hazard.offset = place.offset - static_cast<std::int64_t>(start);
  hazard.memory =
      fmt::format("{} bytes within {}, which is {}", part.bytes, buffer.name, hazard.memory);
}

/// A read that comes too early for want of a barrier is a race, whatever it finds.
bool is_explained_by(const Hazard& read, const Hazard& other) {
  if ((read.kind != HazardKind::kUninitialisedRead && read.kind != HazardKind::kStaleRead) ||
      other.kind != HazardKind::kRace)
    return false;
  const std::vector<SourceLine> own = lines_of({.sides = {read.sides.at(0)}});
  const std::vector<SourceLine> racing = lines_of(other);
  return read.buffer == other.buffer && !own.empty() &&
         std::find(racing.begin(), racing.end(), own[0]) != racing.end();
}

}  // namespace

Party party_of(const Stamp& access) {
  constexpr std::array kActions{
      "read", "volatile read",  "write",        "volatile write", "write",
      "free", "volatile write", "atomic store", "atomic",         "block-scope atomic"};
  return {kActions[access.kind_code], access};
}

void Findings::note_operation(Time start, const char* what, std::uint64_t number, Extent grid,
                              Extent block) {
  operations_.push_back({start, what, number, grid, block});
}

std::string Findings::agent_of(const Stamp& stamp) const {
  if (stamp.stream == kHost) return "the host";
  const Operation& operation =
      std::partition_point(operations_.begin(), operations_.end(),
                           [&](const Operation& each) { return each.start <= stamp.time; })[-1];
  const std::uint64_t stream = stamp.stream - 1;
  if (volume(operation.block) == 0) return fmt::format("{} in stream {}", operation.what, stream);
  return fmt::format("thread {} of block {}, in launch {} of stream {}",
                     position_in(operation.block, stamp.thread % kMaxThreadsPerBlock),
                     position_in(operation.grid, block_of(stamp.thread)), operation.number, stream);
}

Hazard Findings::describe(HazardKind kind, const Parties& parties, std::string message,
                          Place place) {
  Hazard hazard{.kind = kind, .message = std::move(message)};
  for (const Party& party : parties) {
    if (party.action == nullptr) continue;
    hazard.sides.push_back(
        {party.action, agent_of(party.stamp), from_own_frame(sites_.lines(party.stamp.site))});
  }
  if (place.buffer != nullptr) describe_place(place, sites_, hazard);
  return hazard;
}

bool Ledger::count_again(Key key, std::uint64_t times) {
  const auto found = index_.find(key);
  if (found == index_.end()) return false;
  if (found->second != kSuperseded) hazards_[found->second].count += times;
  return true;
}

void Ledger::supersede(std::size_t index, Hazard hazard) {
  hazards_[index] = std::move(hazard);
  for (auto& [other, position] : index_) position = position == index ? kSuperseded : position;
}

void Ledger::add(Key key, Hazard hazard) {
  const auto same = std::find_if(hazards_.begin(), hazards_.end(), [&](const Hazard& known) {
    return is_same_finding(known, hazard);
  });
  std::size_t index = same - hazards_.begin();
  if (same == hazards_.end()) {
    hazards_.push_back(std::move(hazard));
  } else if (same->severity != hazard.severity) {
    if (hazard.severity > same->severity) {
      index = kSuperseded;
    } else {
      supersede(index, std::move(hazard));
    }
  } else if (same->buffer.empty() == hazard.buffer.empty()) {
    add_occurrences(*same, std::move(hazard));
  } else if (hazard.buffer.empty()) {
    index = kSuperseded;
  } else {
    supersede(index, std::move(hazard));
  }
  index_[key] = index;
}

void Findings::add(Key key, Hazard hazard) {
  if (driftlock_hazard_listener != nullptr) driftlock_hazard_listener(hazard);
  ledger->add(key, std::move(hazard));
  if (on_new) on_new();
}

void Findings::report_race(const Parties& parties, int reach, const char* message, Place place) {
  const Key key = key_of(HazardKind::kRace, parties, reach);
  if (ledger->count_again(key, 1)) return;
  const OutsideKernel outside;
  Hazard race = describe(HazardKind::kRace, parties, message, place);
  race.reach = reach;
  add(key, std::move(race));
}

void Findings::report_fatal(HazardKind kind, const Parties& parties, const std::string& message,
                            Place place) {
  const OutsideKernel outside;
  report(
      kind, parties, [&] { return message; }, place);
  fatal_kind_ = kind;
  fatal_ = fmt::format("{}: {}", name_of(kind), message);
  if (const std::vector<SourceLine>& lines = sites_.lines(parties[0].stamp.site); !lines.empty())
    fatal_ += fmt::format(", at {}:{}", lines[0].file, lines[0].line);
}

void Findings::report_unless_polling(Site reader, const Parties& parties, int reach,
                                     const char* message, Place place) {
  if (is_polling(reader)) return;
  const auto [doubt, is_new] = doubts_.try_emplace(key_of(HazardKind::kRace, parties, reach));
  if (!is_new) {
    ++doubt->second.hazard.count;
    return;
  }
  const OutsideKernel outside;
  doubt->second = {reader, describe(HazardKind::kRace, parties, message, place)};
  doubt->second.hazard.reach = reach;
}

void Findings::note_polling(Site reader) {
  std::vector<bool>& polls = ledger->polls_;
  if (polls.size() <= reader) polls.resize(reader + 1);
  polls[reader] = true;
}

void Findings::settle() {
  for (auto& [key, doubt] : std::exchange(doubts_, {})) {
    if (is_polling(doubt.reader)) continue;
    if (!ledger->count_again(key, doubt.hazard.count)) add(key, std::move(doubt.hazard));
  }
}

std::vector<Hazard> Ledger::hazards() const {
  std::vector<Hazard> hazards;
  std::copy_if(
      hazards_.begin(), hazards_.end(), std::back_inserter(hazards), [&](const Hazard& one) {
        return std::none_of(hazards_.begin(), hazards_.end(),
                            [&](const Hazard& other) { return is_explained_by(one, other); });
      });
  return hazards;
}

}  // namespace driftlock::emulator
