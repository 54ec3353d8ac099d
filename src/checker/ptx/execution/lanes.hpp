#pragma once

// Turns a function of one lane's values into the handler that applies it to a warp.

#include "src/checker/ptx/decoding/code.hpp"

#include <utility>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

/// A loop in which no lane reads what another writes, so the compiler may vectorise it.
#if defined(__clang__)
#define DRIFTLOCK_INDEPENDENT  // It tests that by itself, and warns if it is told to.
#else
#define DRIFTLOCK_INDEPENDENT _Pragma("GCC ivdep")
#endif
#define DRIFTLOCK_FOR_ALL_LANES(lane) \
  DRIFTLOCK_INDEPENDENT for (unsigned lane = 0; lane < kLanes; ++lane)

namespace driftlock::ptx {

class Executor;

template <class T>
using Stored = std::conditional_t<sizeof(T) == 8, U64, U32>;

template <class T>
inline constexpr Lanes<T> kLaneBits = [] {
  Lanes<T> bits{};
  for (unsigned lane = 0; lane < kLanes; ++lane) bits[lane] = T{1} << lane;
  return bits;
}();

/// The registers of the warp that is running, and which of its lanes take part.
struct Context {
  template <class T>
  [[nodiscard]] Lanes<T>& at(Slot slot) const {
    return *reinterpret_cast<Lanes<T>*>(bases[slot & 1] + slot);
  }

  /// Gives each active lane `value_of(lane)`, which may read that lane of any register. The other
  /// lanes keep their values, except in the scratch area, where they have none.
  template <class T, class ValueOf>
  void write(Slot slot, ValueOf value_of) const {
    Lanes<T>& target = at<T>(slot);
    if (is_scratch(slot)) {
      DRIFTLOCK_FOR_ALL_LANES(lane) target[lane] = value_of(lane);
      return;
    }
    const T lanes = active;
    DRIFTLOCK_FOR_ALL_LANES(lane) {
      const T keep = (lanes & kLaneBits<T>[lane]) == 0 ? ~T{0} : 0;
      target[lane] = (target[lane] & keep) | (value_of(lane) & ~keep);
    }
  }
  template <class T>
  void write(Slot slot, const Lanes<T>& values) const {
    write<T>(slot, [&](unsigned lane) { return values[lane]; });
  }

  /// The active lanes for which a predicate holds.
  [[nodiscard]] Mask lanes_where(Slot predicate) const {
    const Lanes<U32>& values = at<U32>(predicate);
    Mask lanes = 0;
    for (unsigned lane = 0; lane < kLanes; ++lane) lanes |= values[lane] & kLaneBits<U32>[lane];
    return lanes & active;
  }

  /// What an even and an odd slot are added to.
  std::array<std::byte*, 2> bases{};
  Mask active = 0;

  // The handlers go on into further blocks, for as long as the lanes stay together, no other lanes
  // of the warp have a lower rank, and these counts last.
  U32 next_rank = 0;
  int blocks_left = 0, loop_turns_left = 0;
  // Then they leave the last operation that ran, and the lanes that take its second edge.
  const Op* last = nullptr;
  Mask taking = 0;
  /// A load sets this to end the chain within a block, so that the rest can run step by step.
  bool is_interrupted = false;

  Executor* executor = nullptr;
};

template <class T>
T from_lane(Stored<T> bits) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<T>(bits);
  } else {
    return static_cast<T>(bits);
  }
}

template <class T>
Stored<T> to_lane(T value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value ? ~U32{0} : 0;
  } else if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<Stored<T>>(value);
  } else {
    return static_cast<Stored<T>>(value);
  }
}

/// Does an operation, and then jumps to the next one's handler. With a jump in each handler, the
/// processor foresees them far better than it does one call in a loop.
template <Action kAction>
void chained(Context& context, const Op* op) {
  kAction(context, *op);
  op[1].run(context, op + 1);
}

template <Action kLoad>
void chained_unless_interrupted(Context& context, const Op* op) {
  kLoad(context, *op);
  if (context.is_interrupted) [[unlikely]] {
    context.last = op;
    return;
  }
  op[1].run(context, op + 1);
}

