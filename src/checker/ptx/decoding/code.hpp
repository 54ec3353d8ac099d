#pragma once

// A kernel as the executor runs it. Most calls are inlined, and each instruction has become a few
// operations, each of which does one simple thing for the 32 lanes of a warp.

#include <driftlock/base/hazard.hpp>
#include "src/checker/ptx/syntax/syntax.hpp"
#include "src/checker/races/ordering.hpp"

#include <array>
#include <bit>

namespace driftlock::ptx {

inline constexpr unsigned kLanes = 32;
/// A bit for each lane.
using Mask = U32;
inline constexpr Mask kAllLanes = ~Mask{0};

template <class Visit>
void for_each_lane(Mask lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<unsigned>(std::countr_zero(lanes)));
}

/// A register holds a U32 or a U64 for each lane. A narrower number lies in the low bits, and the
/// others may be anything. A predicate is all zeros or all ones.
template <class T>
using Lanes = std::array<T, kLanes>;

/// Where a register lies. An even slot is an offset in bytes among the warp's own registers. An odd
/// one, less 1, is an offset in the scratch area that all warps share. That holds the constants,
/// and the values that do not outlast their basic block, since warps take turns only between those.
using Slot = U32;

constexpr bool is_scratch(Slot slot) { return (slot & 1) != 0; }

// The generic addresses of the spaces that are not global. No host address is this high.
inline constexpr U64 kWindowBytes = U64{1} << 32;
inline constexpr U64 kSharedWindow = U64{1} << 48;
inline constexpr U64 kLocalWindow = kSharedWindow + 2 * kWindowBytes;
inline constexpr U64 kParameterWindow = kLocalWindow + 2 * kWindowBytes;
/// A thread's local memory starts here, so that no variable has the address 0.
inline constexpr U64 kLocalStart = U64{1} << 16;
/// Each shared variable starts in the middle of a range of its own, so an overrun shows.
inline constexpr U64 kSharedRangeBytes = U64{1} << 19;

/// What is added to an address in a state space to make it generic.
constexpr U64 window_of(StateSpace space) {
  return space == StateSpace::kShared  ? kSharedWindow
         : space == StateSpace::kLocal ? kLocalWindow
                                       : 0;
}

constexpr U64 shared_address_of(U64 variable) {
  return variable * kSharedRangeBytes + kSharedRangeBytes / 2;
}

struct Context;
struct Op;
using Action = void (*)(Context& context, const Op& op);
/// Runs an operation and the rest of its basic block; see `chained`.
using Handler = void (*)(Context& context, const Op* op);
/// One lane's part of an operation that is too rare or too branchy for vector code.
using Scalar = U64 (*)(U64 a, U64 b, U64 c, U32 mode);

/// An address is `index * scale + addend`, and then the operation's offset.
enum class Indexing : std::uint8_t {
  kWide,
  kSigned,  ///< These two extend an index of 32 bits first.
  kUnsigned,
  /// All is worked out in 32 bits. The result counts as signed, since shared addresses lie below
  /// 2^31.
  kNarrow,
};
/// Of a load or a store. It holds a constant, which is narrow only for kNarrow.
inline constexpr std::size_t kAddendSlot = 5;

struct MemoryAccess {
  StateSpace space = StateSpace::kGeneric;
  emulator::AccessKind kind = emulator::AccessKind::kRead;
  emulator::Order order;
  bool is_read_only = false;  ///< Whether it goes through a cache that writes do not update.
  Indexing indexing = Indexing::kWide;
  std::uint8_t element_bytes = 0, elements = 1;
  /// Of a load: a bit for each element whose value is only stored again, as in a copy.
  std::uint8_t copied_elements = 0;
  emulator::AtomicOperation operation = emulator::AtomicOperation::kLoad;
  emulator::Number number = emulator::Number::kUnsigned;

  [[nodiscard]] unsigned bytes() const { return element_bytes * elements; }
  /// Whether it is volatile or atomic.
  [[nodiscard]] bool is_strong() const {
    return kind != emulator::AccessKind::kRead && kind != emulator::AccessKind::kWrite;
  }
};

/// How a basic block ends. The last operation of the block has the operands.
enum class Exit : std::uint8_t {
  kNone,  ///< For all other operations.
  kJump,
  kBranch,   ///< The last operation tells which lanes take the second edge.
  kYield,    ///< After an access by which threads may talk, so another warp may run.
  kReturn,   ///< The threads end.
  kBarrier,  ///< The result counts the threads whose predicate holds.
  // The warp's collectives. Each has a result, a mask, a value and a further argument.
  kSyncWarp,
  kBallot,
  kShuffle,  ///< The argument is the lane to read.
  kMatch,    ///< The argument is the value's upper half.
  kReduce,   ///< By `scalar`.
};

