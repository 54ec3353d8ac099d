#include "bench/tracker/sides.hpp"

#include <driftlock/base/errors.hpp>
#include <driftlock/harness/modules.hpp>
#include "src/base/child.hpp"
#include "src/base/text.hpp"

#include <fmt/chrono.h>
#include <sys/file.h>
#include <xxhash.h>

#include <fstream>
#include <memory>
#include <optional>
#include <thread>

namespace driftlock::bench {
namespace {

namespace fs = std::filesystem;

constexpr const char* kProgram = "bin/driftlock-bench";

ChildResult run(std::vector<std::string> words) {
  constexpr double kTimeoutSeconds = 4 * 3600;
  return run_children({command_job(std::move(words), kTimeoutSeconds)}, 1).front();
}

/// Nothing if it fails, as it does outside a repository.
std::optional<std::string> git(std::vector<std::string> words) {
  words.insert(words.begin(), "git");
  const ChildResult result = run(std::move(words));
  if (!result.failure.empty()) return std::nullopt;
  return std::string(trim(result.output.substr(0, result.output.find('\n'))));
}

std::optional<std::string> commit_of(const std::string& revision) {
  return git({"rev-parse", "--verify", "--quiet", "--end-of-options", revision + "^{commit}"});
}

std::optional<Side> at_path(const fs::path& path) {
  using enum Side::Kind;
  if (fs::exists(path / kProgram)) return Side{kBuild, fs::absolute(path / kProgram)};
  if (!fs::exists(path) || fs::is_directory(path)) return std::nullopt;
  if (path.extension() == ".so") return Side{kModule, fs::absolute(path)};
  return Side{kResultFile, path};
}

using Lock = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// A build's processes inherit it, so it holds for as long as any of them outlives this one.
Lock lock_checkout(const fs::path& checkout) {
  Lock file(std::fopen((checkout.string() + ".lock").c_str(), "w"), &std::fclose);
  if (!file) throw InputError(checkout.parent_path().string() + ": cannot write to this folder");
  if (flock(fileno(file.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw InputError(checkout.string() + ": another build is still at work there");
  return file;
}

/// A checkout counts as built only once its log has been renamed.
fs::path build(const std::string& commit, const Recipe& recipe) {
  const fs::path checkout = fs::absolute(
      recipe.folder /
      fmt::format("{:.12}-{:08x}", commit, XXH32(recipe.command.data(), recipe.command.size(), 0)));
  const fs::path done = checkout.string() + ".built";
  const fs::path log = checkout.string() + ".log";
  if (fs::exists(done) && fs::exists(checkout / recipe.product)) return checkout;

  if (recipe.announce) recipe.announce(commit);
  if (fs::create_directories(recipe.folder)) std::ofstream(recipe.folder / ".gitignore") << "*\n";
  const Lock lock = lock_checkout(checkout);
  fs::remove(done);
  fs::remove_all(checkout);
  // In a git hook, variables point at the user's own index and HEAD. A submodule's address may be
  // relative to that of the remote.
  constexpr const char* kScript = R"sh(exec >"$4" 2>&1
    remote=$(git remote get-url origin 2>/dev/null)
    origin=$(git rev-parse --git-common-dir) && unset $(git rev-parse --local-env-vars) &&
    git clone --shared --no-checkout "$origin" "$1" && cd "$1" &&
    { [ -z "$remote" ] || git remote set-url origin "$remote"; } &&
    git checkout --detach "$2" && git submodule update --init --recursive && eval "$3")sh";
  const ChildResult result =
      run({"sh", "-c", kScript, "sh", checkout, commit, recipe.command, log});
  if (!result.failure.empty()) {
    throw InputError(fmt::format("the build of {:.12} {}; its output is in {}", commit,
                                 result.failure, log.string()));
  }
  fs::rename(log, done);
  return checkout;
}

std::string processor() {
  std::map<std::string, std::string> fields;
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line) && !line.empty();) {
    const std::vector<std::string_view> parts = split(line, ':');
    fields.emplace(parts.front(), parts.back());
  }
  // Virtual machines give several generations one name. Arm has only numbers.
  const std::string model =
      fields.contains("model name")
          ? fmt::format("{} ({}-{})", fields["model name"], fields["cpu family"], fields["model"])
          : fmt::format("CPU {}-{}", fields["CPU implementer"], fields["CPU part"]);
  return fmt::format("{} x {}", std::thread::hardware_concurrency(), model);
}

}  // namespace

Recipe default_recipe() {
  return {
      "cmake -S . -B build -DCMAKE_BUILD_TYPE=Release -DDRIFTLOCK_TESTS=OFF && "
      "cmake --build build --parallel \"$(nproc)\"",
      "build", ".driftlock-builds"};
}

void require_side(const std::string& name) {
  if (at_path(name) || commit_of(name)) return;
  if (fs::is_directory(name))
    throw InputError(fmt::format("{}: this folder is no build, as it has no {}", name, kProgram));
  throw InputError(name + ": there is no such result file, build folder, module or git revision");
}

Side find_side(const std::string& name, const Recipe& recipe) {
  require_side(name);
  if (const auto found = at_path(name)) return *found;
  if (recipe.product.is_absolute() || *recipe.product.lexically_normal().begin() == "..")
    throw InputError("--product must be a path within the checkout, from its root");
  const std::string commit = commit_of(name).value_or(name);
  const fs::path product = build(commit, recipe) / recipe.product;
  std::optional<Side> found = at_path(product);
  if (!found) {
    throw InputError(fmt::format("{}: the build left no module at {}, nor a {} below it", name,
                                 product.string(), kProgram));
  }
  found->commit = commit;
  return *found;
}

fs::path own_program() {
  return fs::canonical("/proc/self/exe").replace_filename("driftlock-bench");
}

bool is_in_another_project() { return git({"ls-files", ":/bench/tracker/sides.cpp"}) == ""; }

Origin origin_here(const std::string& commit) {
  Origin origin{.date = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))),
                .hardware = processor()};
  const std::optional<std::string> known = commit_of(commit.empty() ? "HEAD" : commit);
  origin.commit = known.value_or(commit);
  if (!known) return origin;
  // A shallow clone has lost the count, and leaves the order to the dates.
  if (git({"rev-parse", "--is-shallow-repository"}) == "false") {
    origin.ancestors =
        parse_number<std::int64_t>(git({"rev-list", "--count", *known}).value_or("")).value_or(0);
  }
  if (commit.empty() && git({"status", "--porcelain", "--untracked-files=no"}) != "")
    origin.commit += '+';
  return origin;
}

}  // namespace driftlock::bench
