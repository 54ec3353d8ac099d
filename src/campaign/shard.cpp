#include "src/campaign/shard.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/text.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdlib>

namespace driftlock::campaign {
namespace {

constexpr int kMaxShards = 10000000;

std::optional<int> variable(const char* name) {
  const char* const text = std::getenv(name);
  if (text == nullptr) return std::nullopt;
  const std::optional<int> value = parse_number<int>(text);
  if (!value || *value < 0)
    throw InputError(fmt::format("{} is {}; give --shard", name, quoted_excerpt(text)));
  return value;
}

Shard checked(std::int64_t index, std::int64_t count, const std::string& source) {
  if (index < 0 || index >= count || count > kMaxShards) {
    throw InputError(fmt::format("{} gives shard {}/{}; of n shards, at most {}, the first is 0/n",
                                 source, index, count, kMaxShards));
  }
  return {static_cast<int>(index), static_cast<int>(count), source};
}

Shard of_job_array() {
  const std::optional<int> task = variable("SLURM_ARRAY_TASK_ID");
  if (!task) return {};
  const std::optional<int> first = variable("SLURM_ARRAY_TASK_MIN");
  const std::optional<int> last = variable("SLURM_ARRAY_TASK_MAX");
  const std::optional<int> count = variable("SLURM_ARRAY_TASK_COUNT");
  // Slurm gives a step only for a range with a colon, so it is worked out. Each task checks that it
  // lies on a step, and if all do, they are evenly spaced.
  const int span = first && last ? *last - *first : -1;
  const int gaps = count.value_or(0) - 1;
  const int step = gaps > 0 ? std::max(span / gaps, 1) : 1;
  if (!first || gaps < 0 || span != step * gaps || (*task - *first) % step != 0) {
    throw InputError(
        "the job array's tasks are not evenly spaced, so they do not tell the shard; "
        "give --shard $SLURM_ARRAY_TASK_ID/N");
  }
  return checked((*task - *first) / step, gaps + 1, "the Slurm job array");
}

Shard of_launcher() {
  struct Launcher {
    const char *name, *rank, *size;
  };
  // An MPI launcher's helper may itself be a Slurm task. A batch script has a task's number too,
  // but no step.
  constexpr std::array<Launcher, 3> kLaunchers{
      {{"mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
       {"mpiexec", "PMI_RANK", "PMI_SIZE"},
       {"srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}};
  for (const Launcher& launcher : kLaunchers) {
    const std::optional<int> size = variable(launcher.size);
    const std::optional<int> rank = size ? variable(launcher.rank) : std::nullopt;
    if (rank) return checked(*rank, *size, launcher.name);
  }
  return {};
}

}  // namespace

Shard shard_of(const std::string& option) {
  if (!option.empty()) {
    const std::vector<std::string_view> parts = split(option, '/');
    const std::optional<int> index = parse_number<int>(parts.front());
    const std::optional<int> count = parse_number<int>(parts.back());
    if (parts.size() != 2 || !index || !count) {
      throw InputError(
          fmt::format("--shard is {}; expected i/n, such as 0/4", quoted_excerpt(option)));
    }
    return checked(*index, *count, "--shard");
  }
  Shard task = of_job_array();
  Shard rank = of_launcher();
  if (task.source.empty()) return rank;
  if (rank.source.empty()) return task;
  return checked(std::int64_t{task.index} * rank.count + rank.index,
                 std::int64_t{task.count} * rank.count, task.source + " and " + rank.source);
}

}  // namespace driftlock::campaign
