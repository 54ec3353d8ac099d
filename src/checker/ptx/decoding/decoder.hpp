#pragma once

#include "src/checker/ptx/decoding/builder.hpp"
#include "src/checker/ptx/decoding/decode.hpp"
#include "src/checker/ptx/decoding/places.hpp"

#include <algorithm>
#include <set>

namespace driftlock::ptx {

/// A variable or a parameter.
struct Symbol {
  StateSpace space;
  /// Within the shared or the local space, and otherwise generic.
  U64 address;
  U64 bytes;
  /// Whether it is a local variable of a subroutine, whose frame's offset is yet to be added.
  bool is_in_frame = false;
};

/// Walks through a kernel and the functions that it calls. Each instruction is handed to a function
/// of its family, which takes the modifiers and operands that it understands, and emits operations.
/// A modifier or an operand that is left over is refused, so nothing is ever ignored.
class Decoder : public Builder {
 public:
  Decoder(const Linked& linked, const Addresses& addresses, Purpose purpose);

  Code decode_kernel(const Function& kernel);

  // The modifiers of the current instruction, without their dots.
  [[nodiscard]] bool has(std::string_view modifier) const {
    return std::ranges::count(modifiers_, modifier) > 0;
  }
  bool take(std::string_view modifier);
  /// The position in `choices` of the one that it has.
  std::optional<unsigned> take_one_of(std::initializer_list<std::string_view> choices);
  unsigned require_one_of(std::initializer_list<std::string_view> choices);
  void take_all_that_start(std::string_view prefix);
  /// The first that is left.
  Type take_type();
  [[nodiscard]] Type peek_type() const;
  StateSpace take_space();

  // Its operands. These are in operands.cpp.
  [[nodiscard]] std::size_t operand_count() const { return statement_->operands.size(); }
  const Operand& operand(std::size_t index);
  /// The elements of a vector, or the one operand that is none.
  std::vector<Operand> elements_of(const Operand& operand);
  Value read(const Operand& operand, Type type);
  Value read(std::size_t index, Type type) { return read(operand(index), type); }
  /// A number of fewer than 32 bits is extended to 32, as its type says.
  Value read_extended(std::size_t index, Type type) { return extended(read(index, type), type); }
  /// A wider register gets the value extended. The value must not be used again.
  void write(const Operand& operand, Type type, Value value);
  void write(std::size_t index, Type type, Value value) { write(operand(index), type, value); }
  /// The register that an operand names, if it has the width that a value of this type has.
  std::optional<Value> fitting_register(const Operand& operand, Type type);
  std::optional<Symbol> symbol_named(std::string_view name);
  /// What is added to its address.
  Value base_of(const Symbol& symbol) { return symbol.is_in_frame ? frame_ : literal(0); }
  Value extended(Value value, Type type);
  /// To 64 bits, or from them.
  Value resized(Value value, bool is_wide, bool is_signed = false);
  Value special(std::string_view name);
  /// The thread's carry flag, as 0 or 1.
  [[nodiscard]] Value carry() const { return carry_; }
  [[nodiscard]] U32 used_bytes() const { return statement_->used_bytes; }

  // These are in calls.cpp.
  Label label_named(const Operand& operand);
  const std::vector<Operand>& branch_targets(const Operand& operand);
  void call();
  void return_from_function();

  /// For an instruction that is not valid.
  [[noreturn]] void fail(const std::string& cause) const;
  /// For one that may be.
  [[noreturn]] void lack(const std::string& feature) const;
  /// Refuses the instruction's type unless `condition` holds.
  void require_type(bool condition) const;
  /// Whether `driftlock check` runs the code, and so wants to hear of more than faults.
  [[nodiscard]] bool is_for_program() const {
    return purpose_.checks == emulator::Checks::kExecutable;
  }
  [[nodiscard]] bool unfuses() const { return purpose_.unfuses; }
  void complain_where(Value predicate, const Complaint& complaint);
  void note_wait_for_previous_kernel() { code_.waits_for_previous_kernel = true; }

