#include "bench/tracker/measure.hpp"

#include "bench/tracker/worker.hpp"
#include "src/base/json.hpp"

#include <cmath>
#include <list>
#include <optional>

namespace driftlock::bench {
namespace {

/// Runs of a benchmark in one round. Their median sheds a run that was interrupted.
constexpr int kRunsPerRound = 5;

/// One process, and the runs that it has made of one benchmark.
class Runner {
 public:
  Runner(const Command& command, const Plan& plan, Result& result)
      : worker_(command, plan.timeout_seconds), result_(result) {
    const Json& greeting = worker_.greeting();
    result.origin.compiler = greeting.at("compiler");
    result.not_run.merge(greeting.at("not_run").get<std::map<std::string, std::string>>());
    for (const Json& name : greeting.at("benchmarks")) {
      if (plan.wants(name)) names_.push_back(name);
    }
  }

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] bool has(const std::string& name) const {
    return std::ranges::find(names_, name) != names_.end();
  }
  /// Emulated back ends alone have nothing to time.
  [[nodiscard]] bool is_emulated() const { return worker_.greeting().at("benchmarks").empty(); }
  void start_counting() { worker_.ask({{"figures", true}}); }
  void take_figures(const Plan& plan) {
    result_.add_figures(worker_.answer());
    restrict_to(plan, result_);
  }

  double run(const std::string& name) {
    worker_.ask({{"time", name}});
    return seconds_of(runs_.emplace_back(worker_.answer()));
  }
  void end_round(const std::string& name) {
    std::ranges::sort(runs_, {}, seconds_of);
    result_.add_round(name, runs_[runs_.size() / 2]);
    runs_.clear();
  }
  void run_round(const std::string& name) {
    for (int i = 0; i < kRunsPerRound; ++i) run(name);
    end_round(name);
  }

 private:
  Worker worker_;
  Result& result_;
  std::vector<std::string> names_;
  std::vector<Json> runs_;
};

/// Figures have no noise, so emulated sides count at the same time. A card may not hold both.
void measure_figures(const std::vector<std::pair<Command, Result*>>& sides, const Plan& plan) {
  if (!plan.figures) return;
  plan.progress("counting", 0, 1);
  std::list<Runner> counting;
  const auto finish = [&] {
    for (; !counting.empty(); counting.pop_front()) counting.front().take_figures(plan);
  };
  for (const auto& [command, result] : sides) {
    counting.emplace_back(command, plan, *result).start_counting();
    if (!counting.back().is_emulated()) finish();
  }
  finish();
}

/// The logarithm of B's time over A's. They take turns at going first.
double run_paired_round(Runner& a, Runner& b, const std::string& name, int round) {
  std::vector<double> ratios;
  for (int i = 0; i < kRunsPerRound; ++i) {
    const bool b_first = (i + round) % 2 == 1;
    const double first = (b_first ? b : a).run(name);
    const double second = (b_first ? a : b).run(name);
    ratios.push_back(b_first ? first / second : second / first);
  }
  a.end_round(name);
  b.end_round(name);
  return std::log(median(ratios));
}

/// The numbers of rounds after which verdicts are tried.
std::vector<int> looks_within(int rounds) {
  std::vector<int> looks;
  for (int look = kDefaultRounds; look < rounds; look *= 2) looks.push_back(look);
  looks.push_back(rounds);
  return looks;
}

struct Contest {
  TimeVerdict verdict;
  std::vector<double> log_ratios;

  [[nodiscard]] bool is_open() const { return verdict.speed == Speed::kTooNoisy; }
};

/// What only one side has is run once, so that it can be named.
std::vector<Contest> open_contests(Runner& a, Runner& b) {
  std::vector<Contest> contests;
  for (const std::string& name : a.names()) {
    if (b.has(name)) {
      contests.push_back({{.name = name, .speed = Speed::kTooNoisy}});
    } else {
      a.run_round(name);
    }
  }
  for (const std::string& name : b.names()) {
    if (!a.has(name)) b.run_round(name);
  }
  return contests;
}

}  // namespace

void restrict_to(const Plan& plan, Result& result) {
  result.keep_timings([&](const std::string& name) { return plan.times && plan.wants(name); });
  // Another program lists single benchmarks there, and ours whole back ends.
  if (result.origin.workload.empty() && result.origin.compiler.empty())
    std::erase_if(result.not_run, [&](const auto& entry) { return !plan.wants(entry.first); });
  std::erase_if(result.figures,
                [&](const auto& figure) { return !plan.figures || !plan.wants(figure.first); });
  std::erase_if(result.kernels, [&](const KernelRow& kernel) {
    return !result.figures.contains(kernel.name + "/bytes_moved");
  });
}

void measure(const Command& command, const Plan& plan, Result& result) {
  for (int round = 0; plan.times && round < plan.rounds; ++round) {
    plan.progress("timing", round, plan.rounds);
    Runner runner(command, plan, result);
    if (runner.names().empty()) break;
    for (const std::string& name : runner.names()) runner.run_round(name);
  }
  measure_figures({{command, &result}}, plan);
}

std::vector<TimeVerdict> interleave(const Command& command_a, const Command& command_b,
                                    const Plan& plan, Result& a, Result& b) {
  const std::vector<int> looks = looks_within(plan.rounds);
  std::vector<Contest> contests;
  for (int round = 1; plan.times && round <= plan.rounds; ++round) {
    plan.progress("timing", round - 1, *std::ranges::lower_bound(looks, round));
    // They also take turns at getting their memory first.
    std::optional<Runner> first;
    if (round % 2 == 0) first.emplace(command_a, plan, a);
    Runner second(command_b, plan, b);
    if (!first) first.emplace(command_a, plan, a);

    if (round == 1) contests = open_contests(*first, second);
    const double chance = kFalseAlarmRate / static_cast<double>(contests.size() * looks.size());
    for (Contest& contest : contests) {
      if (!contest.is_open()) continue;
      TimeVerdict& verdict = contest.verdict;
      contest.log_ratios.push_back(run_paired_round(*first, second, verdict.name, round));
      if (!std::ranges::binary_search(looks, round)) continue;
      verdict.seconds_a = median(a.timing(verdict.name)->seconds);
      verdict.seconds_b = median(b.timing(verdict.name)->seconds);
      verdict.ratio = paired_ratio(contest.log_ratios, chance);
      verdict.rounds = round;
      verdict.speed = judge(verdict.ratio, plan.minimum_effect);
    }
    if (std::ranges::none_of(contests, &Contest::is_open)) break;
  }
  measure_figures({{command_a, &a}, {command_b, &b}}, plan);

  std::vector<TimeVerdict> verdicts(contests.size());
  std::ranges::transform(contests, verdicts.begin(), &Contest::verdict);
  return verdicts;
}

}  // namespace driftlock::bench
