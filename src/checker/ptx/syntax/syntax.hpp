#pragma once

// A PTX module as it is written. All names point into the text, which must outlast this.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace driftlock::ptx {

using U32 = std::uint32_t;
using S32 = std::int32_t;
using U64 = std::uint64_t;
using S64 = std::int64_t;

struct Type {
  enum Kind : std::uint8_t { kBits, kUnsigned, kSigned, kFloat, kBrainFloat, kPredicate };

  Kind kind = kBits;
  std::uint8_t bits = 0;  ///< Of one number. A predicate has 1.
  bool is_pair = false;   ///< Two numbers in one word, as in `f16x2`.

  [[nodiscard]] unsigned total_bits() const { return is_pair ? 2 * bits : bits; }
  [[nodiscard]] unsigned bytes() const { return total_bits() / 8; }
  [[nodiscard]] bool is_integer() const { return kind <= kSigned; }
  [[nodiscard]] bool is_signed() const { return kind == kSigned; }
  [[nodiscard]] bool is_float() const { return kind == kFloat || kind == kBrainFloat; }
  bool operator==(const Type&) const = default;
};

inline constexpr Type kPredicate{Type::kPredicate, 1};
inline constexpr Type kU32{Type::kUnsigned, 32}, kS32{Type::kSigned, 32};
inline constexpr Type kU64{Type::kUnsigned, 64}, kS64{Type::kSigned, 64};
inline constexpr Type kF32{Type::kFloat, 32}, kF64{Type::kFloat, 64};

enum class StateSpace : std::uint8_t {
  kGeneric,
  kGlobal,
  kConstant,
  kShared,
  kLocal,
  kParameter,
  kRegister
};

// These take a modifier without its dot, such as "u32" or "shared".
std::optional<Type> type_named(std::string_view word);
std::optional<StateSpace> space_named(std::string_view word);

struct Operand {
  enum Kind : std::uint8_t {
    kName,     ///< A register, variable, label or function, plus `number`.
    kInteger,  ///< The literals hold their bits in `number`.
    kSingle,
    kDouble,
    kAddress,  ///< `[name + number]`. The name may be empty.
    kList,     ///< `{a, b}` or `(a, b)`.
    kEither,   ///< `a|b`, the two results of one instruction.
  };

  Kind kind = kName;
  bool is_negated = false;  ///< `!p`
  std::string_view name;
  U64 number = 0;
  /// In an initial value, the bits of an address that are wanted.
  U64 mask = ~U64{0};
  std::vector<Operand> items;
};

struct Syntax;

/// Of a register, a parameter or a variable.
struct Declaration {
  std::string_view name;
  StateSpace space = StateSpace::kRegister;
  Type type;
  unsigned vector_size = 1;
  U32 range = 0;  ///< The N of `%r<N>`.
  U64 elements = 1;
  U64 alignment = 1;
  bool is_extern = false, is_managed = false;
  bool is_exported = false;      ///< Whether other texts may refer to it.
  const Syntax* unit = nullptr;  ///< The text that it is in, once that is linked.
  std::vector<Operand> initial_values;

  [[nodiscard]] U64 bytes() const { return elements * vector_size * type.bytes(); }
};

/// A line of the source that the PTX was made from. Location 0 stands for none.
struct Location {
  U32 file = 0, line = 0;
  std::string_view function;  ///< The label of its name, if it was inlined.
  U32 inlined_at = 0;
};

/// An instruction or, if it has no opcode, the label `name`.
struct Statement {
  std::string_view opcode;  ///< With its modifiers.
  std::string_view name;    ///< The label, or the predicate that guards the instruction.
  bool is_guard_negated = false;
  std::vector<Operand> operands;
  U32 scope = 0, location = 0, text_line = 0;
  /// A bit for each byte of a load that the source asked for. The compiler added the others.
  U32 used_bytes = ~U32{0};
};

/// What a pair of braces declares.
struct Scope {
  U32 parent = 0;
  std::unordered_map<std::string_view, Declaration> declarations;
  std::vector<std::string_view> in_local_memory;  ///< Those of them that are `.local` or `.param`.
  std::unordered_map<std::string_view, U32> labels;  ///< To the statement's index.
  std::unordered_map<std::string_view, std::vector<Operand>> branch_targets;
};

struct Function {
  std::string_view name;
  bool is_kernel = false, has_body = false, is_exported = false;
  const Syntax* unit = nullptr;  ///< The text that it is in, once that is linked.
  /// These are declared in scope 0, which is around the body.
  std::vector<std::string_view> results, parameters;
  std::vector<Scope> scopes;
  std::vector<Statement> statements;
  U64 most_threads = 0;  ///< From `__launch_bounds__`, or zero.
  /// A directive that changes how the kernel runs, and that the virtual device lacks.
  std::string_view unknown_directive;
};

struct Syntax {
  std::string_view text;
  unsigned target = 0;           ///< 90 for sm_90.
  std::string_view target_name;  ///< Such as "sm_90a".
  std::map<std::string_view, Declaration> variables;
  std::map<std::string_view, Function> functions;
  std::map<std::string_view, std::string_view> aliases;  ///< Further names of functions.
  std::vector<Location> locations{1};
  std::map<U32, std::string_view> files;
  std::unordered_map<std::string_view, std::string> debug_strings;  ///< By label.
};

/// Throws InputError, with the line and the cause, for text that is cut short or is not PTX.
Syntax parse(std::string_view text);

}  // namespace driftlock::ptx
