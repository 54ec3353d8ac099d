#pragma once

#include "src/checker/races/findings.hpp"
#include "src/checker/races/ordering.hpp"

#include <mutex>

namespace driftlock::emulator {

struct Access {
  const void* address;
  std::size_t bytes;
  AccessKind kind;
  Site site;
  /// Whether it is one number, rather than a struct, which may have unwritten padding, or a copy.
  bool is_scalar = false;
  bool compares = false;          ///< Whether it is a compare-and-swap.
  bool may_be_unwritten = false;  ///< Whether a read of bytes that nothing wrote is no hazard.
};

/// What a read has found of bytes that nothing wrote.
enum class Unwritten { kNone, kSome, kAll };

/// Judges each access to a buffer against its bounds and its history.
class Checker {
 public:
  Checker(unsigned warp_size, bool unoptimised, int first_poison)
      : ordering(warp_size), findings(unoptimised), poison(first_poison) {}
  ~Checker();
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;

  /// Reports what is wrong and returns false, unless the access lies within a live buffer.
  bool check_bounds(const Buffer& buffer, const Access& access) {
    if (is_usable(buffer) && buffer.holds(buffer.offset_of(access.address), access.bytes))
      return true;
    report_bounds(buffer, access);
    return false;
  }
  /// For an access within bounds.
  Unwritten check_history(Buffer& buffer, const Access& access);

  /// Both of those.
  Unwritten check_kernel_access(Buffer& buffer, const Access& access) {
    return check_bounds(buffer, access) && (buffer.parts.empty() || check_part(buffer, access))
               ? check_history(buffer, access)
               : Unwritten::kNone;
  }
  /// The last write to a byte within bounds, if another thread of the current launch made it.
  /// With `or_own`, it may be the current thread's too.
  std::optional<Stamp> write_by_launch(Buffer& buffer, const void* address, bool or_own);
  /// Whether it is live, and in the reach of the GPU that is at work.
  [[nodiscard]] bool is_usable(const Buffer& buffer) const {
    return buffer.freed.time == 0 && (buffer.home & gpus_in_reach) != 0;
  }
  /// The short way for the most common access: a kernel's read of one number, with which nothing is
  /// wrong. Returns false for any other. `site()` is called only if the read must be remembered.
  template <class FindSite>
  bool accept_plain_read(Buffer& buffer, const void* address, std::size_t bytes, FindSite site) {
    return is_plain(buffer) && accept_read(ordering, plain_cell(buffer, address, bytes), site);
  }
  /// The same for a write.
  bool accept_plain_write(Buffer& buffer, const void* address, std::size_t bytes, Site site) {
    return is_plain(buffer) && accept_write(ordering, plain_cell(buffer, address, bytes), site);
  }
  /// The same for some lanes of the current thread's warp, each at its pointer plus `offset`.
  /// Returns the lanes from the first that is not accepted.
  std::uint32_t accept_plain_lanes(Buffer& buffer, std::uint32_t lanes,
                                   std::span<std::byte* const> pointers, std::size_t offset,
                                   std::size_t bytes, AccessKind kind, Site site);

  /// Both ranges are within bounds; a null buffer is the host's own memory. What was never written
  /// stays so in the copy.
  void check_copy(Buffer* to, const Access& write, Buffer* from, const Access& read);

  /// Checks an access by the host, to whichever device's memory.
  static void check_host_access(const StackFrame* frame, const Access& given);
  /// Checks the host's accesses to a variable too. Variables come in the order of their addresses,
  /// and the checker must then last as long as the process.
  void share_with_host(Buffer& variable);
  /// Until it has waited for the current operation, the host must leave this memory of its own
  /// alone.
  void watch(std::span<std::byte> memory, Site site);
  void drop_finished_watches();

  Ordering ordering;
  Findings findings;
  /// The byte that fills fresh memory.
  int poison;
  /// The GPUs whose memory the current operation may touch.
  Gpus gpus_in_reach = kAllGpus;
  /// Held by whichever host thread uses the device.
  std::recursive_mutex mutex;

 private:
  struct Watch {
    Buffer buffer;
    Stamp write;
  };

  [[nodiscard]] bool is_plain(const Buffer& buffer) const {
    return is_usable(buffer) && buffer.parts.empty();
  }
  static ShadowCell* plain_cell(Buffer& buffer, const void* address, std::size_t bytes) {
    const std::int64_t offset = buffer.offset_of(address);
    return buffer.holds(offset, bytes) ? buffer.shadow.plain_cell(offset, bytes) : nullptr;
  }
  template <class FindSite>
  static bool accept_read(const Viewpoint& view, ShadowCell* cell, FindSite site) {
    if (cell == nullptr || cell->write.kind() != AccessKind::kWrite ||
        !view.plainly_before(cell->write)) {
      return false;
    }
    if (Stamp* const slot = slot_for(view, cell->reads, AccessKind::kRead))
      *slot = view.stamp(AccessKind::kRead, site());
    return true;
  }
  static bool accept_write(const Viewpoint& view, ShadowCell* cell, Site site) {
    if (cell == nullptr || !view.plainly_before(cell->write) ||
        !view.plainly_before(cell->reads[0]) || !view.plainly_before(cell->reads[1])) {
      return false;
    }
    *cell = {view.stamp(AccessKind::kWrite, site), {}};
    return true;
  }
  /// Whether everything that conflicts with `b` conflicts with `a` too, where both read or both are
  /// strong writes.
  static bool is_as_exposed(AccessKind a, AccessKind b) {
    using enum AccessKind;
    return a == kRead || a == kBlockAtomic || (b != kRead && b != kBlockAtomic);
  }
  /// Where the current access goes, if anywhere. As long as only barriers and streams order them,
  /// a write races with one of many reads only if it races with one of the two that are furthest
  /// apart. So those two are kept.
  static Stamp* slot_for(const Viewpoint& view, StampPair& pair, AccessKind kind) {
    for (Stamp& old : pair) {
      if (view.plainly_before(old) && (is_as_exposed(kind, old.kind()) || old.time == 0))
        return &old;
    }
    const bool is_better =
        !is_as_exposed(pair[1].kind(), kind) ||
        view.distance(pair[0], view.stamp(kind, kNoSite)) > view.distance(pair[0], pair[1]);
    return is_better ? &pair[1] : nullptr;
  }

  void report_bounds(const Buffer& buffer, const Access& access);
  bool check_part(const Buffer& buffer, const Access& access);
  void check_provided(const Buffer& buffer, const Access& access);
  bool is_ordered(const Stamp& earlier, const Stamp& now, Place place);
  void check_cell(ShadowCell& cell, StampPair* atomics, const Stamp& now, Place place);
  void drop_superseded_logs(Buffer& buffer, const Access& access) const;
  void excuse_own_reads(const ShadowCell& cell, const Stamp& now);
  void check_pair(const StampPair& earlier, const Stamp& now, Place place);
  void remember(StampPair& pair, const Stamp& now) const;
  void report_race(const Stamp& earlier, const Stamp& now, Place place);
  [[nodiscard]] bool still_holds_poison(const Buffer& buffer, std::size_t offset) const;
  void check_watches(const StackFrame* frame, const Access& access);

  std::vector<Watch> watches_;
  Site last_rival_ = kMaxSites;  // Within one access, which counts once however many cells it has.
};

}  // namespace driftlock::emulator
