#include "bench/tracker/verdicts.hpp"

#include <driftlock/base/errors.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace driftlock::bench {
namespace {

/// Whether both are known, and are not the same.
bool differ(const std::string& a, const std::string& b) {
  return !a.empty() && !b.empty() && a != b;
}

const KernelRow* kernel_of(const Result& result, const std::string& figure) {
  const auto found = std::ranges::find_if(
      result.kernels, [&](const KernelRow& row) { return figure == row.name + "/bytes_moved"; });
  return found != result.kernels.end() ? &*found : nullptr;
}

/// An edit moves lines, so a line of B is taken to be unchanged if A has one with the same counts.
std::string place_of_new_waste(const Result& a, const Result& b, const std::string& figure) {
  const KernelRow* const before = kernel_of(a, figure);
  const KernelRow* const after = kernel_of(b, figure);
  if (before == nullptr || after == nullptr) return {};
  for (const KernelRow::Line& line : after->lines) {
    const bool is_old = std::ranges::any_of(before->lines, [&](const KernelRow::Line& old) {
      return old.bytes_moved == line.bytes_moved && old.bytes_used == line.bytes_used;
    });
    if (!is_old) return fmt::format("{}:{}", line.file, line.line);
  }
  return {};
}

std::vector<std::string> only_in(const Result& own, const Result& other) {
  std::vector<std::string> names;
  for (const Timing& timing : own.timings()) {
    if (other.timing(timing.name) == nullptr) names.push_back(timing.name);
  }
  for (const auto& [name, value] : own.figures) {
    if (!other.figures.contains(name)) names.push_back(name);
  }
  return names;
}

/// A figure alone may go, as when a kernel is renamed: the sums still hold it.
std::vector<Loss> losses_of(const Result& a, const Result& b,
                            const std::vector<std::string>& gone) {
  std::vector<Loss> losses;
  std::set<std::string> named;
  const auto add = [&](const Loss& loss) {
    if (named.insert(loss.name).second) losses.push_back(loss);
  };
  const bool is_same_hardware = !differ(a.origin.hardware, b.origin.hardware);
  for (const std::string& name : gone) {
    const std::string backend = name.substr(0, name.find('/'));
    const auto fault = b.not_run.find(b.not_run.contains(name) ? name : backend);
    if (fault != b.not_run.end() && !a.not_run.contains(fault->first)) {
      add({fault->first, "it ran in A, but not in B: " + fault->second, is_same_hardware});
    } else if (a.timing(name) != nullptr) {
      add({name, "only A has it", false});
    } else if (!b.has_figures_of(backend)) {
      add({backend, "only A has figures of it", false});
    }
  }
  for (const auto& [name, reason] : b.not_run) {
    if (a.timing(name) != nullptr && !a.not_run.contains(name))
      add({name, "it ran every time in A, but not in B: " + reason, is_same_hardware});
  }
  return losses;
}

std::string obstacle_between(const Result& a, const Result& b, const std::string& name) {
  // Another program's labels need not name a device.
  const bool are_ours = !a.origin.workload.empty() && !b.origin.workload.empty();
  for (const auto& [of_a, of_b] :
       {std::pair(a.origin.hardware, b.origin.hardware),
        {a.machine, b.machine},
        {are_ours ? a.timing(name)->device : "", b.timing(name)->device}}) {
    if (differ(of_a, of_b)) return fmt::format("A had {}, and B had {}", of_a, of_b);
  }
  return {};
}

/// Atomics and barriers may come from nothing. Each is an instruction, and those are bounded.
bool is_price_of_mend(const Result& a, const Result& b, const std::string& figure) {
  const std::string backend = figure.substr(0, figure.find('/'));
  if (!a.hazards.contains(backend) || !b.hazards.contains(backend) ||
      b.hazards.at(backend) >= a.hazards.at(backend))
    return false;
  const auto is_of = [&](const char* counter) { return figure.ends_with(counter); };
  constexpr std::array kBounded{"/waits", "/launches", "/requests", "/idle_lanes", "/instructions"};
  return is_of("/atomics") || is_of("/barriers") ||
         (std::ranges::any_of(kBounded, is_of) && b.figures.at(figure) <= 2 * a.figures.at(figure));
}

}  // namespace

std::vector<TimeVerdict> judge_stored_times(const Result& a, const Result& b, double minimum_effect,
                                            bool any_machine) {
  const auto tests = static_cast<double>(std::ranges::count_if(
      a.timings(), [&](const Timing& timing) { return b.timing(timing.name) != nullptr; }));
  std::vector<TimeVerdict> verdicts;
  for (const Timing& first : a.timings()) {
    const Timing* const second = b.timing(first.name);
    if (second == nullptr) continue;
    const Ratio ratio = unpaired_ratio(first, *second, kFalseAlarmRate / tests);
    const std::string obstacle = any_machine ? "" : obstacle_between(a, b, first.name);
    verdicts.push_back({first.name, median(first.seconds), median(second->seconds), ratio,
                        std::min(first.rounds(), second->rounds()),
                        obstacle.empty() ? judge(ratio, minimum_effect) : Speed::kTooNoisy,
                        obstacle});
  }
  return verdicts;
}

void require_same_work(const Origin& a, const Origin& b) {
  if (!differ(a.workload_hash, b.workload_hash)) return;
  throw InputError(fmt::format("the workloads differ: A has {} (hash {}), and B has {} (hash {})",
                               a.workload, a.workload_hash, b.workload, b.workload_hash));
}

Verdicts conclude(const Result& a, const Result& b, std::vector<TimeVerdict> times) {
  Verdicts verdicts{.times = std::move(times), .only_a = only_in(a, b), .only_b = only_in(b, a)};
  verdicts.losses = losses_of(a, b, verdicts.only_a);
  for (const auto& [name, before] : a.figures) {
    const auto after = b.figures.find(name);
    if (after == b.figures.end()) continue;
    ++verdicts.figures_compared;
    if (after->second == before) continue;
    verdicts.changes.push_back({name, before, after->second,
                                after->second > before ? place_of_new_waste(a, b, name) : "",
                                is_price_of_mend(a, b, name)});
  }

  const auto note_if_different = [&](const std::string& first, const std::string& second,
                                     const std::string& consequence) {
    if (differ(first, second))
      verdicts.notes.push_back(fmt::format("A had {} and B had {}{}.", first, second, consequence));
  };
  note_if_different(a.origin.workload, b.origin.workload, "");
  note_if_different(a.origin.compiler, b.origin.compiler,
                    " as the compiler, which shapes the counts");
  return verdicts;
}

}  // namespace driftlock::bench
