#include "bench/tracker/budgets.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/text.hpp"

#include <regex.h>

#include <cmath>
#include <memory>
#include <ranges>

namespace driftlock::bench {

Matcher matcher_of(const std::string& pattern) {
  const auto compiled = std::make_shared<regex_t>();
  if (regcomp(compiled.get(), pattern.c_str(), REG_EXTENDED | REG_NOSUB) != 0)
    throw InputError(quoted_excerpt(pattern) + " is no regular expression");
  const std::shared_ptr<regex_t> freeing(compiled.get(), [compiled](regex_t* it) { regfree(it); });
  return [freeing](const std::string& name) {
    return regexec(freeing.get(), name.c_str(), 0, nullptr, 0) == 0;
  };
}

void Budgets::add(const std::string& budget) {
  const std::size_t sign = budget.rfind('=');
  std::string_view limit =
      sign == std::string::npos ? "" : trim(std::string_view(budget).substr(sign + 1));
  const bool is_share = limit.ends_with('%');
  if (is_share) limit = trim(limit.substr(0, limit.size() - 1));
  const double number = parse_number<double>(limit).value_or(-1);
  if (number < 0 || !std::isfinite(number)) {
    throw InputError(quoted_excerpt(budget) +
                     " is neither REGEX=PERCENT% nor REGEX=AMOUNT, such as 'bytes_moved=10%'");
  }
  budgets_.push_back({matcher_of(std::string(trim(std::string_view(budget).substr(0, sign)))),
                      is_share ? number / 100 : number, is_share});
}

bool Budgets::allows(const std::string& name, double before, double after, double usual_share,
                     bool takes_amounts) const {
  for (const Budget& budget : budgets_ | std::views::reverse) {
    if ((budget.is_share || takes_amounts) && budget.matches(name))
      return after - before <= budget.limit * (budget.is_share ? before : 1);
  }
  if (accepts(name)) return before == 0 || after - before <= before * kAcceptedShare;
  return after - before <= before * usual_share;
}

}  // namespace driftlock::bench
