#include "src/checker/tests/instructions/known.hpp"

#include <sstream>
#include <stdexcept>

namespace driftlock::instructions {
namespace {

Known parse_case(const Form& form, const std::string& text) {
  Known known{&form};
  std::istringstream words(text);
  words >> std::hex;
  for (std::size_t i = 0; i < form.operands.size(); ++i)
    if (form.operands[i].kind != Kind::kNone) words >> known.operands.bits[i];
  char at = '@', equals = 0;
  if (form.family.threads > 1) words >> at >> known.thread;
  words >> equals >> known.result;
  if (!words || at != '@' || equals != '=' || !words.eof() || known.thread >= form.family.threads)
    throw std::logic_error("the case '" + text + "' does not suit " + form.name);
  return known;
}

}  // namespace

std::vector<Known> known_results() {
  std::vector<Known> results;
  for (const std::string_view table :
       {known_integers(), known_floats(), known_memory_and_collectives()}) {
    std::istringstream lines{std::string(table)};
    for (std::string line; std::getline(lines, line);) {
      if (line.empty() || line[0] == '#') continue;
      std::istringstream pieces(line);
      std::string piece;
      std::getline(pieces, piece, ':');
      const auto form = all_forms().find(piece);
      if (form == all_forms().end()) throw std::logic_error("there is no form " + piece);
      while (std::getline(pieces, piece, ';')) results.push_back(parse_case(form->second, piece));
    }
  }
  return results;
}

}  // namespace driftlock::instructions