 private:
  /// One inlined call of a function.
  struct Frame {
    const Function* function = nullptr;
    U32 caller = Places::kNoCaller;
    Label end{};
    /// By declaration and by index, within a range of registers and then within a vector.
    std::map<std::pair<const Declaration*, U64>, Value> registers;
    std::map<const Declaration*, Symbol> symbols;
    std::map<U32, Label> labels;  ///< By statement.
  };
  struct Register {
    const Declaration* declaration;
    U64 index;
    bool is_whole_vector;
  };

  /// The code of a Subroutine.
  struct Routine {
    const Function* function;
    Label entry, exit;
    std::vector<Label> returns;  ///< By the number that a call leaves in the frame.
  };

  [[nodiscard]] const Syntax& unit() const { return *frames_.back()->function->unit; }
  void place_shared_variables();
  void decode_body(Frame& frame);
  void decode_instruction();
  void lay_out_parameters(Frame& frame);
  Label label_at(U32 statement);
  [[nodiscard]] const Declaration* declaration_named(std::string_view name) const;
  [[nodiscard]] std::optional<Register> register_named(std::string_view name) const;
  Value value_of(Frame& frame, const Register& named);
  Value read_name(const Operand& operand, Type type);
  Symbol symbol_of(const Declaration& declaration);
  Symbol new_local(const Declaration& declaration);
  void place_locals(const Scope& scope);
  void inline_call(const Function& callee, const std::vector<Operand>& results,
                   const std::vector<Operand>& arguments);
  void pass(const Operand& actual, Frame& callee, std::string_view formal, bool is_result);
  void call_service(std::string_view name, const std::vector<Operand>& results,
                    const std::vector<Operand>& arguments);

  // These are in subroutines.cpp.
  void call_through(const Operand& pointer, const std::vector<Operand>& results,
                    const std::vector<Operand>& arguments);
  void call_subroutine(const Function& callee, const std::vector<Operand>& results,
                       const std::vector<Operand>& arguments);
  std::vector<Symbol> passed_variables(const std::vector<Operand>& results,
                                       const std::vector<Operand>& arguments);
  void copy_local(Value to_base, U64 to, Value from_base, U64 from, U64 bytes);
  void decode_subroutines();
  void decode_subroutine(U32 number);

  const Linked& linked_;
  Purpose purpose_;
  const Addresses& addresses_;
  Places places_;
  Code code_;
  Value carry_;
  std::map<const Declaration*, U64> shared_numbers_;
  std::vector<Frame*> frames_;
  U64 local_end_ = 0;  // Of the local variables of those frames.
  std::set<std::string> element_names_;

  std::vector<Routine> routines_;  // As in Code::subroutines.
  /// A thread's registers: the offset of its current frame in its local memory, and how much of its
  /// stack a GPU would have used.
  Value frame_, stack_used_;
  // Of the kernel or the subroutine that is being decoded.
  bool is_in_subroutine_ = false, makes_calls_ = false;
  U64 most_local_bytes_ = 0;
  Value frame_bytes_;
  std::vector<Value> named_registers_;

  // Of the current instruction.
  const Statement* statement_ = nullptr;
  std::vector<std::string_view> modifiers_;
  std::size_t operands_taken_ = 0;
  std::size_t statements_decoded_ = 0;
};

/// By opcode.
using Instructions = std::unordered_map<std::string_view, void (*)(Decoder&)>;

// Where integers and floats share an opcode, the first operand's type chooses the family.
Instructions integer_instructions();
Instructions float_instructions();
Instructions bit_instructions();
Instructions move_instructions();
Instructions comparison_instructions();
Instructions conversion_instructions();
Instructions memory_instructions();
Instructions async_instructions();
Instructions control_instructions();

// These are in memory_instructions.cpp.
/// Of the operand at `index`, which is an address in this state space.
Value generic_address(Decoder& decoder, std::size_t index, StateSpace space);
/// `base` is narrow, and with `address` gives one in the local space.
Value load_local(Decoder& decoder, Value base, U64 address, Type type);
void store_local(Decoder& decoder, Value base, U64 address, Type type, Value value);
Value load_element(Decoder& decoder, const Operand& address, StateSpace space, Type type);
void store_element(Decoder& decoder, const Operand& address, StateSpace space, Type type,
                   Value value);

}  // namespace driftlock::ptx
