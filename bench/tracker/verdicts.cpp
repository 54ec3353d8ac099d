#include <driftlock/bench/tracker/verdicts.hpp>

#include <driftlock/core/errors.hpp>

#include <fmt/core.h>

#include <algorithm>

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
  for (const Timing& timing : own.timings) {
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
  const auto add = [&](const Loss& loss) {
    if (std::ranges::find(losses, loss.name, &Loss::name) == losses.end()) losses.push_back(loss);
  };
  for (const std::string& name : gone) {
    const std::string backend = name.substr(0, name.find('/'));
    const auto fault = b.not_run.find(b.not_run.contains(name) ? name : backend);
    if (fault != b.not_run.end() && !a.not_run.contains(fault->first)) {
      add({fault->first, "it ran in A, but not in B: " + fault->second,
           !differ(a.origin.hardware, b.origin.hardware)});
    } else if (a.timing(name) != nullptr) {
      add({name, "only A has it", false});
    } else if (!b.has_figures_of(backend)) {
      add({backend, "only A has figures of it", false});
    }
  }
  return losses;
}

/// Another program's labels need not name a device.
bool ran_on_different_devices(const Result& a, const Result& b, const std::string& name) {
  return !a.origin.workload.empty() && !b.origin.workload.empty() &&
         differ(a.timing(name)->device, b.timing(name)->device);
}

}  // namespace

std::vector<TimeVerdict> judge_stored_times(const Result& a, const Result& b,
                                            double minimum_effect) {
  const auto tests = static_cast<double>(std::ranges::count_if(
      a.timings, [&](const Timing& timing) { return b.timing(timing.name) != nullptr; }));
  std::vector<TimeVerdict> verdicts;
  for (const Timing& first : a.timings) {
    const Timing* const second = b.timing(first.name);
    if (second == nullptr) continue;
    const Ratio ratio = unpaired_ratio(first.seconds, second->seconds, kFalseAlarmRate / tests);
    const bool is_unlike =
        differ(a.origin.hardware, b.origin.hardware) || ran_on_different_devices(a, b, first.name);
    verdicts.push_back({first.name, median(first.seconds), median(second->seconds), ratio,
                        std::min(first.seconds.size(), second->seconds.size()),
                        is_unlike ? Speed::kTooNoisy : judge(ratio, minimum_effect)});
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
                                after->second > before ? place_of_new_waste(a, b, name) : ""});
  }
  if (verdicts.times.empty() && verdicts.figures_compared == 0 &&
      std::ranges::none_of(verdicts.losses, &Loss::is_failure))
    throw InputError("A and B have no benchmark or figure in common");

  const auto note_if_different = [&](const std::string& first, const std::string& second,
                                     const std::string& consequence) {
    if (differ(first, second))
      verdicts.notes.push_back(fmt::format("A had {} and B had {}{}.", first, second, consequence));
  };
  if (!verdicts.times.empty())
    note_if_different(a.origin.hardware, b.origin.hardware, ", so the times get no verdict");
  note_if_different(a.origin.workload, b.origin.workload, "");
  note_if_different(a.origin.compiler, b.origin.compiler,
                    " as the compiler, which shapes the counts");
  for (const TimeVerdict& time : verdicts.times) {
    if (!ran_on_different_devices(a, b, time.name)) continue;
    note_if_different(a.timing(time.name)->device, b.timing(time.name)->device,
                      " for " + time.name);
    break;
  }
  return verdicts;
}

}  // namespace driftlock::bench
