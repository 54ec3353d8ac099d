#pragma once

#include "src/checker/ptx/syntax/syntax.hpp"

#include <list>
#include <set>

namespace driftlock::ptx {

/// The texts of one module. There are several where nvcc has compiled its sources separately. What
/// they export has one definition for all of them, which is the first.
class Linked {
 public:
  /// The texts must outlast this object. Throws InputError as `parse` does.
  explicit Linked(const std::vector<std::string_view>& texts);

  [[nodiscard]] const std::list<Syntax>& units() const { return units_; }

  // These give what a name means in one text, or null. It may have no definition anywhere.
  [[nodiscard]] const Function* function(const Syntax& unit, std::string_view name) const;
  [[nodiscard]] const Declaration* variable(const Syntax& unit, std::string_view name) const;
  // These give the definition that the host means by a name, or null.
  [[nodiscard]] const Function* kernel(std::string_view name) const;
  [[nodiscard]] const Declaration* variable(std::string_view name) const;

  /// The same function has the same number each time, and no other has it.
  [[nodiscard]] U64 number_of(const Function& function) const { return numbers_.at(&function); }
  /// The functions that a pointer may lead to, because some code or variable takes their address.
  [[nodiscard]] const std::vector<const Function*>& pointed_at() const;
  /// Whether it can come to call itself, other than through a pointer.
  [[nodiscard]] bool is_recursive(const Function& start) const;

 private:
  const std::vector<const Function*>& callees_of(const Function& caller) const;

  std::list<Syntax> units_;
  std::unordered_map<std::string_view, const Function*> functions_;
  std::unordered_map<std::string_view, const Declaration*> variables_;
  std::unordered_map<const Function*, U64> numbers_;
  // These are worked out when they are first needed.
  mutable std::optional<std::vector<const Function*>> pointed_at_;
  mutable std::unordered_map<const Function*, std::vector<const Function*>> callees_;
  mutable std::unordered_map<const Function*, bool> is_recursive_;
};

}  // namespace driftlock::ptx
