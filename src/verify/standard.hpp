#pragma once

// What the options hold a back end or a program to.

#include <driftlock/verify/verify.hpp>
#include "src/report/report.hpp"
#include "src/verify/answer.hpp"
#include "src/verify/contract/margins.hpp"

namespace driftlock::verify {

struct Standard {
  Standard(Tolerance given = {}) : tolerance(std::move(given)) {}

  Tolerance tolerance;
  /// With margins, each stage that has a contract is held to that.
  std::optional<Margins> contract;
  /// If there are any, only these stages are checked, and they are run as one.
  std::vector<Stage> stages;
  /// Does those stages in place of our reference. It throws as a stage does.
  std::function<Answer(const Frame& input)> other_reference;
  /// Whether columns that a program does not write are left out. Otherwise they are not checked.
  bool may_lack_columns = false;
};

/// Those of --stage. Throws InputError unless each works on the result of the one before.
std::vector<Stage> stages_asked_for(const Request& request);

/// Throws InputError for options about programs and contracts that do not go together.
void refuse_mismatched_options(const Request& request);

/// The request and the report must outlast it.
Standard standard_of(const Request& request, const BackendFactory& make_reference,
                     report::Report& report);

}  // namespace driftlock::verify
