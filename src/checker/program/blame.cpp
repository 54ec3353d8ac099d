#include "src/checker/program/blame.hpp"

#include <algorithm>

namespace driftlock::checker {
namespace {

bool is_fault(const Hazard& hazard) { return hazard.severity == Severity::kFault; }
bool is_suspect(const Hazard& hazard) {
  return hazard.severity == Severity::kWarning || hazard.severity == Severity::kClue;
}
bool is_failure(const Hazard& hazard) { return hazard.kind == HazardKind::kProgramFailure; }

bool has_same(const std::vector<Hazard>& hazards, const Hazard& hazard, Severity severity) {
  return std::ranges::any_of(hazards, [&](const Hazard& each) {
    return each.severity == severity && is_same_finding(each, hazard);
  });
}

/// Whether only the emulator can see a hazard, which hardly follows from a wrong number at `cause`.
/// For all others, the virtual device has the last word.
bool stands_apart(const Hazard& hazard, const Hazard& cause) {
  if (hazard.kind == HazardKind::kStaleRead ||
      (hazard.kind == HazardKind::kRace &&
       std::ranges::count(hazard.sides, "the host", &HazardSide::agent) > 0))
    return true;
  const auto function_of = [](const Hazard& each) {
    return each.sides.empty() || each.sides[0].stack.empty() ? "" : each.sides[0].stack[0].function;
  };
  const bool is_in_array = hazard.kind == HazardKind::kOutOfBounds && hazard.memory.empty();
  return is_in_array && function_of(hazard) != function_of(cause);
}

}  // namespace

void blame_failure(ProgramOutcome& outcome) {
  std::vector<Hazard>& hazards = outcome.hazards;
  if (std::ranges::none_of(hazards, is_failure) ||
      std::ranges::any_of(hazards,
                          [](const Hazard& each) { return is_fault(each) && !is_failure(each); }))
    return;
  if (!outcome.call.preload.empty()) {
    ProgramCall unfused = outcome.call;
    unfused.request.unfuses = true;
    const ProgramOutcome again = run_program(unfused);
    const std::size_t before = hazards.size();
    for (Hazard each : again.hazards) {
      if (again.failed || each.kind != HazardKind::kFusedArithmetic) continue;
      each.severity = Severity::kFault;
      hazards.push_back(std::move(each));
    }
    if (hazards.size() > before) return;
  }
  for (Hazard& each : hazards) {
    if (!is_suspect(each)) continue;
    each.severity = Severity::kFault;
    each.message += ". This may be why the program fails";
  }
}

std::vector<Hazard> blame_difference(const ProgramOutcome& a, const ProgramOutcome& b) {
  std::vector<Hazard> causes;
  for (const auto& [one, other] : {std::pair(&a, &b), {&b, &a}}) {
    for (Hazard each : one->hazards) {
      if (each.severity != Severity::kClue || has_same(other->hazards, each, Severity::kClue))
        continue;
      each.severity = Severity::kFault;
      each.message += ". This may be why the output differs";
      causes.push_back(std::move(each));
    }
  }
  return causes;
}

bool defer_to_virtual_device(ProgramOutcome& outcome,
                             const std::vector<Hazard>& of_virtual_device) {
  std::vector<Hazard>& hazards = outcome.hazards;
  for (Hazard& each : hazards) {
    if (has_same(of_virtual_device, each, Severity::kHarmless) &&
        !has_same(of_virtual_device, each, Severity::kFault))
      each.severity = Severity::kHarmless;
  }
  bool is_faithful = true;
  // From such an operation on, the emulator works with the CPU's result, and not with the GPU's.
  const auto departure =
      std::ranges::find(hazards, HazardKind::kUndefinedArithmetic, &Hazard::kind);
  if (departure != hazards.end()) {
    const auto is_consequence = [cause = *departure](const Hazard& each) {
      return each.kind != HazardKind::kUndefinedArithmetic && !stands_apart(each, cause);
    };
    const auto consequences = std::remove_if(departure, hazards.end(), is_consequence);
    if (consequences != hazards.end()) {
      outcome.left_out.emplace_back(
          "what the emulator saw after arithmetic that a GPU does in another way");
    }
    hazards.erase(consequences, hazards.end());
    for (Hazard& each : hazards) {
      if (each.kind == HazardKind::kUndefinedArithmetic) each.severity = Severity::kWarning;
    }
    is_faithful = false;
  }
  // What nvcc has built decides whether the host's code succeeds.
  const bool is_explained = std::ranges::any_of(
      hazards, [](const Hazard& each) { return is_fault(each) && !is_failure(each); });
  const auto is_hosts = [](const Hazard& each) {
    return is_failure(each) && each.message.starts_with("the program");
  };
  if (!is_explained && std::erase_if(hazards, is_hosts) > 0) {
    if (std::ranges::none_of(of_virtual_device, is_failure))
      outcome.left_out.emplace_back(
          "the end of the emulator's run, where the program fails as nvcc's build does not");
    is_faithful = false;
  }
  if (!is_faithful) outcome.stopped = outcome.failed = outcome.has_unfinished_launches = false;
  return is_faithful;
}

}  // namespace driftlock::checker
