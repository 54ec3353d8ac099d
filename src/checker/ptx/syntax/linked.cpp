#include "src/checker/ptx/syntax/linked.hpp"

#include <algorithm>

namespace driftlock::ptx {

Linked::Linked(const std::vector<std::string_view>& texts) {
  for (const std::string_view text : texts) {
    Syntax& unit = units_.emplace_back(parse(text));
    for (auto& [name, declared] : unit.variables) {
      declared.unit = &unit;
      if (declared.is_exported && !declared.is_extern) variables_.try_emplace(name, &declared);
    }
    for (auto& [name, declared] : unit.functions) {
      declared.unit = &unit;
      numbers_.emplace(&declared, numbers_.size());
      if (declared.is_exported && declared.has_body) functions_.try_emplace(name, &declared);
      for (Scope& scope : declared.scopes) {
        for (auto& [own_name, own] : scope.declarations) own.unit = &unit;
      }
    }
    for (const auto& [alias, name] : unit.aliases) {
      if (const auto found = unit.functions.find(name); found != unit.functions.end())
        functions_.try_emplace(alias, &found->second);
    }
  }
}

const Function* Linked::function(const Syntax& unit, std::string_view name) const {
  const auto own = unit.functions.find(name);
  if (own == unit.functions.end()) return nullptr;
  const bool is_private = own->second.has_body && !own->second.is_exported;
  const auto exported = is_private ? functions_.end() : functions_.find(name);
  return exported != functions_.end() ? exported->second : &own->second;
}

const Declaration* Linked::variable(const Syntax& unit, std::string_view name) const {
  const auto own = unit.variables.find(name);
  if (own == unit.variables.end()) return nullptr;
  const auto exported = own->second.is_exported ? variables_.find(name) : variables_.end();
  return exported != variables_.end() ? exported->second : &own->second;
}

const Function* Linked::kernel(std::string_view name) const {
  for (const Syntax& unit : units_) {
    const Function* const found = function(unit, name);
    if (found != nullptr && found->is_kernel && found->has_body) return found;
  }
  return nullptr;
}

const Declaration* Linked::variable(std::string_view name) const {
  for (const Syntax& unit : units_) {
    const Declaration* const found = variable(unit, name);
    if (found != nullptr && !found->is_extern) return found;
  }
  return nullptr;
}

const std::vector<const Function*>& Linked::pointed_at() const {
  if (pointed_at_) return *pointed_at_;
  std::map<U64, const Function*> by_number;
  for (const Syntax& unit : units_) {
    const auto take = [&](const std::vector<Operand>& operands) {
      for (const Operand& operand : operands) {
        const Function* const named = function(unit, operand.name);
        if (named != nullptr && named->has_body && !named->is_kernel)
          by_number[number_of(*named)] = named;
      }
    };
    for (const auto& [name, declared] : unit.variables) take(declared.initial_values);
    for (const auto& [name, declared] : unit.functions) {
      for (const Statement& statement : declared.statements) {
        if (statement.opcode.starts_with("mov.")) take(statement.operands);
      }
    }
  }
  pointed_at_.emplace();
  for (const auto& [number, each] : by_number) pointed_at_->push_back(each);
  return *pointed_at_;
}

const std::vector<const Function*>& Linked::callees_of(const Function& caller) const {
  const auto [entry, is_new] = callees_.try_emplace(&caller);
  for (std::size_t i = 0; is_new && i < caller.statements.size(); ++i) {
    if (!caller.statements[i].opcode.starts_with("call")) continue;
    for (const Operand& operand : caller.statements[i].operands) {
      if (const Function* const callee = function(*caller.unit, operand.name))
        entry->second.push_back(callee);
    }
  }
  return entry->second;
}

bool Linked::is_recursive(const Function& start) const {
  const auto [entry, is_new] = is_recursive_.try_emplace(&start);
  if (!is_new) return entry->second;
  std::set<const Function*> reached;
  for (std::vector<const Function*> open{&start}; !open.empty();) {
    const Function& caller = *open.back();
    open.pop_back();
    for (const Function* const callee : callees_of(caller)) {
      if (reached.insert(callee).second) open.push_back(callee);
    }
  }
  return entry->second = reached.contains(&start);
}

}  // namespace driftlock::ptx
