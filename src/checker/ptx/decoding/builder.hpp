#pragma once

#include <driftlock/base/errors.hpp>
#include "src/checker/ptx/decoding/drafts.hpp"
#include "src/checker/ptx/execution/lanes.hpp"

#include <span>

namespace driftlock::ptx {

/// A register or a constant, before it has a slot.
struct Value {
  U32 id = 0;
  bool is_wide = false;
};

/// A basic block, before it has its final number.
enum class Label : U32 {};

/// Appends operations to the current basic block.
class Builder {
 public:
  Builder();

  Value new_register(bool is_wide);
  Value constant(const Constant& constant);
  Value literal(U64 bits, bool is_wide = false);
  /// A narrow literal whose number is given later, by `settle`.
  Value open_literal();
  void settle(Value open, U32 number) { drafts_.values[open.id].constant->number = number; }
  [[nodiscard]] std::optional<U64> literal_of(Value value) const;

  /// The first `results` of the operands, from `first_result` on, are written.
  Op& emit(Handler run, std::span<const Value> operands, unsigned results = 1,
           unsigned first_result = 0, Draft::Role role = Draft::kOther);
  /// An operation with one result, which goes to a new value.
  Value compute(Handler run, bool is_wide, std::initializer_list<Value> sources, U32 mode = 0);

  /// Applies a lambda, whose parameters say how the sources' bits are read.
  template <class Function, class... Values>
  Value apply(Function /*function*/, Values... sources) {
    using Apply = Lanewise<Function>;
    DRIFTLOCK_CHECK(Apply::kAreWide == std::array{sources.is_wide...});
    const Value result = compute(vectorised<Apply::run>(), Apply::kIsWide, {sources...});
    if (is_pure) latest().role = Draft::kPure;
    if constexpr (Apply::kIsComparison) latest().as_branch = vectorised<Apply::branch>();
    return result;
  }
  Value sum_of(Value a, Value b);
  /// Tells the optimiser that the latest operation has multiplied its first source by `scale`.
  void note_product(Indexing indexing, U64 scale);
  /// Applies a function lane by lane. It gets each of up to three sources as 64 bits.
  Value apply_scalar(Scalar function, U32 mode, bool is_wide, std::initializer_list<Value> sources);
  /// Both have the same width. A value that was just computed may be moved rather than copied, so
  /// it must not be used again.
  void assign(Value target, Value source);
  Value copy_of(Value source);

  Label new_label();
  /// The code before it runs on into the label.
  void begin(Label label);
  void jump(Label target);
  /// The other lanes go on.
  void branch(Value predicate, bool if_true, Label target);
  /// Ends the block, and begins the one in which its threads go on. The first operand is a result.
  Op& end_block(Exit exit, std::initializer_list<Value> operands = {});

  /// Gives the following operations their Place.
  void set_place(U32 place) { place_ = place; }
  Drafts take() { return std::move(drafts_); }

  /// False while results depend on the rounding mode too.
  bool is_pure = true;
  /// Of the operations that `compute` makes.
  Flow flow = Flow::kBits;

 private:
  Draft& latest() { return current().drafts.back(); }
  DraftBlock& current() { return drafts_.blocks[current_]; }
  Op& close(Exit exit, std::vector<U32> next, std::span<const Value> operands, unsigned results);

  Drafts drafts_;
  U32 current_ = 0, place_ = 0;
};

}  // namespace driftlock::ptx
