// Follows undefined values through a warp's registers, and reports them only where they are used:
// in a branch, in an address, in an atomic, or as a result in global memory. Kernels often load a
// word that nothing wrote, or shuffle from a lane that is gone, and then drop the value.
//
// Each such lane of a register has a mark, which is twice the number of the value's Origin. It is
// odd once arithmetic has been done on the value. A warp that holds any mark runs one operation at
// a time.

#include "src/checker/ptx/execution/executor.hpp"

#include <fmt/core.h>

#include <cstring>
#include <filesystem>

namespace driftlock::ptx {
namespace {

/// Of a register that has not been written. Its origin is the first, which has no line.
constexpr U32 kFreshMark = 0;
constexpr U32 kComputed = 1;

}  // namespace

void Executor::begin_tracking() {
  if (std::exchange(warp_->has_undefined, true)) return;
  if (origins_.empty()) origins_.emplace_back();
  warp_->undefined.resize(code_.register_bytes / sizeof(Lanes<U32>) + 1);
  undefined_in_scratch_.resize(code_.scratch_bytes / sizeof(Lanes<U32>) + 1);
  for (auto* const registers : {&warp_->undefined, &undefined_in_scratch_}) {
    for (Undefined& each : *registers) each.lanes = 0;
  }
  warp_->undefined_values.lanes = 0;
}

void Executor::undefine_registers() {
  if (std::ranges::none_of(code_.places, &Place::has_users_line) &&
      std::ranges::any_of(code_.places, &Place::is_librarys))
    return;
  begin_tracking();
  for (const auto& [slot, is_wide] : code_.unwritten_registers) {
    std::fill_n(context_.bases[0] + slot, is_wide ? sizeof(Lanes<U64>) : sizeof(Lanes<U32>),
                poison_);
    undefined_in(slot).lanes = warp_->all;
    undefined_in(slot).marks.fill(kFreshMark);
  }
}

U32 Executor::mark_of(const Origin& origin) {
  // Beyond this, a report may name another thread than the one that used the value.
  constexpr std::size_t kMostOrigins = 1 << 18;
  if (origins_.size() >= kMostOrigins) {
    const auto alike = std::find_if(origins_.rbegin(), origins_.rend(), [&](const Origin& each) {
      return each.kind == origin.kind && each.party.stamp.site == origin.party.stamp.site;
    });
    if (alike - origins_.rbegin() < 256) return 2 * (origins_.rend() - alike - 1);
  }
  origins_.push_back(origin);
  return 2 * (origins_.size() - 1);
}

/// Within a load.
void Executor::undefine(Slot slot, unsigned lane, U32 mark) {
  context_.is_interrupted |= !warp_->has_undefined;
  begin_tracking();
  undefined_in(slot).lanes |= Mask{1} << lane;
  undefined_in(slot).marks[lane] = mark;
}

void Executor::undefine_by_read(const Op& op, Slot slot, unsigned lane, emulator::Place place,
                                unsigned bytes) {
  const emulator::Party reader = party("read", *warp_, Mask{1} << lane, site_of(op));
  findings_.report(
      HazardKind::kUninitialisedRead, {reader}, [] { return ""; }, place, Severity::kHarmless);
  if (origins_.empty()) origins_.emplace_back();
  const auto stored = stored_marks_.find(place.buffer->memory.data() + place.offset);
  undefine(slot, lane,
           stored != stored_marks_.end() ? stored->second
                                         : mark_of({Origin::kMemory, reader, place, bytes}));
}

void Executor::check_local_reads(const Op& op, const Pointers& pointers, Mask lanes) {
  if (is_program_) load_local_poison(op, pointers, lanes);
  if (!warp_->local_marks.empty()) load_local_marks(op, pointers, lanes);
}

/// Local memory has no shadow. It starts as poison, which a whole word hardly holds by chance.
void Executor::load_local_poison(const Op& op, const Pointers& pointers, Mask lanes) {
  const unsigned size = op.access.element_bytes;
  if (size < 4 || code_.places[op.place].is_librarys) return;
  const U64 poison = static_cast<U64>(poison_) * 0x0101010101010101 >> (64 - 8 * size);
  for_each_lane(lanes, [&](unsigned lane) {
    for (unsigned i = 0; i < op.access.elements; ++i) {
      U64 value = 0;
      std::memcpy(&value, pointers[lane] + std::size_t{i} * size, size == 8 ? 8 : 4);
      if (value == poison) undefine(op.slots[1 + i], lane, kFreshMark);
    }
  });
}

/// As in other memory, eight bytes may be a struct with padding, and a copy uses nothing.
void Executor::load_local_marks(const Op& op, const Pointers& pointers, Mask lanes) {
  const std::size_t size = op.access.element_bytes;
  for (unsigned i = 0; i < op.access.elements; ++i) {
    for_each_lane(lanes, [&](unsigned lane) {
      const std::byte* const address = pointers[lane] + i * size;
      const auto first = warp_->local_marks.lower_bound(address);
      const std::size_t marked =
          std::distance(first, warp_->local_marks.lower_bound(address + size));
      if (marked == 0 || (marked < size && size >= 8)) return;
      if ((op.access.copied_elements >> i & 1) != 0) {
        has_copied_unwritten_ = true;
      } else {
        undefine(op.slots[1 + i], lane, first->second);
      }
    });
  }
}

void Executor::note_local_addresses(const Op& op, const Pointers& pointers, Mask lanes) {
  for (unsigned i = 0; i < op.access.elements; ++i) {
    for_each_lane(lanes, [&](unsigned lane) {
      if (context_.at<U64>(op.slots[1 + i])[lane] - (kLocalWindow + kLocalStart) < local_bytes_)
        stored_locals_[pointers[lane] + i * sizeof(U64)] = id_of(*warp_, lane);
    });
  }
}

/// The address of a local variable means nothing to any other thread.
void Executor::undefine_foreign_locals(const Op& op, const Pointers& pointers, Mask lanes) {
  for (unsigned i = 0; i < op.access.elements; ++i) {
    for_each_lane(lanes, [&](unsigned lane) {
      const auto stored = stored_locals_.find(pointers[lane] + i * sizeof(U64));
      if (stored == stored_locals_.end() || stored->second == id_of(*warp_, lane)) return;
      U64 value = 0;
      std::memcpy(&value, stored->first, sizeof value);
      if (value - (kLocalWindow + kLocalStart) >= local_bytes_) return;
      if (origins_.empty()) origins_.emplace_back();
      undefine(
          op.slots[1 + i], lane,
          mark_of({Origin::kForeignLocal, party("read", *warp_, Mask{1} << lane, site_of(op))}));
    });
  }
}

void Executor::undefine_by_shuffle(const Op& op, Mask members) {
  shuffled_.lanes = 0;
  for_each_lane(members, [&](unsigned lane) {
    const U32 source = warp_->arguments[lane] % kLanes;
    if ((members >> source & 1) != 0) {
      if (!warp_->has_undefined || (warp_->undefined_values.lanes >> source & 1) == 0) return;
      shuffled_.marks[lane] = warp_->undefined_values.marks[source];
    } else {
      // CUB's own kernels drop what they get from such lanes.
      if (code_.places[op.place].is_only_librarys()) return;
      const emulator::Party who = party("warp collective", *warp_, Mask{1} << lane, site_of(op));
      findings_.report(
          HazardKind::kIncompleteCollective, {who}, [] { return ""; }, {}, Severity::kHarmless);
      begin_tracking();
      shuffled_.marks[lane] = mark_of({Origin::kShuffle, who, {}, source});
    }
    shuffled_.lanes |= Mask{1} << lane;
  });
}

void Executor::set_undefined(Slot slot, const Undefined& values) {
  Undefined& target = undefined_in(slot);
  const Mask lanes = values.lanes & context_.active;
  target.lanes = (is_scratch(slot) ? 0 : target.lanes & ~context_.active) | lanes;
  for_each_lane(lanes, [&](unsigned lane) { target.marks[lane] = values.marks[lane]; });
}

/// Those in which an operand can change the result.
Mask Executor::lanes_that_heed(const Op& op, unsigned operand) {
  if (op.flow == Flow::kSelect && operand > 1) {
    const Mask first = context_.lanes_where(op.slots[1]);
    return operand == 2 ? first : ~first;
  }
  if (op.flow != Flow::kAnd && op.flow != Flow::kOr) return kAllLanes;
  const Slot other = op.slots[3 - operand];
  const Mask holding = context_.lanes_where(other);
  return undefined_in(other).lanes | (op.flow == Flow::kAnd ? holding : ~holding);
}

/// Compilers leave parts of registers unwritten on purpose, and libraries leave whole ones so. A
/// local variable is therefore followed only through the user's own arithmetic.
Undefined Executor::combined_sources(const Op& op) {
  Undefined result;
  for (unsigned i = op.operands; i-- > 1;) {
    const Undefined& source = undefined_in(op.slots[i]);
    Mask lanes = source.lanes & context_.active;
    if (lanes == 0) continue;
    lanes &= lanes_that_heed(op, i);
    const bool computes = op.flow == Flow::kArithmetic || (op.flow == Flow::kSelect && i == 1);
    U32 named = kFreshMark;
    for_each_lane(lanes, [&](unsigned lane) {
      U32 mark = source.marks[lane];
      if (op.flow == Flow::kBits && mark == kFreshMark) return;
      if (computes && mark == kFreshMark) {
        if (named == kFreshMark)
          named = mark_of({.party = party("read", *warp_, lanes, site_of(op))});
        mark = named;
      }
      result.lanes |= Mask{1} << lane;
      result.marks[lane] = mark | (computes ? kComputed : 0);
    });
  }
  return result;
}

void Executor::trace_step(const Op& op) {
  Mask any = 0;
  for (unsigned i = 0; i < op.operands; ++i) any |= undefined_in(op.slots[i]).lanes;
  if (op.exit == Exit::kShuffle) {
    const Undefined& values = undefined_in(op.slots[2]);
    Undefined& brought = warp_->undefined_values;
    brought.lanes = (brought.lanes & ~context_.active) | (values.lanes & context_.active);
    for_each_lane(values.lanes & context_.active,
                  [&](unsigned lane) { brought.marks[lane] = values.marks[lane]; });
  }
  if (any == 0) return;
  if (op.flow != Flow::kUse && op.flow < Flow::kLoad) {
    if (op.written != 0) set_undefined(op.slots[0], combined_sources(op));
    return;
  }
  // A load or a store uses only its address.
  for (unsigned i = 0; i < (op.flow == Flow::kUse ? op.operands : 1); ++i) {
    const Undefined& source = undefined_in(op.slots[i]);
    if ((op.written >> i & 1) != 0 || (op.exit == Exit::kShuffle && i == 2)) continue;
    for_each_lane(source.lanes & context_.active,
                  [&](unsigned lane) { report_use(op, source.marks[lane]); });
  }
  for (unsigned i = 0; i < op.operands; ++i) {
    if ((op.written >> i & 1) != 0) set_undefined(op.slots[i], {});
  }
}

/// Runs the rest of a basic block.
void Executor::run_step_by_step(const Op* op) {
  for (; op->exit == Exit::kNone; ++op) {
    trace_step(*op);
    const Op& alone = code_.single_steps[2 * (op - code_.ops.data())];
    alone.run(context_, &alone);
  }
  trace_step(*op);
  context_.blocks_left = 1;
  op->run(context_, op);
  // The scratch area has no value that outlasts a block.
  const bool is_over = warp_->in_collective_lanes == 0 && op->exit != Exit::kShuffle &&
                       std::ranges::none_of(warp_->undefined, &Undefined::lanes);
  if (is_over) warp_->has_undefined = false;
}

/// Returns the lanes whose store leaves the memory undefined.
Mask Executor::store_undefined(const Op& op, const Region& region, unsigned element, Mask lanes) {
  const auto address_of = [&](unsigned lane) {
    return pointers_[lane] + std::size_t{element} * op.access.element_bytes;
  };
  const bool is_shared = region.space == StateSpace::kShared && !op.access.is_strong();
  if (is_shared && !stored_marks_.empty())
    for_each_lane(lanes, [&](unsigned lane) { stored_marks_.erase(address_of(lane)); });
  std::map<const std::byte*, U32>& local_marks = warp_->local_marks;
  if (region.space == StateSpace::kLocal && !local_marks.empty()) {
    for_each_lane(lanes, [&](unsigned lane) {
      local_marks.erase(local_marks.lower_bound(address_of(lane)),
                        local_marks.lower_bound(address_of(lane) + op.access.element_bytes));
    });
  }
  if (!warp_->has_undefined) return 0;
  const Slot slot = op.slots[1 + element];
  const Undefined& values = undefined_in(slot);
  Mask passed_on = 0;
  for_each_lane(lanes & values.lanes, [&](unsigned lane) {
    const U32 mark = values.marks[lane];
    const Origin::Kind kind = origins_[mark / 2].kind;
    if (region.space == StateSpace::kLocal && kind != Origin::kMemory) {
      // The poison shows it again when it is loaded.
      const std::size_t bytes = op.access.element_bytes == 8 ? 8 : 4;
      std::fill_n(context_.bases[slot & 1] + slot + lane * bytes, bytes, poison_);
    } else if (region.space == StateSpace::kLocal) {
      for (unsigned i = 0; i < op.access.element_bytes; ++i)
        local_marks[address_of(lane) + i] = mark;
    } else if (mark == kFreshMark) {
      // A struct is being copied, with a member that nobody needs.
    } else if (is_shared) {
      stored_marks_[address_of(lane)] = mark;
      passed_on |= Mask{1} << lane;
    } else {
      report_use(op, mark);
    }
  });
  return passed_on;
}

void Executor::report_use(const Op& op, U32 mark) {
  Origin origin = origins_[mark / 2];
  const Place& place = code_.places[op.place];
  if (origin.kind != Origin::kMemory && place.is_librarys) return;
  if (origin.party.stamp.site == emulator::kNoSite)
    origin.party = party("read", *warp_, context_.active, site_of(op));
  const auto [kind, cause] = [&]() -> std::pair<HazardKind, const char*> {
    switch (origin.kind) {
      case Origin::kMemory:
        return {HazardKind::kUninitialisedRead, "{} bytes are read that were never written"};
      case Origin::kShuffle:
        return {HazardKind::kIncompleteCollective,
                "a shuffle reads lane {}, which has exited or is not in its mask"};
      case Origin::kForeignLocal:
        return {HazardKind::kInvalidAccess,
                "a thread takes the address of another thread's local variable"};
      default:
        return {HazardKind::kUninitialisedRead,
                "a local variable is read before anything is written to it"};
    }
  }();
  const auto message = [&, cause = cause] {
    std::string text = fmt::format(fmt::runtime(cause), origin.number);
    if (!place.has_users_line) return text;
    return fmt::format("{}, and the value is used at {}:{}", text,
                       std::filesystem::path(place.lines[0].file).filename().string(),
                       place.lines[0].line);
  };
  findings_.report(kind, {origin.party}, message, origin.place);
}

}  // namespace driftlock::ptx
