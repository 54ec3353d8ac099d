#pragma once

#include <driftlock/checker/emulator/types.hpp>

namespace driftlock::emulator {

enum class AccessKind : std::uint8_t {
  kRead,
  kVolatileRead,  ///< Or an atomic load.
  kWrite,
  kVolatileWrite,
  kUndefinedWrite,  ///< A copy of memory that was never written.
  kFree,
  kFlag,    ///< A thread's first volatile write after a fence.
  kSignal,  ///< An atomic store or exchange.
  kAtomic,
  kBlockAtomic,
};

constexpr bool is_write(AccessKind kind) { return kind >= AccessKind::kWrite; }
/// Strong accesses are those that threads may use to talk to one another.
constexpr bool is_strong(AccessKind kind) {
  return kind == AccessKind::kVolatileRead || kind >= AccessKind::kFlag;
}

constexpr AccessKind kind_of(const Atomic& what) {
  if (what.operation == AtomicOperation::kLoad) return AccessKind::kVolatileRead;
  if (what.scope == Scope::kBlock) return AccessKind::kBlockAtomic;
  return what.operation <= AtomicOperation::kExchange ? AccessKind::kSignal : AccessKind::kAtomic;
}

// Both engines describe these in the same words.
inline constexpr const char* kWideShiftText =
    "a number is shifted by as many bits as it has, or more; a CPU and a GPU give different "
    "results";
inline constexpr const char* kClampedCastText =
    "a floating-point number does not fit the integer that it is cast to; a GPU clamps it, and a "
    "CPU does not";
inline constexpr const char* kShuffleWidthText =
    "a shuffle's width must be a power of two, and at most the warp's";

/// What each reading of a thread's clock adds to it, so that a loop which waits for a time ends
/// soon. Nothing else moves the clock, and so no schedule changes what it says.
inline constexpr std::uint64_t kCyclesPerReading = 1024;

/// Stands for a call stack; see Sites.
using Site = std::uint32_t;
inline constexpr Site kNoSite = 0;
inline constexpr Site kMaxSites = 1U << 20;

/// The emulator's clock. It ticks whenever anything synchronises.
using Time = std::uint64_t;

inline constexpr unsigned kMaxThreadsPerBlock = 1024;
/// A block's rank in its grid times kMaxThreadsPerBlock, plus the thread's in the block.
using ThreadId = std::uint64_t;
inline constexpr std::uint64_t kMaxBlocks = std::uint64_t{1} << 38;

constexpr std::uint64_t block_of(ThreadId thread) { return thread / kMaxThreadsPerBlock; }

using StreamId = std::uint32_t;
inline constexpr StreamId kHost = 0;
inline constexpr StreamId kMaxStreams = 1U << 16;

/// Who did what, where and when. All zero, it stands for nothing, before everything.
struct Stamp {
  Time time : 40;
  std::uint64_t kind_code : 4;
  std::uint64_t site : 20;
  ThreadId thread : 48;
  std::uint64_t stream : 16;

  [[nodiscard]] AccessKind kind() const { return static_cast<AccessKind>(kind_code); }
};
static_assert(sizeof(Stamp) == 16);

}  // namespace driftlock::emulator
