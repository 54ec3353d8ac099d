#pragma once

// The parts of PTX's grammar that stand both inside and outside functions.

#include "src/checker/ptx/syntax/lexer.hpp"

namespace driftlock::ptx {

Operand parse_operand(Lexer& lexer);

/// Whether the next word is a state space, and so begins a declaration.
bool is_at_declaration(const Lexer& lexer);
/// The words before the name: the state space, the alignment and the type. It gives nothing for a
/// texture or a surface.
std::optional<Declaration> parse_qualifiers(Lexer& lexer);
/// The name, and any sizes and initial values.
Declaration parse_declarator(Lexer& lexer, Declaration qualifiers);

}  // namespace driftlock::ptx
