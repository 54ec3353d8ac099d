// What the names and numbers in an instruction stand for.

#include "src/checker/ptx/decoding/decoder.hpp"
#include "src/checker/ptx/execution/executor.hpp"
#include "src/checker/ptx/instructions/rounding.hpp"

#include <driftlock/base/memory.hpp>
#include "src/base/text.hpp"

#include <fmt/core.h>

namespace driftlock::ptx {
namespace {

/// What CUDA allows.
constexpr U64 kMostLocalBytes = U64{512} << 10;

bool is_wide(Type type) { return type.total_bits() == 64; }

/// Whether a register of this type can hold an operand of that.
bool can_hold(Type declared, Type wanted) {
  return (declared == kPredicate) == (wanted == kPredicate) &&
         declared.total_bits() >= wanted.total_bits() && declared.total_bits() <= 64;
}

}  // namespace

const Operand& Decoder::operand(std::size_t index) {
  if (index >= operand_count())
    fail(fmt::format("it needs more than {} operands", operand_count()));
  operands_taken_ = std::max(operands_taken_, index + 1);
  return statement_->operands[index];
}

const Declaration* Decoder::declaration_named(std::string_view name) const {
  const std::vector<Scope>& scopes = frames_.back()->function->scopes;
  for (U32 scope = statement_->scope;; scope = scopes[scope].parent) {
    const auto found = scopes[scope].declarations.find(name);
    if (found != scopes[scope].declarations.end() && found->second.range == 0)
      return &found->second;
    if (scope == 0) break;
  }
  return linked_.variable(unit(), name);
}

/// `%r12` is a name of its own, or else one of the range `%r<N>`. `v.y` is a vector's element.
std::optional<Decoder::Register> Decoder::register_named(std::string_view name) const {
  std::size_t element = name.npos;
  if (name.size() > 2 && name[name.size() - 2] == '.') {
    element = std::string_view("xyzwrgba").find(name.back());
    if (element == name.npos) return std::nullopt;
    name.remove_suffix(2);
  }
  const auto of = [&](const Declaration& declaration, U64 number) -> std::optional<Register> {
    const bool is_whole = element == name.npos;
    if (declaration.space != StateSpace::kRegister ||
        (!is_whole && element % 4 >= declaration.vector_size))
      return std::nullopt;
    return Register{&declaration, 4 * number + (is_whole ? 0 : element % 4),
                    is_whole && declaration.vector_size > 1};
  };
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  const std::optional<U32> number = parse_number<U32>(name.substr(stem.size()));
  const std::vector<Scope>& scopes = frames_.back()->function->scopes;
  for (U32 scope = statement_->scope;; scope = scopes[scope].parent) {
    const auto& declarations = scopes[scope].declarations;
    auto found = number ? declarations.find(stem) : declarations.end();
    if (found != declarations.end() && *number < found->second.range)
      return of(found->second, *number);
    found = declarations.find(name);
    if (found != declarations.end() && found->second.range == 0) return of(found->second, 0);
    if (scope == 0) return std::nullopt;
  }
}

Value Decoder::value_of(Frame& frame, const Register& named) {
  const auto [entry, is_new] = frame.registers.try_emplace({named.declaration, named.index});
  if (is_new)
    entry->second = named_registers_.emplace_back(new_register(is_wide(named.declaration->type)));
  return entry->second;
}

std::vector<Operand> Decoder::elements_of(const Operand& operand) {
  if (operand.kind == Operand::kList) return operand.items;
  const std::optional<Register> named =
      operand.kind == Operand::kName ? register_named(operand.name) : std::nullopt;
  if (!named || !named->is_whole_vector) return {operand};
  std::vector<Operand> elements;
  for (unsigned i = 0; i < named->declaration->vector_size; ++i) {
    const std::string& name =
        *element_names_.insert(fmt::format("{}.{}", operand.name, "xyzw"[i])).first;
    elements.push_back({.name = name});
  }
  return elements;
}

Symbol Decoder::new_local(const Declaration& declaration) {
  const U64 offset = round_up(local_end_, declaration.alignment);
  local_end_ = offset + declaration.bytes();
  most_local_bytes_ = std::max(most_local_bytes_, local_end_);
  if (local_end_ > kMostLocalBytes) fail("a thread would need more than 512 KB of local memory");
  return {StateSpace::kLocal, kLocalStart + offset, declaration.bytes(), is_in_subroutine_};
}

Symbol Decoder::symbol_of(const Declaration& declaration) {
  if (declaration.space == StateSpace::kGlobal || declaration.space == StateSpace::kConstant) {
    if (declaration.is_extern) {
      fail("no PTX of the module defines the variable " + quoted_excerpt(declaration.name));
    }
    return {declaration.space, addresses_(declaration), declaration.bytes()};
  }
  if (declaration.space != StateSpace::kShared) {
    const auto [entry, is_new] = frames_.back()->symbols.try_emplace(&declaration);
    if (is_new) entry->second = new_local(declaration);
    return entry->second;
  }
  if (declaration.is_extern) return {StateSpace::kShared, shared_address_of(0), 0};
  const auto [entry, is_new] = shared_numbers_.try_emplace(&declaration, code_.shared.size());
  if (shared_address_of(entry->second) > INT32_MAX) lack("room for so many shared variables");
  if (is_new) {
    code_.shared.push_back(
        {plain_name(std::string(declaration.name)), declaration.bytes(), declaration.alignment});
  }
  return {StateSpace::kShared, shared_address_of(entry->second), declaration.bytes()};
}

std::optional<Symbol> Decoder::symbol_named(std::string_view name) {
  if (register_named(name)) return std::nullopt;
  const Declaration* const declaration = declaration_named(name);
  return declaration != nullptr ? std::optional(symbol_of(*declaration)) : std::nullopt;
}

Value Decoder::special(std::string_view name) {
  const std::size_t axis = name.size() > 2 && name[name.size() - 2] == '.'
                               ? std::string_view("xyz").find(name.back())
                               : name.npos;
  const std::string_view stem = name.substr(0, name.size() - (axis != name.npos ? 2 : 0));
  const auto of_thread = [&](ThreadFact fact, bool wide = false) {
    return compute(plain<chained<Executor::read_fact>>(), wide, {}, static_cast<U32>(fact));
  };
  const auto on_axis = [&](ThreadFact x) {
    return of_thread(static_cast<ThreadFact>(static_cast<U32>(x) + axis));
  };
  if (axis != name.npos) {
    if (stem == "%tid") return on_axis(ThreadFact::kThreadX);
    if (stem == "%ctaid") return on_axis(ThreadFact::kBlockX);
    if (stem == "%ntid") return constant({Constant::kBlockSize, axis});
    if (stem == "%nctaid") return constant({Constant::kGridSize, axis});
  }
  if (name == "%laneid") return of_thread(ThreadFact::kLane);
  if (name == "%warpid") return of_thread(ThreadFact::kWarp);
  if (name == "%smid") return of_thread(ThreadFact::kMultiprocessor);
  if (name == "%nsmid") return literal(kMultiprocessors);
  if (name == "%clock64" || name == "%globaltimer") return of_thread(ThreadFact::kClock, true);
  if (name == "%clock") return resized(of_thread(ThreadFact::kClock, true), false);
  if (name == "%dynamic_smem_size") return constant({Constant::kDynamicSharedBytes});
  // Cooperative groups keep what their tiles of several warps share here.
  if (name == "%reserved_smem_offset_1") {
    static const Declaration& reserved = *new Declaration{.name = "reserved",
                                                          .space = StateSpace::kShared,
                                                          .type = kU32,
                                                          .elements = 72,
                                                          .alignment = 16};
    return literal(symbol_of(reserved).address);
  }
  // Cooperative groups read the two halves of an address from these.
  if (name == "%envreg1") return constant({Constant::kGridWorkspace, 32});
  if (name == "%envreg2") return constant({Constant::kGridWorkspace, 0});
  const auto of_lane = [&](auto mask) { return apply(mask, of_thread(ThreadFact::kLane)); };
  if (name == "%lanemask_eq") return of_lane([](U32 a) { return 1U << (a & 31); });
  if (name == "%lanemask_lt") return of_lane([](U32 a) { return ~(~0U << (a & 31)); });
  if (name == "%lanemask_le") return of_lane([](U32 a) { return ~(~1U << (a & 31)); });
  if (name == "%lanemask_gt") return of_lane([](U32 a) { return ~1U << (a & 31); });
  if (name == "%lanemask_ge") return of_lane([](U32 a) { return ~0U << (a & 31); });
  fail(quoted_excerpt(name) + " is not declared, nor a special register that the device has");
}

Value Decoder::extended(Value value, Type type) {
  if (type.total_bits() >= 32 || type == kPredicate) return value;
  const unsigned spare = 32 - type.bits;
  if (const std::optional<U64> bits = literal_of(value)) {
    const U32 high = static_cast<U32>(*bits) << spare;
    return literal(type.is_signed() ? static_cast<S32>(high) >> spare : high >> spare);
  }
  if (!type.is_signed())
    return apply([](U32 a, U32 b) { return a & b; }, value, literal(~0U >> spare));
  return type.bits == 8 ? apply([](S32 a) { return a << 24 >> 24; }, value)
                        : apply([](S32 a) { return a << 16 >> 16; }, value);
}

Value Decoder::resized(Value value, bool wide, bool is_signed) {
  if (value.is_wide == wide) return value;
  if (const std::optional<U64> bits = literal_of(value))
    return literal(is_signed ? static_cast<U64>(static_cast<S32>(*bits)) : *bits, wide);
  if (!wide) return apply([](U64 a) { return static_cast<U32>(a); }, value);
  const Value result = is_signed ? apply([](S32 a) { return S64{a}; }, value)
                                 : apply([](U32 a) { return U64{a}; }, value);
  note_product(is_signed ? Indexing::kSigned : Indexing::kUnsigned, 1);
  return result;
}

Value Decoder::read_name(const Operand& operand, Type type) {
  const bool wide = is_wide(type);
  const std::optional<Register> named = register_named(operand.name);
  if (!named) {
    require_type(type.is_integer());
    if (const std::optional<Symbol> symbol = symbol_named(operand.name)) {
      if (!wide && symbol->address >= kWindowBytes) fail("this address needs 64 bits");
      const Value address = literal(symbol->address + operand.number, wide);
      return symbol->is_in_frame ? sum_of(resized(frame_, wide), address) : address;
    }
    if (const Function* const function = linked_.function(unit(), operand.name))
      return literal(address_of_function(linked_, *function), wide);
  } else if (named->is_whole_vector || !can_hold(named->declaration->type, type)) {
    fail(quoted_excerpt(operand.name) + " does not have the instruction's type");
  }
  const Value value =
      resized(named ? value_of(*frames_.back(), *named) : special(operand.name), wide);
  if (operand.number == 0) return value;
  require_type(type.is_integer());
  return sum_of(value, literal(operand.number, wide));
}

Value Decoder::read(const Operand& operand, Type type) {
  if (operand.kind == Operand::kName) {
    const Value value = read_name(operand, type);
    if (!operand.is_negated) return value;
    if (type != kPredicate) fail("only a predicate can be negated");
    return apply([](U32 a) { return ~a; }, value);
  }
  const std::optional<U64> bits = bits_of_literal(operand, type);
  if (!bits) fail("an operand is not a register or a number of the instruction's type");
  return literal(*bits, is_wide(type));
}

std::optional<Value> Decoder::fitting_register(const Operand& operand, Type type) {
  if (operand.kind != Operand::kName || operand.is_negated || operand.number != 0)
    return std::nullopt;
  const std::optional<Register> named = register_named(operand.name);
  if (!named || named->is_whole_vector || !can_hold(named->declaration->type, type) ||
      is_wide(named->declaration->type) != is_wide(type))
    return std::nullopt;
  return value_of(*frames_.back(), *named);
}

void Decoder::write(const Operand& operand, Type type, Value value) {
  if (operand.kind == Operand::kName && operand.name == "_") return;
  const std::optional<Register> named =
      operand.kind == Operand::kName && !operand.is_negated && operand.number == 0
          ? register_named(operand.name)
          : std::nullopt;
  if (!named || named->is_whole_vector || !can_hold(named->declaration->type, type))
    fail("its result needs a declared register of the instruction's type");
  const Type declared = named->declaration->type;
  if (declared.total_bits() > type.total_bits())
    value = resized(extended(value, type), is_wide(declared), type.is_signed());
  assign(value_of(*frames_.back(), *named), value);
}

}  // namespace driftlock::ptx
