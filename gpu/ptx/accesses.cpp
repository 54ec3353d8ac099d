// From a warp's addresses to the host's memory, and the handlers that move the data. No address
// that a kernel makes up can reach the host's own memory.

#include <driftlock/gpu/ptx/executor.hpp>

#include <driftlock/gpu/checker/thread_hazards.hpp>
#include <driftlock/gpu/emulator/atomics.hpp>

#include <fmt/core.h>

#include <cmath>
#include <cstring>

namespace driftlock::ptx {
namespace {

/// Whether an instruction may touch memory of a state space.
bool reaches(const MemoryAccess& access, StateSpace memory) {
  using enum StateSpace;
  if (memory == kGeneric || (memory == kParameter && is_write(access.kind))) return false;
  return access.space == memory || access.space == kGeneric ||
         (access.space == kConstant && memory == kGlobal);
}

template <class Visit>
void for_active_lanes(Mask lanes, Visit visit) {
  if (lanes != kAllLanes) return for_each_lane(lanes, visit);
  for (unsigned lane = 0; lane < kLanes; ++lane) visit(lane);
}

/// A GPU's atomic sum of floats flushes subnormal numbers, except in shared memory.
U64 atomic_sum(U64 a, U64 b, bool flushes) {
  const auto taken = [&](float x) {
    return flushes && std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.0F, x) : x;
  };
  const float sum = taken(taken(from_lane<float>(a)) + taken(from_lane<float>(b)));
  return std::isnan(sum) ? 0x7FFFFFFF : to_lane(sum);
}

}  // namespace

__attribute__((noinline)) Executor::Region Executor::rare_region_of(U64 address) const {
  if (address - kParameterWindow < kWindowBytes) {
    return {kParameterWindow, task_.parameters.size(),
            const_cast<std::byte*>(task_.parameters.data()), 0, StateSpace::kParameter};
  }
  const auto after = task_.registered.upper_bound(address);
  if (after == task_.registered.begin()) return {};
  const auto [start, bytes] = *std::prev(after);
  if (address - start >= bytes) return {};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return {start, bytes, reinterpret_cast<std::byte*>(start), 0, StateSpace::kGlobal};
}

/// The region that an address lies in or, in shared and local memory, near.
inline Executor::Region Executor::region_of(U64 address) const {
  if (address - hidden_arena_.start < hidden_arena_.bytes) return hidden_arena_;
  if (const U64 number = (address - kSharedWindow) / kSharedRangeBytes;
      number < block_->shared.size()) {
    emulator::Buffer& variable = block_->shared[number];
    return {kSharedWindow + shared_address_of(number), variable.memory.size(), variable.memory.data(),
            0, StateSpace::kShared, &variable};
  }
  if (address - kLocalWindow < kWindowBytes) {
    return {kLocalWindow + kLocalStart, code_.local_bytes,
            warp_->storage.data() + code_.register_bytes, local_stride_, StateSpace::kLocal};
  }
  return address - arena_.start < arena_.bytes ? arena_ : rare_region_of(address);
}

std::byte* Executor::byte_at(const Op& op, U64 address, unsigned lane) {
  const Region region = region_of(address);
  if (address - region.start < region.bytes)
    return region.host + (address - region.start) + lane * region.lane_stride;
  report_stray_access(findings_, party("read", *warp_, Mask{1} << lane, site_of(op)), address);
  throw Stopped();
}

