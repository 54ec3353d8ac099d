#include "src/checker/ptx/syntax/declarations.hpp"

#include "src/base/text.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace driftlock::ptx {
namespace {

constexpr U64 kMostElements = U64{1} << 34;
constexpr U64 kMostAlignment = U64{1} << 16;

U64 parse_offset(Lexer& lexer) {
  if (!lexer.take_if("+") && lexer.peek() != "-") return 0;
  const Operand offset = lexer.literal();
  if (offset.kind != Operand::kInteger) lexer.fail("an offset must be a whole number");
  return offset.number;
}

Operand parse_single_operand(Lexer& lexer) {
  if (lexer.is_at_number()) return lexer.literal();
  if (lexer.take_if("WARP_SZ")) return {.kind = Operand::kInteger, .number = 32};
  Operand operand{.is_negated = lexer.take_if("!")};
  operand.name = lexer.name();
  operand.number = parse_offset(lexer);
  return operand;
}

Operand parse_list(Lexer& lexer, std::string_view end) {
  Operand list{.kind = Operand::kList};
  if (lexer.take_if(end)) return list;
  do {
    list.items.push_back(parse_single_operand(lexer));
  } while (lexer.take_if(","));
  lexer.expect(end);
  return list;
}

Operand parse_address(Lexer& lexer) {
  Operand address = parse_single_operand(lexer);
  if (address.kind > Operand::kInteger || address.is_negated) lexer.fail("this is not an address");
  address.kind = Operand::kAddress;
  // Only textures and tensors have more, and their instructions are refused.
  while (lexer.take_if(","))
    address.items.push_back(lexer.take_if("{") ? parse_list(lexer, "}")
                                               : parse_single_operand(lexer));
  lexer.expect("]");
  return address;
}

Operand parse_initial_address(Lexer& lexer) {
  const bool is_generic = lexer.take_if("generic");
  if (is_generic) lexer.expect("(");
  Operand address{.name = lexer.name()};
  if (is_generic) lexer.expect(")");
  address.number = parse_offset(lexer);
  return address;
}

/// A number, an address, or one byte of an address, which is written `0xFF00(address)`.
Operand parse_initial_value(Lexer& lexer) {
  if (!lexer.is_at_number()) return parse_initial_address(lexer);
  Operand number = lexer.literal();
  if (!lexer.take_if("(")) return number;
  if (number.number == 0) lexer.fail("an address's mask is empty");
  Operand address = parse_initial_address(lexer);
  address.mask = number.number;
  lexer.expect(")");
  return address;
}

void parse_initial_values(Lexer& lexer, Declaration& declaration, bool is_unsized) {
  if (declaration.space != StateSpace::kGlobal && declaration.space != StateSpace::kConstant)
    lexer.fail("only global and constant variables can have initial values");
  const bool is_list = lexer.take_if("{");
  do {
    declaration.initial_values.push_back(parse_initial_value(lexer));
  } while (is_list && lexer.take_if(","));
  if (is_list) lexer.expect("}");
  if (is_unsized) declaration.elements = declaration.initial_values.size();
  if (declaration.initial_values.size() > declaration.elements * declaration.vector_size)
    lexer.fail(quoted_excerpt(declaration.name) + " has more initial values than elements");
}

/// The words of a run of directives such as `.param .align 8 .v2.u32`, one at a time.
class Qualifiers {
 public:
  explicit Qualifiers(Lexer& lexer) : lexer_(lexer) {}

  std::optional<std::string_view> next() {
    if (rest_.empty() && !lexer_.peek().starts_with('.')) return std::nullopt;
    if (rest_.empty()) rest_ = lexer_.take();
    const std::string_view word = rest_.substr(1, rest_.find('.', 1) - 1);
    rest_.remove_prefix(word.size() + 1);
    return word;
  }

 private:
  Lexer& lexer_;
  std::string_view rest_;
};

}  // namespace

