// Functions that are recursive, or that are called through a pointer. Each is decoded once, and has
// a frame in local memory for each call. The frame holds the number of the place to return to, the
// results, the parameters, the local variables, and the registers of the call before.

#include "src/checker/ptx/decoding/decoder.hpp"
#include "src/checker/ptx/execution/executor.hpp"

#include <driftlock/base/memory.hpp>
#include "src/base/text.hpp"

namespace driftlock::ptx {
namespace {

/// Of each thing that is passed in a frame.
constexpr U64 kFrameAlignment = 16;
/// A call on a GPU keeps at least its return address on the stack.
constexpr U64 kLeastStackBytes = 8;

/// Its results and then its parameters.
std::vector<const Declaration*> passed_to(const Function& function) {
  std::vector<const Declaration*> all;
  for (const auto* const names : {&function.results, &function.parameters}) {
    for (const std::string_view name : *names)
      all.push_back(&function.scopes[0].declarations.at(name));
  }
  return all;
}

bool fits_call(const Function& callee, std::size_t results, const std::vector<Symbol>& passed) {
  return callee.results.size() == results &&
         std::ranges::equal(
             passed_to(callee), passed, [](const Declaration* own, const Symbol& given) {
               return own->space == StateSpace::kParameter && own->bytes() == given.bytes;
             });
}

U64 declared_local_bytes(const Function& function) {
  U64 bytes = 0;
  for (const Scope& scope : function.scopes) {
    for (const auto& [name, each] : scope.declarations)
      bytes += each.space == StateSpace::kLocal ? each.bytes() : 0;
  }
  return bytes;
}

}  // namespace

std::vector<Symbol> Decoder::passed_variables(const std::vector<Operand>& results,
                                              const std::vector<Operand>& arguments) {
  std::vector<Symbol> all;
  for (const auto* const operands : {&results, &arguments}) {
    for (const Operand& each : *operands) {
      const std::optional<Symbol> symbol = symbol_named(each.name);
      if (!symbol || symbol->space != StateSpace::kLocal)
        lack("recursion and calls through a pointer that pass anything but .param variables");
      all.push_back(*symbol);
    }
  }
  return all;
}

void Decoder::call_through(const Operand& pointer, const std::vector<Operand>& results,
                           const std::vector<Operand>& arguments) {
  const std::vector<Symbol> passed = passed_variables(results, arguments);
  const Label end = new_label();
  for (const Function* const callee : linked_.pointed_at()) {
    if (!fits_call(*callee, results.size(), passed)) continue;
    const Label next = new_label();
    branch(apply([](U64 a, U64 b) { return a == b; }, read(pointer, kU64),
                 literal(address_of_function(linked_, *callee), true)),
           false, next);
    call_subroutine(*callee, results, arguments);
    jump(end);
    begin(next);
  }
  emit(plain<chained<Executor::fail_call>>(), {}, 0).access.element_bytes = 1;
  end_block(Exit::kReturn);
  begin(end);
}

void Decoder::copy_local(Value to_base, U64 to, Value from_base, U64 from, U64 bytes) {
  const Type type{Type::kBits,
                  static_cast<std::uint8_t>(8 << std::countr_zero(to | from | bytes | 8))};
  for (U64 done = 0; done < bytes; done += type.bytes())
    store_local(*this, to_base, to + done, type, load_local(*this, from_base, from + done, type));
}

void Decoder::call_subroutine(const Function& callee, const std::vector<Operand>& results,
                              const std::vector<Operand>& arguments) {
  const std::vector<Symbol> passed = passed_variables(results, arguments);
  if (!fits_call(callee, results.size(), passed))
    fail("the arguments do not match " + quoted_excerpt(callee.name));
  auto routine = std::ranges::find(routines_, &callee, &Routine::function);
  if (routine == routines_.end())
    routine = routines_.insert(routine, {&callee, new_label(), new_label()});
  makes_calls_ = true;

  const auto for_each_passed = [&](bool wants_results, auto visit) {
    const Value callees = sum_of(frame_, frame_bytes_);
    U64 address = kLocalStart + kFrameAlignment;
    for (std::size_t i = 0; i < passed.size();
         address += round_up(passed[i++].bytes, kFrameAlignment)) {
      if ((i < results.size()) == wants_results) visit(callees, address, passed[i]);
    }
  };
  for_each_passed(false, [&](Value callees, U64 address, const Symbol& own) {
    copy_local(callees, address, base_of(own), own.address, own.bytes);
  });
  assign(frame_, sum_of(frame_, frame_bytes_));
  store_local(*this, frame_, kLocalStart, kU32, literal(routine->returns.size()));
  jump(routine->entry);
  begin(routine->returns.emplace_back(new_label()));
  assign(frame_, apply([](U32 a, U32 b) { return a - b; }, frame_, frame_bytes_));
  for_each_passed(true, [&](Value callees, U64 address, const Symbol& own) {
    copy_local(base_of(own), own.address, callees, address, own.bytes);
  });
}

void Decoder::decode_subroutine(U32 number) {
  const Routine routine = routines_[number];
  const Function& function = *routine.function;
  const bool is_recursive = linked_.is_recursive(function);
  code_.subroutines.push_back(
      {std::string(function.name), is_recursive,
       kLeastStackBytes + (is_recursive ? declared_local_bytes(function) : 0)});
  makes_calls_ = false;
  named_registers_.clear();
  frame_bytes_ = open_literal();
  Frame frame{.function = &function, .end = new_label()};
  local_end_ = kFrameAlignment;
  for (const Declaration* const each : passed_to(function)) {
    frame.symbols[each] = {StateSpace::kLocal, kLocalStart + local_end_, each->bytes(), true};
    local_end_ += round_up(each->bytes(), kFrameAlignment);
  }
  most_local_bytes_ = local_end_;
  const Label body = new_label();
  begin(body);
  decode_body(frame);

  // A function that calls no other cannot be entered again while it runs.
  if (!makes_calls_) named_registers_.clear();
  const U64 kept = kLocalStart + round_up(most_local_bytes_, 8);
  const auto use_stack = [&](bool grows) {
    Op& op = emit(plain<chained<Executor::use_stack>>(), std::array{stack_used_, stack_used_});
    op.mode = number;
    op.scale = grows ? 1 : -1;
    op.access.element_bytes = 1;
  };
  const auto type_of = [](Value value) { return value.is_wide ? kU64 : kU32; };
  const auto located = std::ranges::find_if(function.statements, &Statement::location);
  set_place(places_.number_of(
      function, located != function.statements.end() ? located->location : 0, Places::kNoCaller));
  for (std::size_t i = 0; i < named_registers_.size(); ++i)
    assign(named_registers_[i],
           load_local(*this, frame_, kept + 8 * i, type_of(named_registers_[i])));
  use_stack(false);
  jump(routine.exit);
  begin(routine.entry);
  use_stack(true);
  for (std::size_t i = 0; i < named_registers_.size(); ++i)
    store_local(*this, frame_, kept + 8 * i, type_of(named_registers_[i]), named_registers_[i]);
  jump(body);

  const U64 bytes = round_up(kept - kLocalStart + 8 * named_registers_.size(), kFrameAlignment);
  settle(frame_bytes_, bytes);
  code_.frame_bytes = std::max(code_.frame_bytes, bytes);
}

void Decoder::decode_subroutines() {
  is_in_subroutine_ = true;
  for (U32 number = 0; number < routines_.size(); ++number) decode_subroutine(number);
  for (const Routine& routine : routines_) {
    begin(routine.exit);
    const Value caller = load_local(*this, frame_, kLocalStart, kU32);
    for (U32 i = 1; i < routine.returns.size(); ++i)
      branch(apply([](U32 a, U32 b) { return a == b; }, caller, literal(i)), true,
             routine.returns[i]);
    jump(routine.returns[0]);
  }
}

}  // namespace driftlock::ptx