/// An idle lane is given the pointer of an active one, so that loads need no branch for each lane.
/// A narrow base wraps as a signed number, since shared addresses lie below 2^31.
template <class Base>
inline void Executor::locate(const Op& op, Pointers& pointers) {
  using Bits = Stored<Base>;
  const Lanes<Bits>& bases = context_.at<Bits>(op.slots[0]);
  const Bits lanes = context_.active;
  const Bits first_base = bases[std::countr_zero(lanes)];
  const Region region = region_of(static_cast<Base>(first_base) + op.offset);
  const U64 bytes = op.access.bytes();

  // Nearly always all lanes lie in one region. One that does not sets the sign bit of `outside`.
  const U64 to_offset = op.offset - region.start;
  const U64 first_offset = static_cast<Base>(first_base) + to_offset;
  const U64 size = std::min<U64>(region.bytes, ~Bits{0} / 2);
  const auto last = static_cast<Bits>(size - bytes);
  Lanes<Bits> offsets;
  Bits all_bits = 0;
  Bits outside = 0;
  DRIFTLOCK_FOR_ALL_LANES(lane) {
    const Bits idle = (lanes & kLaneBits<Bits>[lane]) == 0 ? ~Bits{0} : 0;
    offsets[lane] = ((first_base & idle) | (bases[lane] & ~idle)) + static_cast<Bits>(to_offset);
    all_bits |= offsets[lane];
    outside |= last - offsets[lane];
  }
  const bool is_regular = first_offset < size && static_cast<std::make_signed_t<Bits>>(all_bits | outside) >= 0 &&
                          ((all_bits | region.start) & (bytes - 1)) == 0 && reaches(op.access, region.space);
  if (!is_regular) return locate_lane_by_lane(op, sizeof(Base) == 8, pointers);

  if (region.space == StateSpace::kLocal) {
    DRIFTLOCK_FOR_ALL_LANES(lane) pointers[lane] = region.host + offsets[lane] + local_starts_[lane];
    return;
  }
  DRIFTLOCK_FOR_ALL_LANES(lane) pointers[lane] = region.host + offsets[lane];
  if (is_checked_ || op.access.is_strong()) observe(op, region, pointers, lanes);
  if (!op.access.is_strong()) progress_.note_work();
}

/// Reports an access that leaves its region. In shared memory it then goes nowhere.
std::byte* Executor::pointer_beyond(const Op& op, const Region& region, U64 address) {
  const emulator::Party who = party_of(ordering_.stamp(op.access.kind, site_of(op)));
  if (region.space == StateSpace::kLocal)
    stop(HazardKind::kOutOfBounds, who, "an access leaves the thread's local memory");
  if (region.variable == nullptr)
    stop(HazardKind::kOutOfBounds, who, "an access goes past the end of its memory");
  const auto offset = static_cast<S64>(address - region.start);
  // CUB reads a little beyond some of its tiles, and drops the value.
  if (is_write(op.access.kind) || !code_.places[op.place].is_librarys) {
    checker_.check_bounds(*region.variable,
                          {region.host + offset, op.access.bytes(), op.access.kind, site_of(op)});
  }
  nowhere_.fill(poison_);
  return nowhere_.data();
}

__attribute__((noinline)) void Executor::locate_lane_by_lane(const Op& op, bool has_wide_base, Pointers& pointers) {
  Lanes<U64> addresses;
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    addresses[lane] = op.offset + (has_wide_base ? context_.at<U64>(op.slots[0])[lane]
                                                 : static_cast<S32>(context_.at<U32>(op.slots[0])[lane]));
  }
  pointers.fill(nowhere_.data());
  const U64 bytes = op.access.bytes();
  for (Mask left = context_.active; left != 0;) {
    const Region region = region_of(addresses[std::countr_zero(left)]);
    Mask inside = 0;
    for_each_lane(left, [&](unsigned lane) {
      const U64 address = addresses[lane];
      if (region_of(address).start != region.start) return;
      left &= ~(Mask{1} << lane);
      enter_lane(lane);
      const emulator::Party who = party_of(ordering_.stamp(op.access.kind, site_of(op)));
      if (region.space == StateSpace::kGeneric) {
        report_stray_access(findings_, who, address);
        throw Stopped();
      }
      if (!reaches(op.access, region.space))
        stop(HazardKind::kInvalidAccess, who, "an access lies in the wrong state space");
      if (address % bytes != 0) stop(HazardKind::kInvalidAccess, who, emulator::misalignment_text(bytes));
      const U64 offset = address - region.start;
      const bool is_inside = offset <= region.bytes && bytes <= region.bytes - offset;
      pointers[lane] = is_inside ? region.host + offset + lane * region.lane_stride
                                 : pointer_beyond(op, region, address);
      inside |= is_inside ? Mask{1} << lane : 0;
    });
    if (inside != 0 && (is_checked_ || op.access.is_strong())) observe(op, region, pointers, inside);
  }
}

