#include "bench/report/documents.hpp"

#include "src/report/report.hpp"

#include <fmt/format.h>

#include <cmath>

namespace driftlock::bench {
namespace {

using Rows = std::vector<report::Document::Row>;

/// Long lists end with a count. The JSON report has them whole.
constexpr std::size_t kMostRows = 40;

void add_shortened(report::Document& document, report::Document::Row header, Rows rows) {
  const std::size_t all = rows.size();
  rows.resize(std::min(all, kMostRows));
  document.add(std::move(header), std::move(rows));
  if (all > kMostRows) document.add(fmt::format("{} more are in --json.", all - kMostRows));
}

std::string figure_text(double value) {
  const bool is_count = value == std::floor(value) && value < 1e18;
  return is_count ? grouped(static_cast<std::uint64_t>(value)) : fmt::format("{:.7g}", value);
}

std::string percent_change(double ratio) { return fmt::format("{:+.1f} %", 100 * (ratio - 1)); }

std::string share_text(std::uint64_t part, std::uint64_t whole) {
  if (whole == 0) return "";
  return fmt::format("{:.0f} %", 100 * static_cast<double>(part) / static_cast<double>(whole));
}

void describe_kernels(std::vector<KernelRow> kernels, report::Document& document) {
  constexpr std::size_t kShown = 15;
  if (kernels.empty()) return;
  std::ranges::stable_sort(kernels, std::greater(), &KernelRow::bytes_moved);
  document.add(fmt::format(
      "Counted by the emulator on the two busiest sectors; {} of {} kernels, by bytes moved:",
      std::min(kShown, kernels.size()), kernels.size()));
  kernels.resize(std::min(kShown, kernels.size()));
  Rows rows;
  for (const KernelRow& k : kernels) {
    const std::string line =
        k.lines.empty()
            ? ""
            : fmt::format("{}:{}", std::filesystem::path(k.lines[0].file).filename().string(),
                          k.lines[0].line);
    rows.push_back({k.name, grouped(k.bytes_moved), share_text(k.bytes_used, k.bytes_moved),
                    share_text(k.active_lanes, k.active_lanes + k.idle_lanes),
                    grouped(k.bank_conflicts), grouped(k.atomics), grouped(k.barriers), line});
  }
  document.add({"kernel", "bytes moved", "used", "active lanes", "bank conflicts", "atomics",
                "barriers", "most waste"},
               rows);
}

/// Those of a whole back end, and for each target the most registers and every spill.
Rows headline_figures(const std::map<std::string, double>& figures) {
  Rows rows;
  std::map<std::string, std::pair<double, std::string>> most_registers;
  for (const auto& [name, value] : figures) {
    const auto depth = std::ranges::count(name, '/');
    if (depth <= 1 || (name.ends_with("/spilled_bytes") && value > 0))
      rows.push_back({name, figure_text(value)});
    if (!name.ends_with("/registers")) continue;
    auto& most = most_registers[std::filesystem::path(name).parent_path().filename()];
    most = std::max(most, {value, name});
  }
  for (const auto& [target, most] : most_registers)
    rows.push_back({most.second, figure_text(most.first) + ", the most"});
  return rows;
}

void list_names(const char* side, const std::vector<std::string>& names,
                report::Document& document) {
  constexpr std::size_t kShown = 6;
  if (names.empty()) return;
  document.add(
      fmt::format("Not compared, as only {} has them: {}{}.", side,
                  fmt::join(names.data(), names.data() + std::min(kShown, names.size()), ", "),
                  names.size() > kShown ? fmt::format(" and {} more", names.size() - kShown) : ""));
}

}  // namespace

std::string time_text(double seconds) {
  if (seconds >= 1) return fmt::format("{:.2f} s", seconds);
  if (seconds >= 1e-3) return fmt::format("{:.1f} ms", 1e3 * seconds);
  return seconds >= 1e-6 ? fmt::format("{:.1f} us", 1e6 * seconds)
                         : fmt::format("{:.1f} ns", 1e9 * seconds);
}

std::string change_text(const FigureChange& change) {
  return fmt::format("{} to {}{}", figure_text(change.a), figure_text(change.b),
                     change.a > 0 ? " (" + percent_change(change.b / change.a) + ")" : "");
}

std::string change_text(const Ratio& ratio) {
  if (!std::isfinite(ratio.high)) return percent_change(ratio.estimate) + " (too few rounds)";
  return fmt::format("{} ({} to {})", percent_change(ratio.estimate), percent_change(ratio.low),
                     percent_change(ratio.high));
}

void describe(const Result& result, report::Document& document) {
  document.add(fmt::format("Measured on {}: {}.", result.origin.hardware, result.origin.workload));
  Rows rows;
  for (const Timing& timing : result.timings()) {
    rows.push_back({timing.name, time_text(median(timing.seconds)),
                    time_text(std::ranges::min(timing.seconds)),
                    time_text(std::ranges::max(timing.seconds)), timing.device});
  }
  document.add({"benchmark", "median", "fastest round", "slowest round", "device"}, rows);
  describe_kernels(result.kernels, document);
  add_shortened(document, {"figure", "value"}, headline_figures(result.figures));
}

std::string_view verdict_of(const FigureChange& change, const Budgets& budgets) {
  if (!change.is_worse()) return "better";
  if (budgets.allows(change.name, change.a, change.b)) return "within budget";
  return change.is_price_of_mend ? "mends a hazard" : kWorse;
}

void describe(const Verdicts& verdicts, const Budgets& budgets, report::Document& document) {
  Rows times;
  for (const TimeVerdict& time : verdicts.times) {
    times.push_back({time.name, time_text(time.seconds_a), time_text(time.seconds_b),
                     change_text(time.ratio), std::to_string(time.rounds),
                     time.obstacle.empty() ? name_of(time.speed) : "not comparable"});
  }
  std::ranges::stable_partition(
      times, [](const report::Document::Row& row) { return row.back() == "slower"; });
  add_shortened(document, {"benchmark", "A", "B", "change (interval)", "rounds", "verdict"}, times);

  std::vector<FigureChange> changes = verdicts.changes;
  std::ranges::stable_sort(changes, {}, [&](const FigureChange& change) {
    return std::pair(verdict_of(change, budgets) != kWorse, !change.is_worse());
  });
  Rows figures;
  for (const FigureChange& change : changes) {
    figures.push_back(
        {change.name, change_text(change), std::string(verdict_of(change, budgets)), change.place});
  }
  add_shortened(document, {"exact figure", "A to B", "verdict", "see"}, figures);
  for (const Loss& loss : verdicts.losses) {
    if (loss.is_failure) document.add(fmt::format("{} is broken: {}.", loss.name, loss.reason));
  }
  list_names("A", verdicts.only_a, document);
  list_names("B", verdicts.only_b, document);
  for (const std::string& note : verdicts.notes) document.add(note);
}

void describe(const Track& track, report::Document& document) {
  std::multimap<std::size_t, report::Document::Row, std::greater<>> latest_first;
  for (const Series& series : track.series) {
    for (const Series::Change& change : series.changes) {
      const bool rose = change.after > change.before;
      const std::string times =
          fmt::format("{} to {} ({})", time_text(change.before), time_text(change.after),
                      percent_change(change.after / change.before));
      latest_first.insert(
          {change.commit,
           {short_commit(track.commits[change.commit]), series.name,
            series.is_time ? times : change_text({series.name, change.before, change.after}),
            series.is_time ? (rose ? "slower" : "faster") : (rose ? "worse" : "better")}});
    }
  }
  document.add(fmt::format("On {}: {}. Commits: {}; series: {}; changes: {}.", track.hardware,
                           track.workload.empty() ? "another program's benchmarks" : track.workload,
                           track.commits.size(), track.series.size(), latest_first.size()));
  Rows rows;
  for (const auto& [commit, row] : latest_first) rows.push_back(row);
  add_shortened(document, {"from commit", "series", "change", "verdict"}, rows);
  for (const std::string& note : track.notes) document.add(note);
}

}  // namespace driftlock::bench