inline void end_chain(Context& context, const Op* op) { context.last = op; }

// Handlers leave the upper halves of AVX's registers in use for one another, as clearing them takes
// a fifth of their time. On some processors that slows down all code that is not for AVX.
#if defined(__x86_64__)
inline bool has_avx2() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
         __builtin_cpu_supports("bmi2");
}

__attribute__((target("avx"), noinline)) inline void clear_upper_halves() { _mm256_zeroupper(); }

/// For a vectorised handler, before it calls a function that is not inlined.
inline void leave_vectors() {
  if (__builtin_cpu_supports("avx")) clear_upper_halves();
}

template <Handler kHandler>
__attribute__((target("avx2,fma,bmi,bmi2"), flatten)) void with_avx2(Context& context,
                                                                     const Op* op) {
  kHandler(context, op);
}

template <Handler kHandler>
__attribute__((target("avx"))) void after_avx2(Context& context, const Op* op) {
  _mm256_zeroupper();
  kHandler(context, op);
}

/// The handler compiled for AVX2, where the processor has it. The results are the same.
template <Handler kHandler>
Handler vectorised() {
  return has_avx2() ? with_avx2<kHandler> : kHandler;
}

/// For any other handler.
template <Handler kHandler>
Handler plain() {
  return has_avx2() ? after_avx2<kHandler> : kHandler;
}
#else
inline void leave_vectors() {}
template <Handler kHandler>
Handler vectorised() {
  return kHandler;
}
template <Handler kHandler>
Handler plain() {
  return kHandler;
}
#endif

/// The end of a block that jumps or branches.
inline void follow(Context& context, const Op* op, Mask taking) {
  const auto may_take = [&](const Edge& edge) {
    context.loop_turns_left -= edge.is_back ? 1 : 0;
    return edge.rank < context.next_rank && context.loop_turns_left > 0 &&
           --context.blocks_left > 0;
  };
  // Two branches, and no index, so that the processor runs ahead while `taking` is worked out.
  if (taking == 0) {
    if (const Edge& edge = op->edges[0]; may_take(edge))
      return edge.target->run(context, edge.target);
  } else if (taking == context.active) {
    if (const Edge& edge = op->edges[1]; may_take(edge))
      return edge.target->run(context, edge.target);
  }
  context.taking = taking;
  context.last = op;
  leave_vectors();
}

/// `Function` is a lambda that captures nothing. It is applied to idle lanes too, so it must be
/// defined for any bits.
template <class Function, class = decltype(&Function::operator())>
struct Lanewise;

template <class Function, class Result, class... Arguments>
struct Lanewise<Function, Result (Function::*)(Arguments...) const> {
  static constexpr bool kIsComparison = std::is_same_v<Result, bool>;
  static constexpr bool kIsWide = sizeof(Result) == 8;
  [[maybe_unused]] static constexpr std::array kAreWide{(sizeof(Arguments) == 8)...};

  static void run(Context& context, const Op* op) { chained<compute>(context, op); }

  /// For a comparison that ends a block. The sources are then the first operands.
  static void branch(Context& context, const Op* op) {
    const auto value_of =
        reader(context, op->slots.data(), std::index_sequence_for<Arguments...>());
    Mask lanes = 0;
    for (unsigned lane = 0; lane < kLanes; ++lane) lanes |= value_of(lane) & kLaneBits<U32>[lane];
    follow(context, op, lanes & context.active);
  }

 private:
  static void compute(Context& context, const Op& op) {
    context.write<Stored<Result>>(
        op.slots[0], reader(context, &op.slots[1], std::index_sequence_for<Arguments...>()));
  }

  template <std::size_t... kIndices>
  static auto reader(const Context& context, const Slot* slots,
                     std::index_sequence<kIndices...> /*all*/) {
    return [... sources = context.at<Stored<Arguments>>(slots[kIndices]).data()](unsigned lane) {
      return to_lane(Function()(from_lane<Arguments>(sources[lane])...));
    };
  }
};

}  // namespace driftlock::ptx
