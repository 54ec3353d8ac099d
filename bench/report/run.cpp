// The call behind bench run.

#include <driftlock/base/errors.hpp>
#include "bench/report/common.hpp"
#include "bench/report/documents.hpp"

namespace driftlock::bench {

report::Result run_benchmarks(const RunRequest& request, io::OutputFile* file,
                              report::Listener listener) {
  report::Report report("bench run", std::move(listener));
  const Plan plan = plan_of(request, kDefaultRounds, report);
  if (!request.history.empty() && request.backends.empty() && request.commit.empty() &&
      is_in_another_project()) {
    throw InputError(
        "--history would file driftlock's own kernels under this repository's commit; name your "
        "module with --backend");
  }
  const Workload workload(request, plan);
  Result result;
  result.origin = workload.origin(request.commit);
  if (!request.hardware.empty()) result.origin.hardware = request.hardware;
  if (!request.history.empty()) require_origin(result.origin);
  measure(workload.command_for({Side::Kind::kBuild, own_program()}), plan, result);
  if (result.timings().empty() && result.figures.empty()) {
    std::string cause = "emulated back ends have figures, but no times";
    for (const auto& [name, reason] : result.not_run)
      cause = fmt::format("back end {} cannot run here: {}", name, reason);
    throw BackendUnavailable("nothing was measured; " + cause);
  }

  // What could be measured is kept, whatever became of the rest.
  report.checklist().pass("bench", "measurement");
  account_for_not_run(result, !request.backends.empty(), plan, report.checklist());
  report::Document document;
  describe(result, document);
  report.json().update(json_of(result));
  if (file != nullptr) file->stream() << json_text(report.json()) << '\n';
  if (!request.history.empty())
    document.add("Added " + add_to_history(request.history, result).string());
  return publish(document,
                 fmt::format("{} times and {} exact figures were measured", result.timings().size(),
                             grouped(result.figures.size())),
                 report);
}

}  // namespace driftlock::bench
