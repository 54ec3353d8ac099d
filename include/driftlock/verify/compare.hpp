#pragma once

// `driftlock compare` as a call. docs/compare.md is the manual.

#include <driftlock/report/result.hpp>

namespace driftlock::verify {

/// Each member is the command's argument or option of that name.
struct CompareRequest {
  std::string a, b;
  std::string clusters_a, clusters_b, table, only, tolerance;
};

/// Throws InputError.
report::Result compare_files(const CompareRequest& request, report::Listener listener = {});

}  // namespace driftlock::verify