template <class Element, class Base>
void Executor::load(Context& context, const Op& op) {
  Pointers pointers;
  context.executor->locate<Base>(op, pointers);
  for (unsigned i = 0; i < op.access.elements; ++i) {
    context.write<Stored<Element>>(op.slots[1 + i], [&](unsigned lane) {
      Element element;
      std::memcpy(&element, pointers[lane] + i * sizeof element, sizeof element);
      return to_lane(element);
    });
  }
}

template <class Element, class Base>
void Executor::store(Context& context, const Op& op) {
  Pointers pointers;
  context.executor->locate<Base>(op, pointers);
  for (unsigned i = 0; i < op.access.elements; ++i) {
    const Lanes<Stored<Element>>& values = context.at<Stored<Element>>(op.slots[1 + i]);
    for_active_lanes(context.active, [&](unsigned lane) {
      const auto element = static_cast<Element>(values[lane]);
      std::memcpy(pointers[lane] + i * sizeof element, &element, sizeof element);
    });
  }
}

Handler Executor::loader(Type type, bool has_wide_address) {
  const auto of = [&]<class Element>(Element) {
    return has_wide_address ? vectorised<load<Element, U64>>() : vectorised<load<Element, S32>>();
  };
  if (type.bytes() == 1) return type.is_signed() ? of(std::int8_t{}) : of(std::uint8_t{});
  if (type.bytes() == 2) return type.is_signed() ? of(std::int16_t{}) : of(std::uint16_t{});
  return type.bytes() == 4 ? of(U32{}) : of(U64{});
}

Handler Executor::storer(Type type, bool has_wide_address) {
  const auto of = [&]<class Element>(Element) {
    return has_wide_address ? vectorised<store<Element, U64>>() : vectorised<store<Element, S32>>();
  };
  if (type.bytes() <= 2) return type.bytes() == 1 ? of(std::uint8_t{}) : of(std::uint16_t{});
  return type.bytes() == 4 ? of(U32{}) : of(U64{});
}

/// Its operands are the address, the result, the operand and what a compare-and-swap expects.
void Executor::update_atomically(Context& context, const Op& op) {
  using emulator::AtomicOperation;
  Executor& self = *context.executor;
  const MemoryAccess& access = op.access;
  Pointers pointers;
  self.locate<U64>(op, pointers);
  // The seed chooses the order in which the lanes are served.
  const auto order = static_cast<unsigned>(self.session_.random.below(kLanes));
  for (unsigned turn = 0; turn < kLanes; ++turn) {
    const unsigned lane = turn ^ order;
    if ((context.active >> lane & 1) == 0) continue;
    const Region region = self.region_of(context.at<U64>(op.slots[0])[lane] + op.offset);
    emulator::Atomic what{access.operation, access.number, access.element_bytes, access.scope,
                          context.at<U64>(op.slots[2])[lane], context.at<U64>(op.slots[3])[lane]};
    const emulator::Access checked{pointers[lane], what.bytes, access.kind, self.site_of(op), true,
                                   what.operation == AtomicOperation::kCompareExchange};
    self.enter_lane(lane);
    if (self.is_checked_ && pointers[lane] != self.nowhere_.data()) {
      // An exchange reads, and what it learns may be what orders it.
      self.ordering_.acquire(pointers[lane], what.scope);
      if (emulator::Buffer* const buffer = self.buffer_at(op, region, pointers[lane]))
        self.checker_.check_kernel_access(*buffer, checked);
    }
    const U64 operand = what.operand;
    if (what.number == emulator::Number::kFloat && what.bytes == sizeof(float)) {
      U32 old = 0;
      std::memcpy(&old, pointers[lane], sizeof old);
      what.operand = atomic_sum(old, operand, region.space != StateSpace::kShared);
      what.operation = AtomicOperation::kExchange;
    }
    const emulator::AtomicOutcome outcome = perform(pointers[lane], what);
    context.at<U64>(op.slots[1])[lane] = outcome.old;
    self.after_strong_access(checked, what.scope, lane, operand, outcome.changed);
    if (self.tally_ != nullptr) self.tally_->note_atomic();
  }
}

void Executor::fence(Context& context, const Op& op) {
  Executor& self = *context.executor;
  if (!self.is_checked_) return;
  self.warp_->has_history = true;
  for_each_lane(context.active, [&](unsigned lane) {
    self.enter_lane(lane);
    self.ordering_.fence(op.access.scope);
  });
}

}  // namespace driftlock::ptx
