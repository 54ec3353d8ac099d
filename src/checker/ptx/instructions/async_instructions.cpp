// `cp.async` and `mbarrier`, as Thrust's transform and libcu++'s barriers and pipelines use them.

#include "src/checker/ptx/execution/executor.hpp"
#include "src/checker/ptx/instructions/integers.hpp"

namespace driftlock::ptx {
namespace {

Value use_barrier(Decoder& d, BarrierAction action, Value address, Value number, Value bytes) {
  const Value result = d.new_register(false);
  Op& op =
      d.emit(plain<chained<Executor::use_barrier>>(), std::array{result, address, number, bytes});
  op.mode = static_cast<U32>(action);
  op.access.element_bytes = sizeof(U64);
  d.end_block(Exit::kYield);
  return result;
}

void wait_for_copies(Decoder& d, U32 commits) {
  d.emit(plain<chained<Executor::wait_for_copies>>(), {}, 0).mode = commits;
}

void copy_in_bulk(Decoder& d) {
  if (d.take_space() != StateSpace::kShared || d.take_space() != StateSpace::kGlobal)
    d.lack("bulk copies other than from global to shared memory");
  d.require_one_of({"mbarrier::complete_tx::bytes"});
  const std::array operands{generic_address(d, 0, StateSpace::kShared),
                            generic_address(d, 1, StateSpace::kGlobal), d.read(2, kU32),
                            generic_address(d, 3, StateSpace::kShared)};
  d.emit(plain<chained<Executor::start_copy>>(), operands, 0).access.element_bytes = 16;
}

/// The barrier waits for the thread's copies too. Without `.noinc` that is no arrival.
void copy_and_arrive(Decoder& d) {
  d.require_one_of({"arrive"});
  const Value barrier = generic_address(d, 0, d.take_space());
  take_integer_type(d, 64);
  wait_for_copies(d, 0);
  use_barrier(d, BarrierAction::kArrive, barrier, d.literal(d.take("noinc") ? 1 : 0), d.literal(0));
}

void copy(Decoder& d) {
  d.require_one_of({"async"});
  if (d.take("bulk")) return copy_in_bulk(d);
  if (d.take("mbarrier")) return copy_and_arrive(d);
  if (d.take("wait_all")) return wait_for_copies(d, 0);
  if (d.take("commit_group")) {
    d.emit(plain<chained<Executor::commit_copies>>(), {}, 0);
    return;
  }
  if (d.take("wait_group")) {
    const std::optional<U64> may_stay = d.literal_of(d.read(0, kU32));
    if (!may_stay) d.fail("it needs a number");
    return wait_for_copies(d, *may_stay + 1);
  }
  d.require_one_of({"ca", "cg"});
  for (const char* hint : {"L2::64B", "L2::128B", "L2::256B"}) d.take(hint);
  if (d.take_space() != StateSpace::kShared || d.take_space() != StateSpace::kGlobal)
    d.fail("it copies from global to shared memory");
  const U64 bytes = d.literal_of(d.read(2, kU32)).value_or(0);
  if (bytes != 4 && bytes != 8 && bytes != 16) d.fail("it copies 4, 8 or 16 bytes");
  const std::array operands{generic_address(d, 0, StateSpace::kShared),
                            generic_address(d, 1, StateSpace::kGlobal),
                            d.read(d.operand_count() > 3 ? 3 : 2, kU32)};
  Op& op = d.emit(plain<chained<Executor::start_copy>>(), operands, 0);
  op.mode = op.access.element_bytes = bytes;
}

void mbarrier(Decoder& d) {
  const bool announces = d.take("expect_tx");
  const unsigned action =
      announces && !d.has("arrive") && !d.has("arrive_drop")
          ? 6
          : d.require_one_of({"init", "inval", "arrive", "arrive_drop", "test_wait", "try_wait"});
  d.take_one_of({"relaxed", "acquire", "release"});
  d.take_one_of({"cta", "cluster"});
  const StateSpace space = d.take_space();
  const Type type = take_integer_type(d, 64);
  const bool has_result = action >= 2 && action <= 5;
  const Value address = generic_address(d, has_result ? 1 : 0, space);
  const Value none = d.literal(0);
  if (action == 0) use_barrier(d, BarrierAction::kInitialise, address, d.read(1, kU32), none);
  if (action == 6) use_barrier(d, BarrierAction::kArrive, address, none, d.read(1, kU32));
  if (!has_result) return;
  if (action >= 4) {
    const Value phase = d.take("parity") ? d.read(2, kU32) : d.resized(d.read(2, type), false);
    if (action == 5 && d.operand_count() > 3) d.read(3, kU32);  // How long a GPU may wait.
    return d.write(0, kPredicate, use_barrier(d, BarrierAction::kTest, address, phase, none));
  }
  d.take("noComplete");
  const Value given = d.operand_count() > 2 ? d.read(2, kU32) : d.literal(1);
  const Value phase =
      use_barrier(d, action == 2 ? BarrierAction::kArrive : BarrierAction::kArriveAndLeave, address,
                  announces ? d.literal(1) : given, announces ? given : none);
  d.write(0, type, d.resized(phase, true));
}

}  // namespace

Instructions async_instructions() { return {{"cp", copy}, {"mbarrier", mbarrier}}; }

}  // namespace driftlock::ptx
