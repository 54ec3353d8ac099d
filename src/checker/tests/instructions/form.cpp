#include "src/checker/tests/instructions/form.hpp"

#include <sstream>
#include <stdexcept>

namespace driftlock::instructions {
namespace {

std::map<std::string, Form>& forms() {
  static std::map<std::string, Form> by_name;
  return by_name;
}

}  // namespace

void add_form(const Family& family, int index, const char* name, const char* types) {
  std::istringstream words(types);
  const auto next_type = [&] {
    std::string word;
    words >> word;
    return type_named(word);
  };
  Form form{name, family, index, next_type(), {}};
  for (Type& operand : form.operands) operand = next_type();
  if (!forms().emplace(name, form).second)
    throw std::logic_error("two forms are named " + form.name);
}

const std::map<std::string, Form>& all_forms() { return forms(); }

std::string hexadecimal(Bits bits) {
  std::ostringstream text;
  text << "0x" << std::hex << bits;
  return text.str();
}

std::string describe(const Form& form, const Operands& operands, std::size_t thread) {
  std::string text = form.name + " of";
  for (std::size_t i = 0; i < form.operands.size(); ++i)
    if (form.operands[i].kind != Kind::kNone) text += " " + hexadecimal(operands.bits[i]);
  if (form.family.threads > 1) text += " in thread " + std::to_string(thread);
  return text;
}

}  // namespace driftlock::instructions
