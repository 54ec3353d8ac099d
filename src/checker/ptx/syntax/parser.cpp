// Modules, functions and their bodies.

#include "src/checker/ptx/syntax/declarations.hpp"

#include "src/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

namespace driftlock::ptx {
namespace {

constexpr U32 kDeepestScope = 256;

class Parser {
 public:
  explicit Parser(std::string_view text) : lexer_(text), syntax_{.text = text} {}

  Syntax parse_module() {
    parse_header();
    while (!lexer_.peek().empty()) parse_directive();
    // These tables come last, so a text that ends between two functions lacks them.
    for (const Location& location : syntax_.locations) {
      if (&location == syntax_.locations.data()) continue;
      if (!syntax_.files.contains(location.file) ||
          (!location.function.empty() && !syntax_.debug_strings.contains(location.function)))
        lexer_.fail("the text is cut short: it lacks a file or function that its lines refer to");
    }
    return std::move(syntax_);
  }

 private:
  /// A file, a line and a column.
  using Position = std::array<U32, 3>;

  void parse_header() {
    lexer_.expect(".version");
    lexer_.literal();
    lexer_.expect(".target");
    const std::string_view target = syntax_.target_name = lexer_.name();
    if (target.starts_with("sm_"))
      std::from_chars(target.data() + 3, target.data() + target.size(), syntax_.target);
    if (syntax_.target == 0) lexer_.fail(quoted_excerpt(target) + " is not a target");
    while (lexer_.take_if(",")) {
      if (const std::string_view option = lexer_.name(); option == "map_f64_to_f32")
        lexer_.fail("the virtual device lacks the option " + quoted_excerpt(option));
    }
    lexer_.expect(".address_size");
    if (lexer_.count(64) != 64) lexer_.fail("the virtual device has only 64-bit addresses");
  }

  void parse_directive() {
    if (lexer_.take_if(".file")) return parse_file();
    if (lexer_.take_if(".section")) return parse_section();
    if (lexer_.take_if(".pragma")) return lexer_.skip_past(";");
    if (lexer_.take_if(".alias")) return parse_alias();
    const bool is_extern = lexer_.take_if(".extern");
    bool is_exported = is_extern;
    for (const char* linkage : {".visible", ".weak", ".common"})
      is_exported |= lexer_.take_if(linkage);
    if (lexer_.peek() == ".entry" || lexer_.peek() == ".func") return parse_function(is_exported);
    for (Declaration& variable : parse_declarations()) {
      if (variable.space >= StateSpace::kLocal)
        lexer_.fail("registers, parameters and local variables can be declared only in functions");
      variable.is_extern = is_extern;
      variable.is_exported = is_exported;
      if (!is_extern || !syntax_.variables.contains(variable.name))
        syntax_.variables[variable.name] = std::move(variable);
    }
  }

  std::vector<Declaration> parse_declarations() {
    std::vector<Declaration> declarations;
    const std::optional<Declaration> qualifiers = parse_qualifiers(lexer_);
    if (!qualifiers) {
      lexer_.skip_past(";");
      return {};
    }
    do {
      declarations.push_back(parse_declarator(lexer_, *qualifiers));
    } while (lexer_.take_if(","));
    lexer_.expect(";");
    return declarations;
  }

  void parse_alias() {
    const std::string_view alias = lexer_.name();
    lexer_.expect(",");
    syntax_.aliases[alias] = lexer_.name();
    lexer_.expect(";");
  }

  void parse_file() {
    const U32 number = lexer_.count(UINT32_MAX);
    syntax_.files[number] = lexer_.string();
    while (lexer_.take_if(",")) lexer_.literal();
  }

  /// Of the debug information, only the names of inlined functions are needed.
  void parse_section() {
    const bool has_strings = lexer_.take() == ".debug_str";
    lexer_.expect("{");
    if (!has_strings) return lexer_.skip_past("}");
    std::string unlabelled;
    std::string* text = &unlabelled;
    while (!lexer_.take_if("}")) {
      if (!lexer_.take_if(".b8")) {
        text = &syntax_.debug_strings[lexer_.name()];
        lexer_.expect(":");
        continue;
      }
      do {
        if (const U64 byte = lexer_.count(255); byte != 0) text->push_back(static_cast<char>(byte));
      } while (lexer_.take_if(","));
    }
  }

  void declare(Scope& scope, Declaration declaration) {
    const std::string_view name = declaration.name;
    if (declaration.space == StateSpace::kLocal || declaration.space == StateSpace::kParameter)
      scope.in_local_memory.push_back(name);
    if (!scope.declarations.emplace(name, std::move(declaration)).second)
      lexer_.fail(quoted_excerpt(name) + " is declared twice");
  }

  std::vector<std::string_view> parse_parameters(Scope& scope) {
    std::vector<std::string_view> names;
    if (!lexer_.take_if("(") || lexer_.take_if(")")) return names;
    do {
      const std::optional<Declaration> qualifiers = parse_qualifiers(lexer_);
      if (!qualifiers) lexer_.fail("the virtual device lacks textures and surfaces");
      if (qualifiers->space != StateSpace::kParameter && qualifiers->space != StateSpace::kRegister)
        lexer_.fail("a parameter must be declared with .param or .reg");
      Declaration parameter = parse_declarator(lexer_, *qualifiers);
      names.push_back(parameter.name);
      declare(scope, std::move(parameter));
    } while (lexer_.take_if(","));
    lexer_.expect(")");
    return names;
  }