std::optional<Type> type_named(std::string_view word) {
  if (word == "pred") return kPredicate;
  if (word == "bf16" || word == "bf16x2") return Type{Type::kBrainFloat, 16, word.size() > 4};
  if (word == "f16x2") return Type{Type::kFloat, 16, true};
  const std::size_t kind = word.empty() ? word.npos : std::string_view("busf").find(word[0]);
  if (kind == word.npos) return std::nullopt;
  constexpr std::array<std::string_view, 4> kSizes{"8", "16", "32", "64"};
  const auto size = std::ranges::find(kSizes, word.substr(1)) - kSizes.begin();
  if (size == std::ssize(kSizes) || word == "f8") return std::nullopt;
  return Type{static_cast<Type::Kind>(kind), static_cast<std::uint8_t>(8 << size)};
}

std::optional<StateSpace> space_named(std::string_view word) {
  using enum StateSpace;
  if (word == "global") return kGlobal;
  if (word == "shared" || word == "shared::cta") return kShared;
  if (word == "local") return kLocal;
  if (word == "const") return kConstant;
  if (word == "param" || word == "param::entry" || word == "param::func") return kParameter;
  if (word == "reg") return kRegister;
  return std::nullopt;
}

Operand parse_operand(Lexer& lexer) {
  if (lexer.take_if("[")) return parse_address(lexer);
  if (lexer.take_if("(")) return parse_list(lexer, ")");
  Operand operand = lexer.take_if("{") ? parse_list(lexer, "}") : parse_single_operand(lexer);
  if (!lexer.take_if("|")) return operand;
  return {.kind = Operand::kEither, .items = {std::move(operand), parse_single_operand(lexer)}};
}

bool is_at_declaration(const Lexer& lexer) {
  const std::string_view word = lexer.peek();
  return word.starts_with('.') && space_named(word.substr(1, word.find('.', 1) - 1));
}

std::optional<Declaration> parse_qualifiers(Lexer& lexer) {
  if (!is_at_declaration(lexer)) lexer.fail_expecting("a declaration");
  Qualifiers words(lexer);
  const std::optional<StateSpace> space = space_named(words.next().value_or(""));
  if (!space) lexer.fail_expecting("a state space");
  Declaration declaration{.space = *space};
  bool is_pointer = false;  // What follows `.ptr` describes the memory that it points at.
  while (const std::optional<std::string_view> word = words.next()) {
    if (word == "texref" || word == "surfref" || word == "samplerref") return std::nullopt;
    if (word == "align") {
      const U64 alignment = lexer.count(kMostAlignment);
      if (!std::has_single_bit(alignment)) lexer.fail("an alignment must be a power of two");
      if (!is_pointer) declaration.alignment = alignment;
    } else if (word == "attribute") {
      for (const char* token : {"(", ".managed", ")"}) lexer.expect(token);
      declaration.is_managed = true;
    } else if (word == "v2" || word == "v4") {
      declaration.vector_size = word->back() - '0';
    } else if (word == "ptr" || (is_pointer && space_named(*word))) {
      is_pointer = true;
    } else if (word == "b128") {
      declaration.type = {Type::kBits, 128};
    } else if (const std::optional<Type> type = type_named(*word)) {
      declaration.type = *type;
    } else {
      lexer.fail("the virtual device lacks the qualifier " +
                 quoted_excerpt("." + std::string(*word)));
    }
  }
  if (declaration.type.bits == 0) lexer.fail_expecting("a type");
  if (declaration.type == kPredicate && declaration.space != StateSpace::kRegister)
    lexer.fail("only a register can be a predicate");
  declaration.alignment = std::max<U64>(declaration.alignment, declaration.bytes());
  return declaration;
}

Declaration parse_declarator(Lexer& lexer, Declaration qualifiers) {
  Declaration declaration = std::move(qualifiers);
  declaration.name = lexer.name();
  if (lexer.take_if("<")) {
    declaration.range = lexer.count(UINT32_MAX);
    lexer.expect(">");
  }
  bool is_unsized = false;
  while (lexer.take_if("[")) {
    is_unsized = lexer.peek() == "]";
    declaration.elements *=
        is_unsized ? 0 : lexer.count(kMostElements / std::max<U64>(declaration.elements, 1));
    lexer.expect("]");
  }
  if (lexer.take_if("=")) parse_initial_values(lexer, declaration, is_unsized);
  return declaration;
}

}  // namespace driftlock::ptx
