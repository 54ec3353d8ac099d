#pragma once

// The happens-before relation. The emulator does one thing at a time, so a single clock dates every
// access, and what an agent knows has the form "all that X did before time T".

#include "src/checker/races/access.hpp"
#include "src/checker/races/knowledge.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

namespace driftlock::emulator {

/// For the host and each stream, the time before which all its work is known to be done.
using Clock = std::vector<Time>;

void advance(Clock& clock, const Clock& other);

/// What has reached a thread through atomics and parts of its warp, and what it can pass on.
struct ThreadKnowledge {
  Knowledge acquired = kNothing;
  /// What it has seen signals of, from its own block and from all. A fence of that scope, or a
  /// barrier, then acquires it.
  Knowledge heard_in_block = kNothing, heard_in_device = kNothing;
  /// As of its last fence of each scope. A device fence is a block fence too.
  Knowledge fenced_for_block = kNothing, fenced_for_device = kNothing;
  const void* last_strong_read = nullptr;
};

/// What a strong access does besides reading and writing.
struct Order {
  Scope scope = Scope::kDevice;
  bool acquires = false, releases = false;
};

struct BlockKnowledge {
  /// What its threads had at the last barrier.
  ThreadKnowledge common;
  Time barrier_time = 0;
  /// When each warp last synchronised as a whole.
  std::array<Time, kMaxThreadsPerBlock / 32> warp_time{};
};

/// Who acts now, and what that agent knows without any signal. It is small, so that a loop over a
/// warp's lanes can keep a copy in registers.
class Viewpoint {
 public:
  [[nodiscard]] Time now() const { return now_; }
  [[nodiscard]] Stamp stamp(AccessKind kind, Site site) const {
    return {now_, static_cast<std::uint64_t>(kind), site, thread_id_, stream_};
  }
  [[nodiscard]] Stamp stamp_of(ThreadId thread, Site site) const {
    return {now_, 0, site, thread, stream_};
  }

  /// Whether it is the work of the current operation.
  [[nodiscard]] bool is_current(const Stamp& stamp) const { return stamp.time >= start_; }
  /// Whether streams, barriers or whole warps put `earlier` before what the agent does now.
  [[nodiscard]] bool plainly_before(const Stamp& earlier) const {
    if (earlier.time < start_) {
      return earlier.stream < clock_->size() && earlier.time < (*clock_)[earlier.stream];
    }
    const ThreadId apart = earlier.thread ^ thread_id_;
    if (apart >= kMaxThreadsPerBlock) return false;
    return apart == 0 || earlier.time < block_->barrier_time ||
           (apart >> warp_shift_ == 0 && earlier.time < block_->warp_time[warp_of(thread_id_)]);
  }

  /// Whether it is the work of another operation, or of the host, that came before this one.
  [[nodiscard]] bool follows_operation_of(const Stamp& earlier) const {
    return !is_current(earlier) && plainly_before(earlier);
  }

  /// How far up the hierarchy two agents meet.
  enum class Distance { kSameThread, kLanes, kWarps, kBlocks, kOperations };
  [[nodiscard]] Distance distance(const Stamp& a, const Stamp& b) const {
    if (a.time < start_ || b.time < start_) return Distance::kOperations;
    const ThreadId apart = a.thread ^ b.thread;
    if (apart >= kMaxThreadsPerBlock) return Distance::kBlocks;
    if (apart >> warp_shift_ != 0) return Distance::kWarps;
    return apart != 0 ? Distance::kLanes : Distance::kSameThread;
  }

  void move_to_lane(unsigned lane) { thread_id_ = thread_id_ >> warp_shift_ << warp_shift_ | lane; }

 protected:
  static constexpr Time kForever = ~Time{0};

  [[nodiscard]] unsigned warp_of(ThreadId thread) const {
    return thread % kMaxThreadsPerBlock >> warp_shift_;
  }

  unsigned warp_shift_ = 0;
  Time now_ = 1;
  StreamId stream_ = kHost;
  Clock* clock_ = nullptr;
  Time start_ = kForever;  // Of the agent's operation.
  ThreadId thread_id_ = 0;
  BlockKnowledge* block_ = nullptr;
};

class Ordering : public Viewpoint {
 public:
  explicit Ordering(unsigned warp_size);

  [[nodiscard]] const Viewpoint& viewpoint() const { return *this; }