/// What an operation does with a source whose value is undefined.
enum class Flow : std::uint8_t {
  kUse,  ///< It acts on it, which is a hazard.
  kCopy,
  kArithmetic,
  kBits,    ///< It rearranges bits, so parts of its result may be well defined.
  kSelect,  ///< Its first source chooses one of the other two.
  kAnd,     ///< Of two predicates, one of which may settle the result alone.
  kOr,
  kLoad,
  kStore,
};

struct Edge {
  const Op* target = nullptr;  ///< The first operation of a block.
  /// Of all lanes of a warp that can run, those with the lowest rank do; see rank_flow.
  U32 rank = 0;
  bool is_back = false;
};

struct Op {
  Handler run = nullptr;
  /// The result and then the sources. A load or a store has its index and then its elements.
  std::array<Slot, 6> slots{};
  /// The index of its Place.
  U32 place = 0;
  /// Its meaning is the handler's. For a load, a bit for each byte that is used.
  U32 mode = 0;
  MemoryAccess access;
  Exit exit = Exit::kNone;
  Flow flow = Flow::kUse;
  std::uint8_t operands = 0;
  std::uint8_t written = 0;  ///< A bit for each operand that is a result.
  bool may_read_unwritten_register = false;
  /// Added to the address, which makes it a generic one.
  U64 offset = 0;
  U64 scale = 1;
  Scalar scalar = nullptr;
  /// Of a block's last operation.
  std::array<Edge, 2> edges{};
};

/// Where in the source an operation comes from.
struct Place {
  /// The user's line and then its callers. If there are none, those of the library.
  std::vector<SourceLine> lines;
  bool is_named = false;  ///< Whether a finding or a count can name it. If not, it is left empty.
  bool has_users_line = false;
  /// Whether it is the work of CUB, Thrust or another of NVIDIA's libraries, and not only of the
  /// header that defines an intrinsic.
  bool is_librarys = false;

  /// Whether the kernel is the library's too, so that no user has chosen the buffers or the lanes.
  [[nodiscard]] bool is_only_librarys() const { return is_librarys && !has_users_line; }
};

/// A value that is the same for all threads.
struct Constant {
  enum Source : std::uint8_t {
    kLiteral,
    kComputed,   ///< By the prologue.
    kParameter,  ///< `number` is the offset in the kernel's parameters.
    kBlockSize,  ///< `number` is the axis, here and for the grid.
    kGridSize,
    kDynamicSharedBytes,
    kGridWorkspace,  ///< The address by which the blocks of a cooperative launch meet.
  };

  Source source = kLiteral;
  U64 number = 0;
  bool is_wide = false;
  /// Of a parameter.
  std::uint8_t bytes = 0;
  bool is_signed = false;

  auto operator<=>(const Constant&) const = default;
};

struct SharedVariable {
  std::string name;
  U64 bytes = 0, alignment = 1;
  /// Where ptxas puts it, if that is known, and else zero.
  U64 offset_on_gpu = 0;
};

/// A function that is not inlined, because it is recursive or is called through a pointer.
struct Subroutine {
  std::string symbol;
  bool is_recursive = false;
  /// What a call takes of a GPU thread's stack. Unless ptxas has been asked, it is the least.
  U64 stack_bytes = 0;
};

/// Something that an instruction reports when its operands are not as they should be.
struct Complaint {
  HazardKind kind;
  Severity severity;
  const char* message;
};

struct Parameter {
  U64 offset = 0, bytes = 0;
};

struct Code {
  Code() = default;
  Code(Code&&) = default;
  Code& operator=(Code&&) = default;

  std::string name;  ///< Without scopes and template arguments.
  /// Works out, once for a launch, the values that follow from constants alone. Each of its
  /// operations is followed by the end of a chain.
  std::vector<Op> prologue;
  /// One basic block after another. Threads start at the first. The edges point into it.
  std::vector<Op> ops;
  /// Each of those again, followed by the end of a chain, so that it can be run alone.
  std::vector<Op> single_steps;
  /// The registers that some path reads before it writes them, with whether each is wide.
  std::vector<std::pair<Slot, bool>> unwritten_registers;
  std::vector<Subroutine> subroutines;
  std::vector<Complaint> complaints;
  std::vector<Place> places;
  std::vector<std::pair<Slot, Constant>> constants;
  std::vector<Parameter> parameters;
  /// The first is the dynamic memory, whose size the launch gives.
  std::vector<SharedVariable> shared;
  U64 register_bytes = 0, scratch_bytes = 0;
  U64 local_bytes = 0;  ///< Of each thread, without the frames of subroutines.
  U64 frame_bytes = 0;  ///< Of the largest of those frames.
  bool waits_for_previous_kernel = false;
};

}  // namespace driftlock::ptx
