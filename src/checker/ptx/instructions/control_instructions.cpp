// Branches, barriers and the collectives of a warp.

#include "src/checker/ptx/execution/executor.hpp"
#include "src/checker/ptx/instructions/integers.hpp"

#include <algorithm>

namespace driftlock::ptx {
namespace {

void jump(Decoder& d) {
  d.take("uni");
  d.jump(d.label_named(d.operand(0)));
}

void emit_trap(Decoder& d) {
  d.emit(plain<chained<Executor::trap>>(), {}, 0).access.element_bytes = 1;
  d.end_block(Exit::kReturn);
}

void jump_by_index(Decoder& d) {
  d.require_one_of({"idx"});
  d.take("uni");
  const Value index = d.read(0, kU32);
  U32 number = 0;
  for (const Operand& target : d.branch_targets(d.operand(1))) {
    d.branch(d.apply([](U32 a, U32 b) { return a == b; }, index, d.literal(number++)), true,
             d.label_named(target));
  }
  emit_trap(d);
}

void call(Decoder& d) {
  d.take("uni");
  d.call();
}

void return_from_function(Decoder& d) {
  d.take("uni");
  d.return_from_function();
}

void sleep(Decoder& d) {
  d.read(0, take_integer_type(d, 32, 32));
  d.end_block(Exit::kYield);
}

/// A launch starts only when the one before it has finished, so there is nothing to wait for.
void control_dependent_grid(Decoder& d) {
  if (d.require_one_of({"wait", "launch_dependents"}) == 0) d.note_wait_for_previous_kernel();
}

Value active_lanes(Decoder& d) {
  return d.compute(plain<chained<Executor::read_fact>>(), false, {},
                   static_cast<U32>(ThreadFact::kActiveLanes));
}

void read_active_lanes(Decoder& d) {
  const Value lanes = d.new_register(false);
  d.emit(plain<chained<Executor::read_active_mask>>(), std::array{lanes}).access.element_bytes = 1;
  d.write(0, take_integer_type(d, 32, 32), lanes);
}

Value collective(Decoder& d, Exit kind, Value mask, Value value, Value argument,
                 Scalar reduce = nullptr) {
  const Value result = d.new_register(false);
  d.end_block(kind, {result, mask, value, argument}).scalar = reduce;
  return result;
}

Value ballot(Decoder& d, Value mask, Value predicate) {
  return collective(d, Exit::kBallot, mask, predicate, predicate);
}

void barrier(Decoder& d) {
  if (d.take("warp")) {
    d.require_one_of({"sync"});
    const Value mask = d.read(0, kU32);
    collective(d, Exit::kSyncWarp, mask, mask, mask);
    return;
  }
  d.take("cta");
  d.take("aligned");
  const bool reduces = d.require_one_of({"sync", "red"}) == 1;
  const std::size_t first = reduces ? 1 : 0;
  const bool has_count = d.operand_count() > (reduces ? 3 : 1);
  const Value given = d.read(first, kU32);
  std::optional<U64> number = d.literal_of(given);
  if (!number && (has_count || !d.is_for_program())) d.lack("barriers whose number is computed");
  // With -G, even the usual barrier's zero comes in a register.
  if (!number) {
    number = 0;
    d.complain_where(d.apply([](U32 n) { return n != 0; }, given),
                     {HazardKind::kDivergentBarrier, Severity::kWarning,
                      "a barrier's number is computed, and is not compared between the threads"});
  }
  const Value threads = has_count ? d.read(first + 1, kU32) : d.literal(0);
  const Value count = d.new_register(false);
  if (!reduces) {
    d.end_block(Exit::kBarrier, {count, d.literal(0), threads}).mode = *number;
    return;
  }
  const unsigned operation = d.require_one_of({"popc", "or", "and"});
  const Type type = d.take_type();
  d.require_type(type == (operation == 0 ? kU32 : kPredicate));
  Value predicate = d.read(has_count ? 3 : 2, kPredicate);
  if (operation == 2) predicate = d.apply([](U32 a) { return ~a; }, predicate);
  d.end_block(Exit::kBarrier, {count, predicate, threads}).mode = *number;
  d.write(0, type,
          operation == 0   ? count
          : operation == 1 ? d.apply([](U32 n) { return n != 0; }, count)
                           : d.apply([](U32 n) { return n == 0; }, count));
}

/// Without `.sync`, as before Volta, whichever lanes are active take part.
Value read_mask(Decoder& d, std::size_t index) {
  return d.take("sync") ? d.read(index, kU32) : active_lanes(d);
}

/// Writes `d` or `d|p`.
void write_with_predicate(Decoder& d, Type type, Value value, Value predicate) {
  const Operand& result = d.operand(0);
  if (result.kind != Operand::kEither) return d.write(result, type, value);
  d.write(result.items[0], type, value);
  d.write(result.items[1], kPredicate, predicate);
}

/// The lane that a shuffle reads, or all ones if that lies outside the lane's segment.
U32 source_lane(U32 lane, U32 operand, U32 bounds, U32 mode) {
  const U32 segment = bounds >> 8 & 31;
  const U32 first = lane & segment;
  const auto limit = static_cast<S32>(first | (bounds & 31 & ~segment));
  const U32 step = operand & 31;
  const auto source = static_cast<S32>(mode == 0   ? lane - step
                                       : mode == 1 ? lane + step
                                       : mode == 2 ? lane ^ step
                                                   : first | (step & ~segment));
  return (mode == 0 ? source >= limit : source <= limit) ? source : ~0U;
}

void shuffle(Decoder& d) {
  const unsigned mode = d.require_one_of({"up", "down", "bfly", "idx"});
  const Type type = take_integer_type(d, 32, 32);
  // CUDA's headers pass 32 less the width, above the lowest eight bits.
  const auto has_bad_width = [](U32 bounds) {
    const U32 width = 32 - (bounds >> 8);
    return width - 1 >= 32 || (width & (width - 1)) != 0;
  };
  const Value bounds = d.read(3, kU32);
  if (const std::optional<U64> known = d.literal_of(bounds); !known || has_bad_width(*known)) {
    d.complain_where(
        d.apply(has_bad_width, bounds),
        {HazardKind::kIncompleteCollective, Severity::kFault, emulator::kShuffleWidthText});
  }
  const Value lane = d.special("%laneid");
  const Value found = d.apply([](U32 a, U32 b, U32 c, U32 m) { return source_lane(a, b, c, m); },
                              lane, d.read(2, kU32), bounds, d.literal(mode));
  const Value source =
      d.apply([](U32 other, U32 own) { return other == ~0U ? own : other; }, found, lane);
  const Value result = collective(d, Exit::kShuffle, read_mask(d, 4), d.read(1, type), source);
  if (d.operand(0).kind != Operand::kEither) return d.write(0, type, result);
  write_with_predicate(d, type, result, d.apply([](U32 other) { return other != ~0U; }, found));
}

void vote(Decoder& d) {
  const unsigned mode = d.require_one_of({"ballot", "any", "all", "uni"});
  const Type type = d.take_type();
  d.require_type(mode == 0 ? type.is_integer() && type.bits == 32 : type == kPredicate);
  const Value mask = read_mask(d, 2);
  const Value predicate = d.read(1, kPredicate);
  if (mode == 0) return d.write(0, type, ballot(d, mask, predicate));
  const Value ayes = mode == 2 ? d.literal(1) : ballot(d, mask, predicate);
  if (mode == 1) return d.write(0, type, d.apply([](U32 a) { return a != 0; }, ayes));
  const Value noes = ballot(d, mask, d.apply([](U32 a) { return ~a; }, predicate));
  d.write(0, type, d.apply([](U32 a, U32 b) -> bool { return (a == 0) | (b == 0); }, ayes, noes));
}

void match(Decoder& d) {
  const bool wants_all = d.require_one_of({"any", "all"}) == 1;
  const Value value = d.read(1, take_integer_type(d, 32));
  const Value mask = read_mask(d, 2);
  const Value upper = value.is_wide
                          ? d.apply([](U64 a) { return static_cast<U32>(a >> 32); }, value)
                          : d.literal(0);
  const Value alike = collective(d, Exit::kMatch, mask, d.resized(value, false), upper);
  if (!wants_all) return d.write(0, kU32, alike);
  const Value members = ballot(d, mask, d.literal(~0U));
  const Value all_alike = d.apply([](U32 a, U32 b) { return a == b; }, alike, members);
  write_with_predicate(d, kU32, selected(d, all_alike, members, d.literal(0)), all_alike);
}

template <class Combine, class T = U32>
U64 combined(U64 a, U64 b, U64 /*c*/, U32 /*mode*/) {
  return static_cast<U32>(Combine()(static_cast<T>(a), static_cast<T>(b)));
}

void reduce(Decoder& d) {
  using Least = decltype([](auto a, auto b) { return std::min(a, b); });
  using Most = decltype([](auto a, auto b) { return std::max(a, b); });
  const unsigned operation = d.require_one_of({"add", "and", "or", "xor", "min", "max"});
  const Type type = take_integer_type(d, 32, 32);
  const std::array<Scalar, 6> functions{combined<std::plus<>>,
                                        combined<std::bit_and<>>,
                                        combined<std::bit_or<>>,
                                        combined<std::bit_xor<>>,
                                        type.is_signed() ? combined<Least, S32> : combined<Least>,
                                        type.is_signed() ? combined<Most, S32> : combined<Most>};
  const Value value = d.read(1, type);
  d.write(0, type,
          collective(d, Exit::kReduce, read_mask(d, 2), value, value, functions[operation]));
}

/// The lowest lane is chosen.
void elect(Decoder& d) {
  const Value members = ballot(d, read_mask(d, 1), d.literal(~0U));
  const Value leader = d.apply([](U32 a) -> U32 { return std::countr_zero(a); }, members);
  write_with_predicate(d, kU32, leader,
                       d.apply([](U32 a, U32 b) { return a == b; }, leader, d.special("%laneid")));
}

}  // namespace

Instructions control_instructions() {
  return {{"bra", jump},
          {"brx", jump_by_index},
          {"call", call},
          {"ret", return_from_function},
          {"exit", [](Decoder& d) { d.end_block(Exit::kReturn); }},
          {"trap", emit_trap},
          {"nanosleep", sleep},
          {"griddepcontrol", control_dependent_grid},
          {"activemask", read_active_lanes},
          {"bar", barrier},
          {"barrier", barrier},
          {"shfl", shuffle},
          {"vote", vote},
          {"match", match},
          {"redux", reduce},
          {"elect", elect}};
}

}  // namespace driftlock::ptx
