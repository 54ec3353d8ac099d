#include "src/checker/races/checker.hpp"

#include "src/checker/races/arena.hpp"

#include <fmt/core.h>

#include <atomic>

namespace driftlock::emulator {
namespace {

using enum AccessKind;

/// The checker whose copies to the host's own memory are under way, if any.
std::atomic<Checker*> watcher = nullptr;

/// The device variables of a program, by address, and the range that they span.
std::vector<Buffer*>& shared_variables() {
  static auto& variables = *new std::vector<Buffer*>;
  return variables;
}
std::span<std::byte> range_of_shared_variables;

Buffer* shared_variable_at(const void* address) {
  if (!lies_in(address, range_of_shared_variables)) return nullptr;
  Buffer* const before =
      std::partition_point(shared_variables().begin(), shared_variables().end(),
                           [&](const Buffer* each) { return each->memory.data() <= address; })[-1];
  return lies_in(address, before->memory) ? before : nullptr;
}

/// For two accesses of which at least one writes.
bool can_conflict(const Stamp& a, const Stamp& b) {
  if (!is_strong(a.kind()) || !is_strong(b.kind())) return true;
  if (a.kind() == kFlag && b.kind() == kFlag) return true;
  return (a.kind() == kBlockAtomic || b.kind() == kBlockAtomic) &&
         (a.stream != b.stream || block_of(a.thread) != block_of(b.thread));
}

/// Whether a race is none if the reading line turns out to poll, or to begin a compare-and-swap
/// loop.
bool may_be_polled(AccessKind write, AccessKind read) {
  if (read == kRead) return write == kAtomic || write == kBlockAtomic;
  return (write == kVolatileWrite || write == kFlag) && is_strong(read) && read != kFlag;
}

bool is_written(const ShadowCell& cell, const StampPair* atomics) {
  return (cell.write.time != 0 && cell.write.kind() != kUndefinedWrite) ||
         (atomics != nullptr && ((*atomics)[0].time | (*atomics)[1].time) != 0);
}

/// Returns whether the lane's read of a number is faultless, and could go into its chunk's log.
bool log_read(Shadow& shadow, Viewpoint view, std::size_t number, unsigned shift, unsigned lane,
              Site site) {
  const ShadowCell* const cell = shadow.unsplit_cell(number, shift);
  if (cell == nullptr || cell->write.kind() != kWrite || !view.follows_operation_of(cell->write) ||
      !view.follows_operation_of(cell->reads[0]))
    return false;
  view.move_to_lane(0);
  return shadow.log_read(number, shift, view.stamp(kRead, site), lane);
}

std::string size_of(const Access& access) {
  return fmt::format("{} of {} byte{}", is_write(access.kind) ? "write" : "read", access.bytes,
                     access.bytes == 1 ? "" : "s");
}

}  // namespace

Checker::~Checker() {
  Checker* self = this;
  watcher.compare_exchange_strong(self, nullptr);
  Arena::instance().forget(*this);
}

__attribute__((flatten)) std::uint32_t Checker::accept_plain_lanes(
    Buffer& buffer, std::uint32_t lanes, std::span<std::byte* const> pointers, std::size_t offset,
    std::size_t bytes, AccessKind kind, Site site) {
  if (!is_plain(buffer) || !std::has_single_bit(bytes)) return lanes;
  Viewpoint view = ordering.viewpoint();
  const std::byte* const start = buffer.memory.data() - offset;
  const int shift = std::countr_zero(bytes);
  Shadow::Row row;
  const auto accept_each = [&](auto accept) {
    for (; lanes != 0; lanes &= lanes - 1) {
      const int lane = std::countr_zero(lanes);
      // Rotated, an offset that is not aligned is too large.
      const std::size_t number = std::rotr(static_cast<std::size_t>(pointers[lane] - start), shift);
      if (number - row.first >= row.cells.size()) {
        row = buffer.shadow.plain_row(number, shift);
        if (number - row.first >= row.cells.size()) {
          if (kind == kRead && log_read(buffer.shadow, view, number, shift, lane, site)) continue;
          break;
        }
      }
      view.move_to_lane(lane);
      if (!accept(&row.cells[number - row.first])) break;
    }
    return lanes;
  };
  if (kind == kWrite)
    return accept_each([&](ShadowCell* cell) { return accept_write(view, cell, site); });
  // Once two lanes have read a number without fault, the same read by a third adds nothing: what
  // orders two lanes after a write orders their whole warp, and only two reads are kept.
  const ShadowCell *last = nullptr, *last_but_one = nullptr;
  return accept_each([&](ShadowCell* cell) {
    const bool is_third = cell == last && cell == last_but_one;
    last_but_one = std::exchange(last, cell);
    return is_third || accept_read(view, cell, [&] { return site; });
  });
}

void Checker::report_bounds(const Buffer& buffer, const Access& access) {
  const Party party = party_of(ordering.stamp(access.kind, access.site));
  const Place place{&buffer, buffer.offset_of(access.address)};
  if (buffer.freed.time != 0) {
    findings.report(
        HazardKind::kUseAfterFree, {party, party_of(buffer.freed)},
        [&] {
          return access.kind == kFree ? "a buffer is freed twice"
                                      : "a " + size_of(access) + " in freed memory";
        },
        place);
    return;
  }
  if (!is_usable(buffer)) {
    findings.report(
        HazardKind::kInvalidAccess, {party},
        [] { return "a kernel touches the memory of another GPU, without peer access to it"; },
        place);
    return;
  }
  findings.report(
      HazardKind::kOutOfBounds, {party},
      [&] {
        return fmt::format("a {} {} of its buffer", size_of(access),
                           place.offset < 0 ? "before the start" : "goes past the end");
      },
      place);
}

bool Checker::check_part(const Buffer& buffer, const Access& access) {
  const Place place{&buffer, buffer.offset_of(access.address)};
  const auto& [start, part] = *buffer.part_near(place.offset);
  const Party party = party_of(ordering.stamp(access.kind, access.site));
  if (static_cast<std::size_t>(place.offset) < start ||
      place.offset + access.bytes > start + part.bytes) {
    findings.report(
        HazardKind::kOutOfBounds, {party},
        [&] { return "a " + size_of(access) + " lies outside its pool's sub-buffers"; }, place);
    return false;
  }
  if (part.freed.time == 0) return true;
  findings.report(
      HazardKind::kUseAfterFree, {party, party_of(part.freed)},
      [&] { return "a " + size_of(access) + " in a released sub-buffer"; }, place);
  return false;
}

void Checker::check_provided(const Buffer& buffer, const Access& access) {
  if (!buffer.is_awaited && ordering.happened_before(buffer.provided)) return;
  findings.report(HazardKind::kRace,
                  {party_of(ordering.stamp(access.kind, access.site)),
                   Party{"allocation", {.site = buffer.allocated}}},
                  [] { return "memory is used without waiting for the stream that allocates it"; },
                  {&buffer, buffer.offset_of(access.address)});
}

/// Without a fence of its own, a thread that has seen a signal may find old data in its cache, and
/// its writes may be overtaken. Neither happens to strong reads and atomics, to a write that
/// follows from a strong read of the same place, or to what the signalling thread has only read.
inline bool Checker::is_ordered(const Stamp& earlier, const Stamp& now, Place place) {
  if (ordering.happened_before(earlier)) return true;
  const bool needs_no_fence =
      !is_write(earlier.kind()) || earlier.kind() >= kSignal || now.kind() == kVolatileRead ||
      now.kind() >= kSignal ||
      (is_write(now.kind()) && ordering.has_just_read(place.buffer->memory.data() + place.offset));
  return needs_no_fence && ordering.has_heard_of(earlier);
}

inline void Checker::check_pair(const StampPair& earlier, const Stamp& now, Place place) {
  for (const Stamp& other : earlier) {
    // A thread that has synchronised already is after data, unless it polls.
    const bool reads_data =
        other.kind() == kFlag && now.kind() == kVolatileRead && ordering.has_received_signal();
    if (other.time != 0 && (reads_data || can_conflict(other, now)) &&
        !is_ordered(other, now, place)) {
      report_race(other, now, place);
    }
  }
}

inline void Checker::check_cell(ShadowCell& cell, StampPair* atomics, const Stamp& now,
                                Place place) {
  if (!is_ordered(cell.write, now, place)) report_race(cell.write, now, place);
  if (atomics != nullptr) check_pair(*atomics, now, place);
  if (!is_write(now.kind())) return remember(cell.reads, now);
  check_pair(cell.reads, now, place);
  if (is_strong(now.kind())) return remember(*atomics, now);
  cell = {now, {}};
  if (atomics != nullptr) *atomics = {};
}

/// A read that a compare-and-swap then confirms is only a first guess.
void Checker::excuse_own_reads(const ShadowCell& cell, const Stamp& now) {
  for (const Stamp& read : cell.reads) {
    if (ordering.distance(read, now) == Ordering::Distance::kSameThread)
      findings.note_polling(read.site);
  }
}

void Checker::remember(StampPair& pair, const Stamp& now) const {
  if (Stamp* const slot = slot_for(ordering, pair, now.kind())) *slot = now;
}

std::optional<Stamp> Checker::write_by_launch(Buffer& buffer, const void* address, bool or_own) {
  const ThreadId self = ordering.stamp(kRead, kNoSite).thread;
  std::optional<Stamp> found;
  const auto consider = [&](const Stamp& write) {
    if (ordering.is_current(write) && (or_own || write.thread != self)) found = write;
  };
  buffer.shadow.look_at(buffer.offset_of(address),
                        [&](const ShadowCell& cell, const StampPair* atomics) {
                          consider(cell.write);
                          if (atomics != nullptr) std::ranges::for_each(*atomics, consider);
                        });
  return found;
}

/// A plain access that comes after logged reads, and covers them, would take their place anyway.
void Checker::drop_superseded_logs(Buffer& buffer, const Access& access) const {
  buffer.shadow.drop_logs(buffer.offset_of(access.address), access.bytes,
                          [&](const Stamp& read) { return ordering.follows_operation_of(read); });
}

Unwritten Checker::check_history(Buffer& buffer, const Access& access) {
  if (buffer.is_awaited || buffer.provided.time != 0) check_provided(buffer, access);
  const Stamp now = ordering.stamp(access.kind, access.site);
  const std::int64_t start = buffer.offset_of(access.address);
  std::size_t unwritten = 0;
  last_rival_ = kMaxSites;
  const bool is_bulk = access.bytes >= Shadow::kChunkBytes && !is_strong(access.kind);
  if (is_bulk) drop_superseded_logs(buffer, access);
  buffer.shadow.for_each_cell(
      start, access.bytes, access.kind,
      [&](ShadowCell& cell, StampPair* atomics, std::size_t offset, std::size_t bytes) {
        if (!is_written(cell, atomics)) unwritten += bytes;
        if (access.compares) excuse_own_reads(cell, now);
        check_cell(cell, atomics, now, {&buffer, static_cast<std::int64_t>(offset)});
      });
  if (is_bulk && is_write(access.kind)) buffer.shadow.join(start, access.bytes);

  if (unwritten == 0 || (is_write(access.kind) && access.kind < kAtomic) ||
      (unwritten < access.bytes && !access.is_scalar) || buffer.space == Space::kVariable ||
      !still_holds_poison(buffer, start))
    return Unwritten::kNone;
  if (!access.may_be_unwritten) {
    findings.report(
        HazardKind::kUninitialisedRead, {party_of(now)},
        [&] { return fmt::format("{} bytes are read that were never written", unwritten); },
        {&buffer, start});
  }
  return unwritten == access.bytes ? Unwritten::kAll : Unwritten::kSome;
}

/// The host may have written to its memory through the C library, unseen.
bool Checker::still_holds_poison(const Buffer& buffer, std::size_t offset) const {
  if (!is_host_visible(buffer.space)) return true;
  const std::span<std::byte> rest = buffer.memory.subspan(offset & ~std::size_t{3});
  const std::span<std::byte> word = rest.first(std::min<std::size_t>(rest.size(), 4));
  return std::all_of(word.begin(), word.end(),
                     [&](std::byte byte) { return byte == static_cast<std::byte>(poison); });
}

void Checker::report_race(const Stamp& earlier, const Stamp& now, Place place) {
  if (std::exchange(last_rival_, earlier.site) == earlier.site) return;
  constexpr std::array kMessages{
      "", "lanes of a warp access the same memory, with no __syncwarp between",
      "warps of a block access the same memory, with no __syncthreads between",
      "blocks access the same memory, and nothing orders them",
      "streams access the same memory, and neither waits for the other"};
  const int reach = static_cast<int>(ordering.distance(earlier, now));
  const char* message = kMessages[reach];
  if (earlier.stream == kHost || now.stream == kHost) {
    message = "the host accesses memory without waiting for the device's work on it";
  }
  if (ordering.has_heard_of(earlier)) {
    message =
        reach <= static_cast<int>(Ordering::Distance::kWarps)
            ? "a thread has seen another's signal, but no __threadfence_block follows on its side"
            : "a thread has seen another's signal, but no __threadfence follows on its side";
  }
  const bool is_same_operation = ordering.distance(earlier, now) != Ordering::Distance::kOperations;
  const Parties parties{party_of(earlier), party_of(now)};
  if (now.kind() == kFree) {
    findings.report(
        HazardKind::kUseAfterFree, parties,
        [] { return "a buffer is freed while other work may still use it"; }, place);
    return;
  }
  if (is_same_operation && earlier.kind() != now.kind()) {
    if (may_be_polled(earlier.kind(), now.kind()))
      return findings.report_unless_polling(now.site, parties, reach, message, place);
    if (may_be_polled(now.kind(), earlier.kind()))
      return findings.report_unless_polling(earlier.site, parties, reach, message, place);
  }
  findings.report_race(parties, reach, message, place);
}

void Checker::check_copy(Buffer* to, const Access& write, Buffer* from, const Access& read) {
  std::vector<std::pair<std::size_t, std::size_t>> undefined;  // Offsets in the copy, and bytes.
  if (from != nullptr) {
    check_provided(*from, read);
    const std::size_t start = from->offset_of(read.address);
    const Stamp now = ordering.stamp(kRead, read.site);
    last_rival_ = kMaxSites;
    drop_superseded_logs(*from, read);
    from->shadow.for_each_cell(
        start, read.bytes, kRead,
        [&](ShadowCell& cell, StampPair* atomics, std::size_t offset, std::size_t bytes) {
          check_cell(cell, atomics, now, {from, static_cast<std::int64_t>(offset)});
          if (is_written(cell, atomics) || from->space != Space::kGlobal) return;
          if (undefined.empty() ||
              undefined.back().first + undefined.back().second != offset - start) {
            undefined.emplace_back(offset - start, 0);
          }
          undefined.back().second += bytes;
        });
  }
  if (to != nullptr) check_history(*to, write);
  if (to != nullptr && to->space == Space::kGlobal) {
    for (const auto& [offset, bytes] : undefined) {
      check_history(*to, {static_cast<const std::byte*>(write.address) + offset, bytes,
                          kUndefinedWrite, write.site});
    }
  } else if (from != nullptr && !undefined.empty() && undefined[0].second == read.bytes) {
    // Fetching a partly filled buffer is common and harmless.
    findings.report(HazardKind::kUninitialisedRead, {party_of(ordering.stamp(kRead, read.site))},
                    [] { return "none of the memory that is copied was ever written"; },
                    {from, from->offset_of(read.address)});
  }
}

void Checker::check_host_access(const StackFrame* frame, const Access& given) {
  if (running.is_callback) return;
  static const Arena& arena = Arena::instance();
  Buffer* const buffer = arena.contains(given.address) ? arena.buffer_near(given.address)
                                                       : shared_variable_at(given.address);
  if (buffer == nullptr) {
    if (Checker* const checker = watcher.load(std::memory_order_relaxed))
      checker->check_watches(frame, given);
    return;
  }
  Access access = given;
  Checker& checker = *buffer->owner;
  const std::lock_guard lock(checker.mutex);
  if (checker.ordering.in_operation()) return;  // Stream::call has declared what it touches.
  access.site = checker.findings.sites().of_host_frame(frame);
  if (access.kind == kVolatileWrite) access.kind = kSignal;
  if (buffer->space != Space::kGlobal) {
    if (checker.check_bounds(*buffer, access)) checker.check_history(*buffer, access);
    return;
  }
  checker.findings.report(HazardKind::kInvalidAccess,
                          {party_of(checker.ordering.stamp(access.kind, access.site))},
                          [] { return "the host follows a pointer to device memory"; },
                          {buffer, buffer->offset_of(access.address)});
}

void Checker::share_with_host(Buffer& variable) {
  variable.owner = this;
  shared_variables().push_back(&variable);
  range_of_shared_variables = {shared_variables().front()->memory.data(),
                               variable.memory.data() + variable.memory.size()};
}

void Checker::watch(std::span<std::byte> memory, Site site) {
  watches_.push_back(
      {{.name = "the copy's destination", .space = Space::kPageable, .memory = memory},
       ordering.stamp(kWrite, site)});
  watcher = this;
}

void Checker::drop_finished_watches() {
  std::erase_if(watches_,
                [&](const Watch& watch) { return ordering.happened_before(watch.write); });
  Checker* self = this;
  if (watches_.empty()) watcher.compare_exchange_strong(self, nullptr);
}

void Checker::check_watches(const StackFrame* frame, const Access& access) {
  const std::lock_guard lock(mutex);
  if (ordering.in_operation()) return;
  for (const Watch& watch : watches_) {
    if (!lies_in(access.address, watch.buffer.memory)) continue;
    last_rival_ = kMaxSites;
    report_race(watch.write, ordering.stamp(access.kind, findings.sites().of_host_frame(frame)),
                {&watch.buffer, watch.buffer.offset_of(access.address)});
  }
}

}  // namespace driftlock::emulator
