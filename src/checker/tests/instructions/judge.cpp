#include "src/checker/tests/instructions/judge.hpp"

#include "src/checker/tests/instructions/approximations.hpp"

#include <cmath>
#include <iostream>

namespace driftlock::instructions {
namespace {

/// The sign of a remainder is not among these. The manual leaves it to the machine, but nvcc
/// compiles C++'s % to a bare `rem`.
bool is_unspecified(const Form& form, const Operands& operands) {
  const std::string_view name = form.name;
  const auto& [a, b, c, d] = operands.bits;
  // A field's position and length must be below 256.
  if (name.starts_with("bfe.")) return b > 255 || c > 255;
  if (name.starts_with("bfi.")) return c > 255 || d > 255;
  const Type& type = form.result;
  if (type.kind != Kind::kInteger || !(name.starts_with("div.") || name.starts_with("rem.")))
    return false;
  const bool overflows = type.name[0] == 's' && a == sign_bit(type) && b == low_bits(type.width);
  return b == 0 || overflows;
}

bool differ_only_in_nans(const Type& type, Bits expected, Bits actual) {
  if (type.kind != Kind::kFloat) return false;
  for (unsigned shift = 0; shift < 64 && shift < type.elements * type.width; shift += type.width) {
    const Bits x = expected >> shift & low_bits(type.width);
    const Bits y = actual >> shift & low_bits(type.width);
    if (x != y && !(is_nan(type, x) && is_nan(type, y))) return false;
  }
  return true;
}

const char* title_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::kIdentical: return "identical";
    case Verdict::kWithinBound: return "approximate, and within the manual's bound";
    case Verdict::kOtherNan: return "another NaN, which the manual allows";
    case Verdict::kUnspecified: return "not judged, as the manual allows any result";
    case Verdict::kWrong: return "WRONG";
  }
  return "";
}

}  // namespace

Verdict check_bound(const Form& form, const Operands& operands, Bits actual) {
  const Allowance allowed = allowance_for(form, operands, actual);
  if (!allowed.is_met) return Verdict::kWrong;
  return std::isinf(allowed.error) ? Verdict::kUnspecified : Verdict::kWithinBound;
}

Verdict compare(const Form& form, const Operands& operands, Bits expected, Bits actual) {
  if (expected == actual) return Verdict::kIdentical;
  // The forms that only copy bits have a result of a bit type, so their NaNs must be identical.
  if (differ_only_in_nans(form.result, expected, actual)) return Verdict::kOtherNan;
  if (is_approximate(form)) {
    if (check_bound(form, operands, expected) == Verdict::kWrong) return Verdict::kWrong;
    return check_bound(form, operands, actual);
  }
  return is_unspecified(form, operands) ? Verdict::kUnspecified : Verdict::kWrong;
}

void Tally::print(Verdict verdict, const std::string& story) {
  std::cout << (verdict == Verdict::kWrong ? "WRONG: " : "open: ") << story << '\n';
}

bool Tally::finish() {
  const bool has_results = !counts_.empty();
  for (const Verdict verdict : {Verdict::kIdentical, Verdict::kWithinBound, Verdict::kOtherNan,
                                Verdict::kUnspecified, Verdict::kWrong}) {
    std::cout << "Results that are " << title_of(verdict) << ": " << counts_[verdict];
    if (!forms_[verdict].empty()) std::cout << ", in " << forms_[verdict].size() << " forms";
    std::cout << '\n';
  }
  return has_results && counts_[Verdict::kWrong] == 0;
}

}  // namespace driftlock::instructions
