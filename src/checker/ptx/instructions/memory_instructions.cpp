// Loads, stores, atomics and fences.

#include "src/checker/ptx/execution/executor.hpp"
#include "src/checker/ptx/instructions/integers.hpp"
#include "src/checker/ptx/instructions/rounding.hpp"

namespace driftlock::ptx {
namespace {

using emulator::AccessKind;
using emulator::AtomicOperation;

/// A register's value plus `offset` is a generic address.
struct Address {
  Value base;
  U64 offset;
  StateSpace space;
};

Address address_of(Decoder& d, const Operand& operand, StateSpace space) {
  if (operand.kind != Operand::kAddress || !operand.items.empty())
    d.fail("it needs an address in brackets");
  if (operand.name.empty()) return {d.literal(0), window_of(space) + operand.number, space};
  if (const std::optional<Symbol> symbol = d.symbol_named(operand.name)) {
    // The parameters of functions other than kernels lie in local memory.
    const bool is_passed = space == StateSpace::kParameter && symbol->space == StateSpace::kLocal;
    if (space != symbol->space && space != StateSpace::kGeneric && !is_passed)
      d.fail("the variable lies in another state space");
    return {d.base_of(*symbol), window_of(symbol->space) + symbol->address + operand.number,
            symbol->space};
  }
  const Operand name{.name = operand.name};
  const std::optional<Value> narrow =
      window_of(space) != 0 ? d.fitting_register(name, kU32) : std::nullopt;
  return {narrow ? *narrow : d.read(name, kU64), window_of(space) + operand.number, space};
}

emulator::Scope take_scope(Decoder& d) {
  return d.take_one_of({"cta", "cluster", "gpu", "sys"}).value_or(2) <= 1
             ? emulator::Scope::kBlock
             : emulator::Scope::kDevice;
}

/// These change only how fast an access is.
void take_cache_hints(Decoder& d) {
  d.take_one_of({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
  if (d.take("L2::cache_hint")) d.operand(std::max<std::size_t>(d.operand_count(), 1) - 1);
  for (const char* prefix :
       {"L1::evict_", "L1::no_allocate", "L2::evict_", "L2::64B", "L2::128B", "L2::256B"})
    d.take_all_that_start(prefix);
}

Type take_element_type(Decoder& d, MemoryAccess& access) {
  const std::optional<unsigned> vector = d.take_one_of({"v2", "v4"});
  if (d.has("v8")) d.lack("the modifier .v8");
  const Type type = d.take_type();
  d.require_type(type != kPredicate);
  access.element_bytes = type.bytes();
  access.elements = vector ? 2U << *vector : 1;
  return type;
}

std::vector<Operand> elements_of(Decoder& d, std::size_t index, const MemoryAccess& access) {
  std::vector<Operand> elements = d.elements_of(d.operand(index));
  if (elements.size() != access.elements) d.fail("its vector does not have the size that it names");
  return elements;
}

/// `operands` are the elements.
void emit_access(Decoder& d, const Address& address, MemoryAccess access, Type type,
                 std::vector<Value> operands) {
  const bool is_load = !is_write(access.kind);
  operands.insert(operands.begin(), address.base);
  access.space = address.space;
  access.indexing = address.base.is_wide ? Indexing::kWide : Indexing::kNarrow;
  access.number = type.is_signed() ? emulator::Number::kSigned : emulator::Number::kUnsigned;
  const Value no_addend = d.literal(0, address.base.is_wide);
  // Its handler is chosen once the optimiser has settled how it gets its address.
  Op& op = d.emit(end_chain, operands, is_load ? access.elements : 0, 1,
                  is_load ? Draft::kLoad : Draft::kStore);
  op.slots[kAddendSlot] = no_addend.id;
  op.access = access;
  op.offset = address.offset;
  op.mode = is_load ? d.used_bytes() : ~U32{0};
  if (access.is_strong()) d.end_block(Exit::kYield);
}

void load(Decoder& d) {
  MemoryAccess access;
  const unsigned order = d.take_one_of({"weak", "volatile", "relaxed", "acquire"}).value_or(0);
  access.kind = order > 0 ? AccessKind::kVolatileRead : AccessKind::kRead;
  access.order = {.scope = take_scope(d), .acquires = order == 3};
  access.is_read_only = d.take("nc");
  take_cache_hints(d);
  const Address address = address_of(d, d.operand(1), d.take_space());
  const Type type = take_element_type(d, access);

  // The handlers extend to 32 bits. A register of 64 gets its value by way of another.
  const std::vector<Operand> elements = elements_of(d, 0, access);
  std::vector<Value> values;
  for (const Operand& element : elements) {
    const std::optional<Value> own = d.fitting_register(element, type);
    values.push_back(own ? *own : d.new_register(type.bytes() == 8));
  }
  emit_access(d, address, access, type, values);
  for (std::size_t i = 0; i < elements.size(); ++i) {
    if (!d.fitting_register(elements[i], type)) d.write(elements[i], type, values[i]);
  }
}

void store(Decoder& d) {
  constexpr std::array kKinds{AccessKind::kWrite, AccessKind::kVolatileWrite, AccessKind::kSignal,
                              AccessKind::kSignal};
  const unsigned order = d.take_one_of({"weak", "volatile", "relaxed", "release"}).value_or(0);
  MemoryAccess access{.kind = kKinds[order],
                      .order = {.scope = take_scope(d), .releases = order == 3}};
  if (access.kind == AccessKind::kSignal)
    access.kind =
        emulator::kind_of({.operation = AtomicOperation::kStore, .scope = access.order.scope});
  take_cache_hints(d);
  const Address address = address_of(d, d.operand(0), d.take_space());
  if (address.space == StateSpace::kConstant || address.space == StateSpace::kParameter)
    d.fail("constants and a kernel's parameters cannot be written");
  const Type type = take_element_type(d, access);
  std::vector<Value> values;
  for (const Operand& element : elements_of(d, 1, access)) values.push_back(d.read(element, type));
  emit_access(d, address, access, type, values);
}

/// The mode is a Format, and 4 more for a pair. A GPU flushes subnormal numbers in the atomic sums
/// of floats in global memory.
U64 atomic_sum(U64 old, U64 operand, U64 is_global, U32 mode) {
  const auto format = static_cast<Format>(mode % 4);
  const bool flushes = format == Format::kSingle && is_global != 0;
  const auto taken = [&](U64 bits) {
    return flushes && (bits & 0x7F800000) == 0 ? bits & 0x80000000 : bits;
  };
  // A double is more than twice as precise as the others, so rounding twice does no harm.
  const auto sum = [&](U64 a, U64 b) {
    return taken(round_double(to_double(taken(a), format) + to_double(taken(b), format), format,
                              Rounding::kNearest));
  };
  return sum(old, operand) | (mode >= 4 ? sum(old >> 16, operand >> 16) << 16 : 0);
}

template <bool kHasResult>
void update_atomically(Decoder& d) {
  using enum AtomicOperation;
  constexpr std::array kOperations{kAnd,       kOr,  kXor, kAdd,      kIncrement,
                                   kDecrement, kMin, kMax, kExchange, kCompareExchange};
  const unsigned order = d.take_one_of({"relaxed", "acquire", "release", "acq_rel"}).value_or(0);
  MemoryAccess access{.order = {take_scope(d), order % 2 == 1, order >= 2}};
  access.operation = kOperations[d.require_one_of(
      {"and", "or", "xor", "add", "inc", "dec", "min", "max", "exch", "cas"})];
  access.kind = emulator::kind_of({.operation = access.operation, .scope = access.order.scope});
  take_cache_hints(d);
  const std::size_t first = kHasResult ? 1 : 0;
  const Address address = address_of(d, d.operand(first), d.take_space());
  const Type type = d.take_type();
  d.require_type(type.bits >= 16 && (type.is_integer() || access.operation == kAdd));
  if (type.is_float() && type.bits == 16) d.require_one_of({"noftz"});
  access.space = address.space;
  access.element_bytes = type.bytes();
  access.number = type.is_signed() ? emulator::Number::kSigned : emulator::Number::kUnsigned;
  // Others may come between a thread's plain read and its atomic.
  d.end_block(Exit::kYield);
  const auto read = [&](std::size_t index) { return d.resized(d.read(index, type), true); };
  const Value operand = read(first + (access.operation == kCompareExchange ? 2 : 1));
  const Value expected = access.operation == kCompareExchange ? read(first + 1) : operand;
  const Value base = d.resized(address.base, true, true);
  const Value old = d.new_register(true);
  Op& op = d.emit(Executor::handler_of(access), std::array{base, old, operand, expected}, 1, 1);
  op.access = access;
  op.offset = address.offset;
  if (type.is_float()) {
    op.scalar = atomic_sum;
    op.mode = static_cast<U32>(format_of(type)) + (type.is_pair ? 4 : 0);
  }
  if (kHasResult) d.write(0, type, d.resized(old, type.bits == 64));
  d.end_block(Exit::kYield);
}

void fence(Decoder& d) {
  // Asynchronous copies go through the same memory as all else here, so this orders nothing.
  if (d.take("proxy") && d.take("async")) {
    d.take_space();
    return;
  }
  const std::optional<unsigned> order = d.take_one_of({"acquire", "release", "acq_rel", "sc"});
  const emulator::Scope scope = d.take("gl") ? emulator::Scope::kDevice : take_scope(d);
  d.emit(plain<chained<Executor::fence>>(), {}, 0).access.order = {scope, order != 1, order != 0};
}

void prefetch(Decoder& d) {
  d.take_one_of({"L1", "L2"});
  take_cache_hints(d);
  address_of(d, d.operand(0), d.take_space());
}

/// The old data may stay, and here it does.
void discard(Decoder& d) {
  prefetch(d);
  d.operand(1);
}

}  // namespace

Value generic_address(Decoder& d, std::size_t index, StateSpace space) {
  const Address address = address_of(d, d.operand(index), space);
  return d.sum_of(d.resized(address.base, true, true), d.literal(address.offset, true));
}

Value load_element(Decoder& d, const Operand& address, StateSpace space, Type type) {
  const Value value = d.new_register(type.bytes() == 8);
  emit_access(d, address_of(d, address, space),
              {.element_bytes = static_cast<std::uint8_t>(type.bytes())}, type, {value});
  return value;
}

void store_element(Decoder& d, const Operand& address, StateSpace space, Type type, Value value) {
  emit_access(
      d, address_of(d, address, space),
      {.kind = AccessKind::kWrite, .element_bytes = static_cast<std::uint8_t>(type.bytes())}, type,
      {value});
}

Value load_local(Decoder& d, Value base, U64 address, Type type) {
  const Value value = d.new_register(type.bytes() == 8);
  emit_access(d, {base, kLocalWindow + address, StateSpace::kLocal},
              {.element_bytes = static_cast<std::uint8_t>(type.bytes())}, type, {value});
  return value;
}

void store_local(Decoder& d, Value base, U64 address, Type type, Value value) {
  emit_access(
      d, {base, kLocalWindow + address, StateSpace::kLocal},
      {.kind = AccessKind::kWrite, .element_bytes = static_cast<std::uint8_t>(type.bytes())}, type,
      {value});
}

Instructions memory_instructions() {
  return {{"ld", load},
          {"ldu", load},
          {"st", store},
          {"atom", update_atomically<true>},
          {"red", update_atomically<false>},
          {"fence", fence},
          {"membar", fence},
          {"discard", discard},
          {"prefetch", prefetch}};
}

}  // namespace driftlock::ptx
