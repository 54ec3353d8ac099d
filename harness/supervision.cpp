#include <driftlock/harness/supervision.hpp>

#include <driftlock/core/errors.hpp>
#include <driftlock/harness/child.hpp>
#include <driftlock/harness/modules.hpp>
#include <driftlock/harness/neighbourhood_json.hpp>

#include <sstream>

namespace driftlock::harness {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Difference, record, address, field, value_a, value_b, ulps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Decisions, borderline, changed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableComparison, table, records, differing, allowed_share, first,
                                   decisions, excused)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Comparison, name, verdict, tables, note, neighbourhood)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Probe, device, emulated, checked, takes_any_warp_size)

namespace {

using Json = nlohmann::json;

/// A child tells its parent one JSON object a line.
void send(int descriptor, const Json& message) {
  write_all(descriptor, message.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n');
}

/// All that it said, with later values over earlier ones.
Json received(const ChildResult& result) {
  Json all = Json::object();
  std::istringstream lines(result.output);
  for (std::string line; std::getline(lines, line);) {
    if (const Json message = Json::parse(line, nullptr, false); message.is_object())
      all.update(message);
  }
  return all;
}

std::string failure_of(const ChildResult& result) {
  return "the back end " + (result.failure.empty() ? "ended its process" : result.failure);
}

PartResult failed_in(Stage failed, const std::string& cause, const Verifier& verifier, Part part) {
  PartResult result{part};
  for (const Stage stage : part ? std::vector{*part} : verifier.stages()) {
    result.comparisons.push_back({std::string(name_of(stage)),
                                  stage == failed ? Verdict::kFailed : Verdict::kSkipped,
                                  {},
                                  stage == failed ? cause : "the chain failed in another stage"});
  }
  return result;
}

PartResult check_part(const Verifier& verifier, const BackendFactory& make_candidate, Part part,
                      const std::function<void(Stage)>& on_stage) {
  std::unique_ptr<Backend> candidate;
  try {
    candidate = make_candidate();
  } catch (const std::exception& error) {
    return failed_in(part.value_or(verifier.stages().front()), error.what(), verifier, part);
  }
  PartResult result{part, part ? std::vector{verifier.check_isolated(*candidate, *part)}
                               : verifier.check_chained(*candidate, on_stage)};
  result.hazards = candidate->hazards();
  return result;
}

PartResult result_of(const ChildResult& child, const Verifier& verifier, Part part) {
  const Json said = received(child);
  if (said.contains("unavailable"))
    throw BackendUnavailable(said["unavailable"].get<std::string>());
  if (!child.failure.empty() || !said.contains("comparisons")) {
    const Stage stage = said.value("stage", part.value_or(verifier.stages().front()));
    PartResult result = failed_in(stage, failure_of(child), verifier, part);
    result.timed_out = child.timed_out;
    return result;
  }
  PartResult result{part, said["comparisons"]};
  std::istringstream hazards(said["hazards"].get<std::string>());
  while (std::optional<Hazard> hazard = read_hazard(hazards))
    result.hazards.push_back(std::move(*hazard));
  return result;
}

Probe probe_here(const std::string& backend, const ProcessingSettings& processing) {
  const Module module(backend);
  return {module.create(processing)->device(), module.emulated(), module.checked(),
          module.takes_any_warp_size()};
}

}  // namespace

std::vector<PartResult> check_parts(const Verifier& verifier, const BackendFactory& make_candidate,
                                    const std::vector<Part>& parts,
                                    const Supervision& supervision) {
  std::vector<PartResult> results;
  std::vector<ChildJob> jobs;
  for (const Part part : parts) {
    if (supervision.in_process) {
      results.push_back(check_part(verifier, make_candidate, part, {}));
      continue;
    }
    const auto work = [&, part](int parent) {
      try {
        const PartResult result = check_part(verifier, make_candidate, part, [&](Stage stage) {
          send(parent, {{"stage", stage}});
        });
        std::ostringstream hazards;
        for (const Hazard& hazard : result.hazards) write_hazard(hazards, hazard);
        send(parent, {{"comparisons", result.comparisons}, {"hazards", hazards.str()}});
      } catch (const BackendUnavailable& error) {
        send(parent, {{"unavailable", error.what()}});
      }
    };
    jobs.push_back({work, supervision.timeout_seconds});
  }
  if (supervision.in_process) return results;
  for (const ChildResult& child : run_children(jobs, supervision.processes)) {
    results.push_back(result_of(child, verifier, parts[results.size()]));
  }
  return results;
}

Probe probe(const std::string& backend, const ProcessingSettings& processing,
            const Supervision& supervision) {
  if (supervision.in_process) return probe_here(backend, processing);
  const auto work = [&](int parent) {
    try {
      send(parent, {{"probe", probe_here(backend, processing)}});
    } catch (const BackendUnavailable& error) {
      send(parent, {{"unavailable", error.what()}});
    } catch (const InputError& error) {
      send(parent, {{"bad input", error.what()}});
    } catch (const std::exception& error) {
      send(parent, {{"fault", error.what()}});
    }
  };
  const ChildResult child = run_children({{work, supervision.timeout_seconds}}, 1)[0];
  const Json said = received(child);
  if (said.contains("probe")) return said["probe"];
  if (said.contains("unavailable"))
    throw BackendUnavailable(said["unavailable"].get<std::string>());
  if (said.contains("bad input")) throw InputError(said["bad input"].get<std::string>());
  throw DeviceFault(said.value("fault", failure_of(child)) + " as it started");
}

}  // namespace driftlock::harness
