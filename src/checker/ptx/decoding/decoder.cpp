#include "src/checker/ptx/decoding/decoder.hpp"

#include <driftlock/base/memory.hpp>
#include "src/base/text.hpp"

#include "src/checker/ptx/execution/executor.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace driftlock::ptx {
namespace {

/// Of a kernel with all its calls inlined. The largest of CUB's has some 10,000.
constexpr std::size_t kMostStatements = 1'000'000;
/// What CUDA allows.
constexpr U64 kMostParameterBytes = 32764;

/// No table here is ever destroyed, since a program's static destructors may still launch kernels.
const Instructions& other_instructions() {
  static const Instructions& all = *new Instructions([] {
    Instructions merged = integer_instructions();
    for (auto* family :
         {bit_instructions, move_instructions, comparison_instructions, conversion_instructions,
          memory_instructions, async_instructions, control_instructions})
      merged.merge(family());
    return merged;
  }());
  return all;
}

bool moves_bits(std::string_view opcode) {
  constexpr std::array<std::string_view, 16> kOpcodes{"mov", "cvt",  "ld",   "st",  "and", "or",
                                                      "xor", "not",  "shl",  "shr", "shf", "bfe",
                                                      "bfi", "prmt", "lop3", "call"};
  return std::ranges::count(kOpcodes, opcode) > 0;
}

}  // namespace

Code decode(const Linked& linked, const Function& kernel, const Addresses& addresses,
            Purpose purpose) {
  return Decoder(linked, addresses, purpose).decode_kernel(kernel);
}

U64 address_of_function(const Linked& linked, const Function& function) {
  constexpr U64 kFunctionWindow = kParameterWindow + 2 * kWindowBytes;
  return kFunctionWindow + 16 * linked.number_of(function);
}

Decoder::Decoder(const Linked& linked, const Addresses& addresses, Purpose purpose)
    : linked_(linked),
      purpose_(purpose),
      addresses_(addresses),
      carry_(new_register(false)),
      frame_(new_register(false)),
      stack_used_(new_register(false)),
      frame_bytes_(open_literal()) {}

Code Decoder::decode_kernel(const Function& kernel) {
  if (!kernel.unknown_directive.empty()) {
    throw InputError("the virtual device lacks the directive " +
                     quoted_excerpt(kernel.unknown_directive));
  }
  code_.name = instance_name(std::string(kernel.name));
  code_.shared.push_back({"extern __shared__", 0, 16});
  Frame frame{.function = &kernel, .end = new_label()};
  lay_out_parameters(frame);
  set_place(places_.number_of(kernel, 0, frame.caller));
  for (const Value each : {carry_, frame_, stack_used_}) assign(each, literal(0));
  decode_body(frame);
  end_block(Exit::kReturn);
  code_.local_bytes = most_local_bytes_;
  settle(frame_bytes_, round_up(most_local_bytes_, 16));
  decode_subroutines();
  place_shared_variables();
  Drafts drafts = Builder::take();
  shorten_paths(drafts.blocks);
  optimise(drafts, code_.parameters.empty()
                       ? 0
                       : code_.parameters.back().offset + code_.parameters.back().bytes);
  lay_out(std::move(drafts), code_, is_for_program() && routines_.empty());
  for (std::size_t i = 0; purpose_.checks != emulator::Checks::kNone && i < code_.ops.size(); ++i)
    code_.single_steps.insert(code_.single_steps.end(),
                              {code_.ops[i], Op{.run = plain<end_chain>()}});
  places_.describe(code_);
  return std::move(code_);
}

/// ptxas puts the variables that a kernel declares one after another, each as its type is aligned.
/// Where it puts those of the whole module among them is not known.
void Decoder::place_shared_variables() {
  std::map<const char*, U64> in_text_order;
  std::set<bool> levels;
  for (const auto& [variable, number] : shared_numbers_) {
    if (variable->unit == nullptr) return;
    levels.insert(variable->unit->variables.contains(variable->name));
    in_text_order[variable->name.data()] = number;
  }
  if (levels.size() > 1 || linked_.units().size() > 1) return;
  U64 end = 0;
  for (const auto& [position, number] : in_text_order) {
    SharedVariable& variable = code_.shared[number];
    variable.offset_on_gpu = round_up(end, variable.alignment);
    end = variable.offset_on_gpu + variable.bytes;
  }
}

void Decoder::complain_where(Value predicate, const Complaint& complaint) {
  Op& op = emit(vectorised<chained<Executor::complain>>(), std::array{predicate}, 0);
  op.mode = code_.complaints.size();
  op.flow = Flow::kBits;
  op.access.element_bytes = 1;
  code_.complaints.push_back(complaint);
}