  void parse_tuning(Function& function) {
    const std::string_view directive = lexer_.take();
    if (directive == ".pragma") return lexer_.skip_past(";");
    U64 product = 1;
    for (bool more = lexer_.is_at_number(); more; more = lexer_.take_if(","))
      product = std::min<U64>(product * lexer_.count(UINT32_MAX), UINT32_MAX);
    if (directive == ".maxntid") {
      function.most_threads = product;
    } else if (directive != ".minnctapersm" && directive != ".maxnctapersm" &&
               directive != ".maxnreg" && directive != ".noreturn") {
      function.unknown_directive = directive;
    }
  }

  void parse_function(bool is_exported) {
    Function function{.is_kernel = lexer_.take() == ".entry",
                      .is_exported = is_exported,
                      .scopes = std::vector<Scope>(1)};
    if (!function.is_kernel) function.results = parse_parameters(function.scopes[0]);
    function.name = lexer_.name();
    function.parameters = parse_parameters(function.scopes[0]);
    while (lexer_.peek().starts_with('.')) parse_tuning(function);
    function.has_body = !lexer_.take_if(";");
    if (function.has_body) parse_body(function);
    Function& known = syntax_.functions[function.name];
    if (known.has_body && function.has_body)
      lexer_.fail(quoted_excerpt(function.name) + " is defined twice");
    if (!known.has_body) known = std::move(function);
  }

  void parse_body(Function& function) {
    if (lexer_.peek() != "{") lexer_.fail_expecting("a function's body");
    location_ = 0;
    latest_at_.clear();
    U32 scope = 0;
    U32 depth = 0;
    do {
      if (lexer_.take_if("{")) {
        if (++depth > kDeepestScope) lexer_.fail("braces are nested more than 256 deep");
        function.scopes.push_back({.parent = std::exchange(scope, function.scopes.size())});
      } else if (lexer_.take_if("}")) {
        scope = function.scopes[scope].parent;
        --depth;
      } else if (lexer_.take_if(".loc")) {
        parse_location();
      } else if (lexer_.take_if(".pragma")) {
        parse_pragma();
      } else if (is_at_declaration(lexer_)) {
        for (Declaration& each : parse_declarations())
          declare(function.scopes[scope], std::move(each));
      } else {
        parse_statement(function, scope);
      }
    } while (depth > 0);
  }

  void parse_pragma() {
    constexpr std::string_view kUsedBytes = "used_bytes_mask ";
    do {
      const std::string_view text = lexer_.string();
      if (!text.starts_with(kUsedBytes)) continue;
      const std::string digits(text.substr(kUsedBytes.size()));
      used_bytes_ = std::strtoul(digits.c_str(), nullptr, 0);
    } while (lexer_.take_if(","));
    lexer_.expect(";");
  }

  Position parse_position() {
    Position position{};
    for (U32& number : position) number = lexer_.count(UINT32_MAX);
    return position;
  }

  U32 number_of(const Location& location) {
    const auto [entry, is_new] =
        numbers_.try_emplace({location.file, location.line, location.function, location.inlined_at},
                             syntax_.locations.size());
    if (is_new) syntax_.locations.push_back(location);
    return entry->second;
  }

  /// `inlined_at` names its caller by position, and means the latest `.loc` that had it.
  void parse_location() {
    const Position position = parse_position();
    Location location{position[0], position[1]};
    if (lexer_.take_if(",")) {
      lexer_.expect("function_name");
      location.function = lexer_.name();
      if (lexer_.take_if("+")) lexer_.literal();
      lexer_.expect(",");
      lexer_.expect("inlined_at");
      const Position caller = parse_position();
      const auto known = latest_at_.find(caller);
      location.inlined_at =
          known != latest_at_.end() ? known->second : number_of({caller[0], caller[1]});
    }
    const U32 number = latest_at_[position] = number_of(location);
    // Line 0 marks code that the compiler has merged from several lines.
    if (location.line != 0) location_ = number;
  }

  void parse_statement(Function& function, U32 scope) {
    Statement statement{.scope = scope, .location = location_, .text_line = lexer_.line()};
    if (lexer_.take_if("@")) {
      statement.is_guard_negated = lexer_.take_if("!");
      statement.name = lexer_.name();
    }
    const std::string_view word = lexer_.name();
    if (statement.name.empty() && lexer_.take_if(":")) {
      statement.name = word;
      return parse_label(function, std::move(statement));
    }
    statement.opcode = word;
    statement.used_bytes = std::exchange(used_bytes_, ~U32{0});
    if (!lexer_.take_if(";")) statement.operands = parse_operands();
    function.statements.push_back(std::move(statement));
  }

  std::vector<Operand> parse_operands() {
    std::vector<Operand> operands;
    operands.reserve(3);
    do {
      operands.push_back(parse_operand(lexer_));
    } while (lexer_.take_if(","));
    lexer_.expect(";");
    return operands;
  }

  void parse_label(Function& function, Statement label) {
    Scope& scope = function.scopes[label.scope];
    if (lexer_.take_if(".callprototype") || lexer_.take_if(".calltargets"))
      return lexer_.skip_past(";");
    if (lexer_.take_if(".branchtargets")) {
      scope.branch_targets[label.name] = parse_operands();
      return;
    }
    if (!scope.labels.emplace(label.name, function.statements.size()).second)
      lexer_.fail("the label " + quoted_excerpt(label.name) + " stands twice");
    function.statements.push_back(std::move(label));
  }

  Lexer lexer_;
  Syntax syntax_;
  U32 location_ = 0;
  U32 used_bytes_ = ~U32{0};
  std::map<Position, U32> latest_at_;
  std::map<std::tuple<U32, U32, std::string_view, U32>, U32> numbers_;
};

}  // namespace

Syntax parse(std::string_view text) { return Parser(text).parse_module(); }

}  // namespace driftlock::ptx