  /// The host's clock, for work that it queues now.
  Clock snapshot_host();
  void host_learns(const Clock& clock) { advance(host_, clock); }
  [[nodiscard]] bool host_knows(StreamId stream, Time time) const {
    return stream < host_.size() && time < host_[stream];
  }

  /// Between these, accesses belong to a launch or a copy in `stream`, and not to the host.
  void begin_operation(StreamId stream, Clock& clock);
  void end_operation();
  [[nodiscard]] bool in_operation() const { return stream_ != kHost; }
  [[nodiscard]] bool in_kernel() const { return thread_ != nullptr; }
  /// Whether every earlier operation happened before the current one.
  [[nodiscard]] bool follows_all_operations() const;

  void enter_thread(ThreadId id, ThreadKnowledge& thread, BlockKnowledge& block) {
    thread_id_ = id;
    thread_ = &thread;
    block_ = &block;
  }

  /// Whether `earlier` happened before what the current agent does now.
  bool happened_before(const Stamp& earlier) {
    return plainly_before(earlier) || (earlier.time >= start_ && has_learnt_of(earlier));
  }
  /// Whether the current thread has seen a signal that follows `earlier`, though no fence of its
  /// own may have followed yet.
  bool has_heard_of(const Stamp& earlier);
  [[nodiscard]] bool has_just_read(const void* address) const {
    return thread_ != nullptr && thread_->last_strong_read == address;
  }
  void bring_to_barrier(ThreadKnowledge& thread, BlockKnowledge& block);
  void pass_barrier(BlockKnowledge& block) { block.barrier_time = ++now_; }
  void synchronise_lanes(std::span<ThreadKnowledge* const> lanes, BlockKnowledge& block,
                         ThreadId first_lane, std::uint64_t mask, bool whole_warp);

  /// The lanes tell one another what they have learnt, but nothing of their own accesses.
  void share_knowledge(std::span<ThreadKnowledge* const> lanes);

  // For the current thread.
  /// With `only_kind`, it is a fence only for accesses of that kind.
  /// This is the half of a fence that releases.
  void fence(Scope scope, std::optional<AccessKind> only_kind = {});
  /// This is the other half.
  void acquire_heard(Scope scope);
  /// A thread's first volatile write after a fence is a flag. `flagged_fence` is the thread's own,
  /// and keeps the last fence before its last volatile write.
  AccessKind kind_of_volatile_write(Knowledge& flagged_fence) const {
    return std::exchange(flagged_fence, last_fence()) < last_fence() ? AccessKind::kFlag
                                                                     : AccessKind::kVolatileWrite;
  }
  [[nodiscard]] bool has_received_signal() const {
    return thread_ != nullptr && (thread_->acquired | thread_->heard_in_block |
                                  thread_->heard_in_device | block_->common.acquired) != kNothing;
  }
  /// A strong read hears of what was released at its address.
  void listen(const void* address, Order order);
  /// After a strong access has been checked and done, a read listens, and a write releases what
  /// its thread has fenced. An atomic that fails, as on a lock that is taken, releases nothing.
  void complete_strong_access(const void* address, AccessKind kind, Order order, bool changed) {
    if (kind == AccessKind::kVolatileRead) {
      thread_->last_strong_read = address;
      listen(address, order);
    }
    if (changed || kind == AccessKind::kSignal) release(address, kind, order);
  }

 private:
  /// Grows with each fence that serves the thread.
  [[nodiscard]] Knowledge last_fence() const {
    return std::max(thread_->fenced_for_block, block_->common.fenced_for_block);
  }
  void release(const void* address, AccessKind kind, Order order);
  void publish(const void* address, AccessKind kind, Scope scope);
  bool has_learnt_of(const Stamp& earlier);
  void merge(ThreadKnowledge& into, const ThreadKnowledge& other);

  /// An address, for the whole device or for one block.
  using Channel = std::pair<const void*, std::uint64_t>;
  struct ChannelHash {
    std::size_t operator()(const Channel& channel) const {
      return reinterpret_cast<std::uintptr_t>(channel.first) ^ channel.second * 0x9E3779B97F4A7C15;
    }
  };
  static constexpr std::uint64_t kAllBlocks = ~std::uint64_t{0};
  Clock host_{kForever};
  Clock last_end_;  // Of each stream's operations.
  ThreadKnowledge* thread_ = nullptr;

  // Of the current launch.
  KnowledgeGraph graph_;
  std::unordered_map<Channel, Knowledge, ChannelHash> released_;
};

}  // namespace driftlock::emulator