void Decoder::lay_out_parameters(Frame& frame) {
  U64 end = 0;
  for (const std::string_view name : frame.function->parameters) {
    const Declaration& parameter = frame.function->scopes[0].declarations.at(name);
    const U64 offset = round_up(end, parameter.alignment);
    end = offset + parameter.bytes();
    if (parameter.space != StateSpace::kParameter || end > kMostParameterBytes) {
      throw InputError(fmt::format("a kernel's parameters must be .param, and fit in {} bytes",
                                   kMostParameterBytes));
    }
    code_.parameters.push_back({offset, parameter.bytes()});
    frame.symbols[&parameter] = {StateSpace::kParameter, kParameterWindow + offset,
                                 parameter.bytes()};
  }
}

void Decoder::decode_body(Frame& frame) {
  frames_.push_back(&frame);
  const std::vector<Statement>& statements = frame.function->statements;
  for (const Statement& statement : statements) {
    statement_ = &statement;
    if (++statements_decoded_ > kMostStatements)
      lack("room for more than a million instructions in a kernel and the functions that it calls");
    if (statement.opcode.empty()) {
      begin(label_at(&statement - statements.data()));
      continue;
    }
    set_place(places_.number_of(*frame.function, statement.location, frame.caller));
    if (statement.name.empty()) {
      decode_instruction();
      continue;
    }
    const Label past = new_label();
    branch(read(Operand{.name = statement.name}, kPredicate), statement.is_guard_negated, past);
    decode_instruction();
    begin(past);
  }
  begin(frame.end);
  frames_.pop_back();
}

void Decoder::decode_instruction() {
  static const Instructions& for_floats = *new Instructions(float_instructions());
  modifiers_ = split(statement_->opcode, '.');
  const std::string_view opcode = modifiers_.front();
  modifiers_.erase(modifiers_.begin());
  operands_taken_ = 0;
  flow = moves_bits(opcode) && !has("pred") ? Flow::kBits : Flow::kArithmetic;

  const bool is_for_floats = for_floats.contains(opcode) &&
                             (!other_instructions().contains(opcode) || peek_type().is_float());
  const Instructions& family = is_for_floats ? for_floats : other_instructions();
  const auto found = family.find(opcode);
  if (found == family.end()) lack("this instruction");
  found->second(*this);
  if (!modifiers_.empty()) lack(fmt::format("the modifier .{} here", modifiers_.front()));
  if (operands_taken_ < operand_count())
    lack(fmt::format("a form of it with {} operands", operand_count()));
}

bool Decoder::take(std::string_view modifier) {
  const auto found = std::ranges::find(modifiers_, modifier);
  if (found == modifiers_.end()) return false;
  modifiers_.erase(found);
  return true;
}

std::optional<unsigned> Decoder::take_one_of(std::initializer_list<std::string_view> choices) {
  for (const std::string_view& choice : choices) {
    if (take(choice)) return &choice - choices.begin();
  }
  return std::nullopt;
}

unsigned Decoder::require_one_of(std::initializer_list<std::string_view> choices) {
  if (const std::optional<unsigned> choice = take_one_of(choices)) return *choice;
  lack(fmt::format("a form of it with none of .{}", fmt::join(choices, ", .")));
}

void Decoder::take_all_that_start(std::string_view prefix) {
  std::erase_if(modifiers_, [&](std::string_view each) { return each.starts_with(prefix); });
}

Type Decoder::peek_type() const {
  for (const std::string_view modifier : modifiers_) {
    if (const std::optional<Type> type = type_named(modifier)) return *type;
  }
  lack("it for this type");
}

Type Decoder::take_type() {
  const Type type = peek_type();
  modifiers_.erase(std::ranges::find(modifiers_, std::optional(type), type_named));
  return type;
}

StateSpace Decoder::take_space() {
  for (const std::string_view modifier : modifiers_) {
    // No launch has clusters, so a cluster's shared memory is the block's own.
    const std::optional<StateSpace> space =
        space_named(modifier == "shared::cluster" ? "shared" : modifier);
    if (space && space != StateSpace::kRegister && take(modifier)) return *space;
  }
  return StateSpace::kGeneric;
}

void Decoder::fail(const std::string& cause) const {
  std::string source;
  if (const Location& location = unit().locations[statement_->location]; location.line != 0)
    source = fmt::format(", from {}:{}", unit().files.at(location.file), location.line);
  throw InputError(fmt::format("{} in line {} of the PTX{}: {}", quoted_excerpt(statement_->opcode),
                               statement_->text_line, source, cause));
}

void Decoder::lack(const std::string& feature) const {
  fail("the virtual device lacks " + feature);
}

void Decoder::require_type(bool condition) const {
  if (!condition) lack("it for this type");
}

}  // namespace driftlock::ptx
