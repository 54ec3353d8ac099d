// Labels, calls and returns. Where it can be, a call is replaced by the function's body, so lanes
// that part inside it meet again as they do anywhere else.

#include "src/checker/ptx/decoding/decoder.hpp"
#include "src/checker/ptx/execution/executor.hpp"

#include "src/base/text.hpp"

#include <algorithm>

namespace driftlock::ptx {
namespace {

constexpr std::size_t kDeepestCall = 256;

/// A function that CUDA's driver provides.
struct Service {
  std::string_view name;
  Handler run;
  std::optional<Type> result;
  std::vector<Type> parameters;
};

const Service* service_named(std::string_view name) {
  static const auto& services =
      *new std::array{Service{"vprintf", plain<chained<Executor::print>>(), kS32, {kU64, kU64}},
                      Service{"__assertfail",
                              plain<chained<Executor::fail_assertion>>(),
                              std::nullopt,
                              {kU64, kU64, kU32, kU64, kU64}},
                      Service{"malloc", plain<chained<Executor::allocate>>(), kU64, {kU64}},
                      Service{"free", plain<chained<Executor::release>>(), std::nullopt, {kU64}}};
  const auto* const found = std::ranges::find(services, name, &Service::name);
  return found != services.end() ? found : nullptr;
}

}  // namespace

Label Decoder::label_at(U32 statement) {
  const auto [entry, is_new] = frames_.back()->labels.try_emplace(statement);
  if (is_new) entry->second = new_label();
  return entry->second;
}

Label Decoder::label_named(const Operand& operand) {
  const std::vector<Scope>& scopes = frames_.back()->function->scopes;
  for (U32 scope = statement_->scope; scope != 0; scope = scopes[scope].parent) {
    const auto found = scopes[scope].labels.find(operand.name);
    if (found != scopes[scope].labels.end()) return label_at(found->second);
  }
  fail("there is no label " + quoted_excerpt(operand.name));
}

const std::vector<Operand>& Decoder::branch_targets(const Operand& operand) {
  const std::vector<Scope>& scopes = frames_.back()->function->scopes;
  for (U32 scope = statement_->scope; scope != 0; scope = scopes[scope].parent) {
    const auto found = scopes[scope].branch_targets.find(operand.name);
    if (found != scopes[scope].branch_targets.end()) return found->second;
  }
  fail("there is no list of targets " + quoted_excerpt(operand.name));
}

void Decoder::return_from_function() { jump(frames_.back()->end); }

void Decoder::call() {
  std::size_t next = 0;
  const auto take_list = [&] {
    const bool is_there =
        next < operand_count() && statement_->operands[next].kind == Operand::kList;
    return is_there ? operand(next++).items : std::vector<Operand>{};
  };
  const std::vector<Operand> results = take_list();
  const std::string_view name = operand(next++).name;
  const std::vector<Operand> arguments = take_list();
  if (register_named(name)) {
    const Operand pointer{.name = name};
    operand(next);  // It names a prototype, which the sizes of the arguments tell as well.
    return call_through(pointer, results, arguments);
  }
  const Function* const callee = linked_.function(unit(), name);
  if (callee == nullptr || callee->is_kernel) fail("there is no function " + quoted_excerpt(name));
  if (callee->has_body && linked_.is_recursive(*callee))
    return call_subroutine(*callee, results, arguments);
  if (callee->has_body) return inline_call(*callee, results, arguments);
  call_service(name, results, arguments);
}

/// A `.param` variable is the caller's own. A register is copied in before the call, or out after.
void Decoder::pass(const Operand& actual, Frame& callee, std::string_view formal, bool is_result) {
  const Declaration& declaration = callee.function->scopes[0].declarations.at(formal);
  if (declaration.space == StateSpace::kParameter) {
    const std::optional<Symbol> symbol = symbol_named(actual.name);
    if (!symbol || symbol->space != StateSpace::kLocal || symbol->bytes < declaration.bytes())
      lack("calls that pass " + quoted_excerpt(formal) + " other than in a .param of its size");
    callee.symbols[&declaration] = *symbol;
    return;
  }
  const std::vector<Operand> elements = elements_of(actual);
  if (elements.size() != declaration.vector_size || declaration.type.bits > 64)
    fail(quoted_excerpt(formal) + " is passed with another type");
  for (U64 i = 0; i < elements.size(); ++i) {
    const Value own = value_of(callee, {&declaration, i, false});
    if (is_result) {
      write(elements[i], declaration.type, own);
    } else {
      assign(own, read(elements[i], declaration.type));
    }
  }
}

void Decoder::inline_call(const Function& callee, const std::vector<Operand>& results,
                          const std::vector<Operand>& arguments) {
  if (frames_.size() > kDeepestCall) lack("calls that are nested more than 256 deep");
  if (results.size() != callee.results.size() || arguments.size() != callee.parameters.size())
    fail("the arguments do not match " + quoted_excerpt(callee.name));

  const Frame& caller = *frames_.back();
  const U32 place = places_.number_of(*caller.function, statement_->location, caller.caller);
  Frame frame{.function = &callee, .caller = place, .end = new_label()};
  const auto pass_results = [&](StateSpace space) {
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (callee.scopes[0].declarations.at(callee.results[i]).space == space)
        pass(results[i], frame, callee.results[i], true);
    }
  };
  for (std::size_t i = 0; i < arguments.size(); ++i)
    pass(arguments[i], frame, callee.parameters[i], false);
  pass_results(StateSpace::kParameter);
  // The callee's local memory serves later calls again, so the caller's must lie below it.
  for (U32 scope = statement_->scope; scope != 0; scope = caller.function->scopes[scope].parent)
    place_locals(caller.function->scopes[scope]);

  const auto saved = std::tuple(statement_, modifiers_, operands_taken_, local_end_);
  decode_body(frame);
  std::tie(statement_, modifiers_, operands_taken_, local_end_) = saved;
  set_place(place);
  pass_results(StateSpace::kRegister);
}

void Decoder::place_locals(const Scope& scope) {
  for (const std::string_view name : scope.in_local_memory) symbol_of(scope.declarations.at(name));
}

void Decoder::call_service(std::string_view name, const std::vector<Operand>& results,
                           const std::vector<Operand>& arguments) {
  const Service* const service = service_named(name);
  if (service == nullptr) {
    if (name.starts_with("cuda") || name.starts_with("__cuda"))
      lack("launches and runtime calls in kernels (dynamic parallelism), such as " +
           quoted_excerpt(name));
    lack("the function " + quoted_excerpt(plain_name(std::string(name))) +
         ", whose body is not in this module");
  }
  if (arguments.size() != service->parameters.size() || results.size() != (service->result ? 1 : 0))
    fail("the arguments do not match " + quoted_excerpt(name));
  const auto address_of = [](const Operand& variable) {
    return Operand{.kind = Operand::kAddress, .name = variable.name};
  };
  // No service needs more than its first two arguments.
  std::vector operands{new_register(service->result == kU64)};
  for (std::size_t i = 0; i < std::min<std::size_t>(arguments.size(), 2); ++i) {
    const Type type = service->parameters[i];
    operands.push_back(
        symbol_named(arguments[i].name)
            ? load_element(*this, address_of(arguments[i]), StateSpace::kParameter, type)
            : read(arguments[i], type));
  }
  emit(service->run, operands).access.element_bytes = 1;
  if (!service->result) return;
  if (!symbol_named(results[0].name)) return write(results[0], *service->result, operands[0]);
  store_element(*this, address_of(results[0]), StateSpace::kParameter, *service->result,
                operands[0]);
}

}  // namespace driftlock::ptx
