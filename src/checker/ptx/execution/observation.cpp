// What the checker and the counters are told of a warp's accesses.

#include "src/checker/ptx/execution/executor.hpp"

#include <fmt/core.h>

#include <cstring>

namespace driftlock::ptx {

using emulator::AccessKind;

/// `lanes` all lie within the region. An atomic is only counted here.
void Executor::observe(const Op& op, const Region& region, const Pointers& pointers, Mask lanes) {
  if (region.space == StateSpace::kLocal && op.flow == Flow::kLoad && is_program_)
    check_local_reads(op, pointers, lanes);
  const bool is_checked_write =
      op.access.kind == AccessKind::kWrite && region.space != StateSpace::kLocal;
  for (unsigned i = 0; op.flow == Flow::kStore && !is_checked_write && i < op.access.elements; ++i)
    store_undefined(op, region, i, lanes);
  if (region.space != StateSpace::kGlobal && region.space != StateSpace::kShared) return;
  if (is_program_) {
    const emulator::Site site = site_of(op);
    for (unsigned lane = 0; lane < kLanes; ++lane)
      warp_->last_accesses[lane] =
          (lanes & kLaneBits<U32>[lane]) != 0 ? site : warp_->last_accesses[lane];
  }
  if (is_checked_ && region.space == StateSpace::kShared) check_shared_alignment(op, region, lanes);
  if (tally_ != nullptr && op.access.space != StateSpace::kConstant)
    count(op, region, pointers, lanes);
  if (op.access.kind == AccessKind::kRead) return check_reads(op, region, pointers, lanes);
  if (op.access.kind == AccessKind::kWrite) {
    if (region.space == StateSpace::kShared && code_.places[op.place].is_librarys)
      lanes = without_repeated_stores(op, pointers, lanes);
    return check_writes(op, region, pointers, lanes);
  }
  if (op.access.operation != emulator::AtomicOperation::kLoad) return;
  for_each_lane(lanes, [&](unsigned lane) { observe_strong(op, region, pointers[lane], lane); });
}

void Executor::count(const Op& op, const Region& region, const Pointers& pointers, Mask lanes) {
  touches_.clear();
  for_each_lane(lanes, [&](unsigned lane) {
    touches_.push_back(
        {static_cast<std::uintptr_t>(pointers[lane] - region.host), op.access.bytes()});
  });
  tally_->add_request(touches_, region.space == StateSpace::kShared, site_of(op));
}

/// Here each variable starts at a round address, but on a GPU only where its type needs one.
void Executor::check_shared_alignment(const Op& op, const Region& region, Mask lanes) {
  const SharedVariable& variable = code_.shared[region.variable - block_->shared.data()];
  if ((variable.offset_on_gpu & (op.access.bytes() - 1)) == 0) return;
  findings_.report(
      HazardKind::kInvalidAccess, {party("access", *warp_, lanes, site_of(op))},
      [&] {
        return fmt::format(
            "{0}, and the compiler puts this variable at byte {1}; declare it with __align__({2})",
            emulator::misalignment_text(op.access.bytes()), variable.offset_on_gpu,
            op.access.bytes());
      },
      {region.variable, pointers_[std::countr_zero(lanes)] - region.host});
}

void Executor::check_read_only(const Op& op, emulator::Buffer& buffer, const std::byte* address) {
  if (!checker_.is_usable(buffer) || !emulator::lies_in(address, buffer.memory)) return;
  const std::optional<emulator::Stamp> write = checker_.write_by_launch(buffer, address, true);
  if (!write) return;
  findings_.report(
      HazardKind::kStaleRead,
      {party_of(ordering_.stamp(AccessKind::kRead, site_of(op))), party_of(*write)},
      [] {
        return "a read by __ldg, or through a const __restrict__ pointer, may miss what the same "
               "launch has written";
      },
      {&buffer, buffer.offset_of(address)});
}

/// Returns whether the write may be checked further.
bool Executor::note_write(const Op& op, emulator::Buffer& buffer, const void* address) {
  buffer.written_at = ordering_.now();
  if (!buffer.is_constant) return true;
  findings_.report(
      HazardKind::kInvalidAccess, {party_of(ordering_.stamp(op.access.kind, site_of(op)))},
      [] { return "a kernel writes to constant memory"; }, {&buffer, buffer.offset_of(address)});
  return false;
}

/// NVIDIA's libraries know when they need no fence after a signal.
emulator::Order Executor::order_of(const Op& op) const {
  emulator::Order order = op.access.order;
  order.acquires |= code_.places[op.place].is_librarys;
  return order;
}

void Executor::check_reads(const Op& op, const Region& region, const Pointers& pointers,
                           Mask lanes) {
  const emulator::Site site = site_of(op);
  // CUB reads parts of its tiles that it has not filled, and drops the values.
  const bool may_overread =
      region.space == StateSpace::kShared && code_.places[op.place].is_librarys;
  const unsigned size = op.access.element_bytes;
  for (unsigned i = 0; i < op.access.elements; ++i) {
    const U32 used = op.mode >> i * size & ((1U << size) - 1);
    if (used == 0) continue;
    const unsigned first = i * size + std::countr_zero(used);
    const unsigned bytes = std::bit_width(used) - std::countr_zero(used);
    const bool is_copied = (op.access.copied_elements >> i & 1) != 0;
    for (Mask left = lanes; left != 0;) {
      const unsigned lane = std::countr_zero(left);
      const std::byte* const address = pointers[lane] + first;
      enter_lane(lane);
      emulator::Buffer* const buffer = buffer_at(op, region, address);
      const bool may_be_stale = buffer != nullptr && op.access.is_read_only &&
                                ordering_.is_current({.time = buffer->written_at}) &&
                                !code_.places[op.place].is_librarys;
      if (may_be_stale) {
        check_read_only(op, *buffer, address);
      } else if (buffer != nullptr) {
        left = checker_.accept_plain_lanes(*buffer, left, pointers, first, bytes, AccessKind::kRead,
                                           site);
        if ((left >> lane & 1) == 0) continue;
      }
      left &= left - 1;
      if (buffer == nullptr) continue;
      // Eight bytes may be a struct with padding.
      const emulator::Unwritten unwritten = checker_.check_kernel_access(
          *buffer, {.address = address,
                    .bytes = bytes,
                    .kind = AccessKind::kRead,
                    .site = site,
                    .is_scalar = bytes < 8 && std::has_single_bit(bytes) && !is_copied,
                    .may_be_unwritten = true});
      has_copied_unwritten_ |= unwritten == emulator::Unwritten::kAll && is_copied;
      if (unwritten != emulator::Unwritten::kNone && !is_copied && !may_overread)
        undefine_by_read(op, op.slots[1 + i], lane, {buffer, buffer->offset_of(address)}, bytes);
    }
  }
}

/// In a tile of several warps, all lanes store their warp's result in one place.
Mask Executor::without_repeated_stores(const Op& op, const Pointers& pointers, Mask lanes) const {
  const unsigned first = std::countr_zero(lanes);
  const auto value_of = [&](unsigned lane) -> U64 {
    return op.access.element_bytes == 8 ? context_.at<U64>(op.slots[1])[lane]
                                        : context_.at<U32>(op.slots[1])[lane];
  };
  bool is_repeated = op.access.elements == 1;
  for_each_lane(lanes, [&](unsigned lane) {
    is_repeated &= pointers[lane] == pointers[first] && value_of(lane) == value_of(first);
  });
  return is_repeated ? Mask{1} << first : lanes;
}

void Executor::check_writes(const Op& op, const Region& region, const Pointers& pointers,
                            Mask lanes) {
  const emulator::Site site = site_of(op);
  const unsigned size = op.access.element_bytes;
  const U64 used_bits = ~U64{0} >> (64 - 8 * size);
  const U64 poison = static_cast<U64>(poison_) * 0x0101010101010101 & used_bits;
  const AccessKind kind_of_poison =
      has_copied_unwritten_ && size >= 4 ? AccessKind::kUndefinedWrite : AccessKind::kWrite;
  const bool is_librarys =
      region.space == StateSpace::kGlobal && code_.places[op.place].is_only_librarys();
  for (unsigned i = 0; i < op.access.elements; ++i) {
    const auto kind_at = [&](const std::byte* address, unsigned lane) {
      const Slot slot = op.slots[1 + i];
      const U64 value =
          used_bits & (size == 8 ? context_.at<U64>(slot)[lane] : context_.at<U32>(slot)[lane]);
      // Memory that was never written holds the poison, so a copy of it can be told by its value.
      if (value == poison) return kind_of_poison;
      // Thrust's `unique` may store an item in its own place while the next block reads it.
      return is_librarys && std::memcmp(address, &value, size) == 0 ? AccessKind::kRead
                                                                    : AccessKind::kWrite;
    };
    const Mask undefined = store_undefined(op, region, i, lanes);
    const bool depends_on_value = has_copied_unwritten_ || is_librarys;
    for (Mask left = lanes; left != 0;) {
      const unsigned lane = std::countr_zero(left);
      const std::byte* const address = pointers[lane] + std::size_t{i} * size;
      enter_lane(lane);
      emulator::Buffer* const buffer = buffer_at(op, region, address);
      const bool is_writable = buffer != nullptr && note_write(op, *buffer, address);
      if (is_writable && !depends_on_value && undefined == 0) {
        left = checker_.accept_plain_lanes(*buffer, left, pointers, std::size_t{i} * size, size,
                                           AccessKind::kWrite, site);
        if ((left >> lane & 1) == 0) continue;
      }
      left &= left - 1;
      if (!is_writable) continue;
      AccessKind kind = depends_on_value ? kind_at(address, lane) : AccessKind::kWrite;
      if ((undefined >> lane & 1) != 0) kind = AccessKind::kUndefinedWrite;
      // A store that changes nothing still defines what was unwritten.
      if (kind == AccessKind::kRead &&
          checker_.check_kernel_access(*buffer, {.address = address,
                                                 .bytes = size,
                                                 .kind = kind,
                                                 .site = site,
                                                 .may_be_unwritten = true}) ==
              emulator::Unwritten::kAll)
        kind = AccessKind::kWrite;
      if (kind == AccessKind::kRead ||
          (kind == AccessKind::kWrite && checker_.accept_plain_write(*buffer, address, size, site)))
        continue;
      checker_.check_kernel_access(*buffer, {address, size, kind, site});
    }
  }
}

void Executor::check_atomic(const Op& op, const Region& region, const emulator::Access& access,
                            unsigned lane) {
  enter_lane(lane);
  if (tally_ != nullptr) tally_->note_atomic();
  if (access.address == nowhere_.data()) return;
  // An exchange reads, and what it learns may be what orders it.
  ordering_.listen(access.address, order_of(op));
  emulator::Buffer* const buffer =
      buffer_at(op, region, static_cast<const std::byte*>(access.address));
  if (buffer != nullptr && note_write(op, *buffer, access.address))
    checker_.check_kernel_access(*buffer, access);
}

void Executor::observe_strong(const Op& op, const Region& region, std::byte* pointer,
                              unsigned lane) {
  emulator::Access access{pointer, op.access.bytes(), op.access.kind, site_of(op),
                          op.access.bytes() < 8};
  access.may_be_unwritten = is_write(access.kind);
  enter_lane(lane);
  if (is_checked_) {
    // NVIDIA's libraries use `volatile` as PTX defines it, for a relaxed atomic. In users' code
    // that would excuse the races of warps that are taken to run in lockstep.
    if (access.kind == AccessKind::kVolatileWrite) {
      access.kind = code_.places[op.place].is_librarys
                        ? AccessKind::kSignal
                        : ordering_.kind_of_volatile_write(warp_->flagged_fences[lane]);
    }
    // CUB compacts in place with no fence. A block tells the others of a count that depends on what
    // it has read, so those reads are over.
    if (access.kind == AccessKind::kSignal && code_.places[op.place].is_librarys &&
        region.space == StateSpace::kGlobal)
      ordering_.fence(op.access.order.scope, AccessKind::kRead);
    emulator::Buffer* const buffer = buffer_at(op, region, pointer);
    if (buffer != nullptr && (!is_write(access.kind) || note_write(op, *buffer, pointer)))
      checker_.check_kernel_access(*buffer, access);
  }
  after_strong_access(access, order_of(op), lane, 0, is_write(access.kind));
}

void Executor::note_idle_access(const emulator::Access& access, unsigned lane, U64 operand) {
  ++idle_accesses_;
  if (!progress_.note_poll(warp_->polls[lane], access.address, operand, access.site)) return;
  findings_.note_polling(access.site);
  spinning_ |= Mask{1} << lane;
  last_poll_ = party("poll", *warp_, Mask{1} << lane, access.site);
}

}  // namespace driftlock::ptx
