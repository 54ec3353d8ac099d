#pragma once

// From what a user names to what is measured: a result file, a build, a module or a git revision.

#include "bench/tracker/result.hpp"

#include <functional>

namespace driftlock::bench {

/// How a revision becomes a build or a module.
struct Recipe {
  /// For the shell, at the root of a fresh checkout.
  std::string command;
  /// What it leaves there.
  std::filesystem::path product;
  /// Where checkouts are kept for the next time.
  std::filesystem::path folder;
  /// Is told before a build starts.
  std::function<void(const std::string& commit)> announce;
};

Recipe default_recipe();

struct Side {
  enum class Kind { kResultFile, kBuild, kModule };

  Kind kind;
  /// The file, the build's `driftlock-bench`, or the module.
  std::filesystem::path path;
  std::string commit;  ///< If it was built from a revision.
};

/// A path wins over a revision of the same name. This only looks, and throws InputError if `name`
/// is neither.
void require_side(const std::string& name);

/// The same, but it builds a revision of the current folder's repository.
Side find_side(const std::string& name, const Recipe& recipe);

/// The `driftlock-bench` beside this program.
std::filesystem::path own_program();

/// The processor, the date and the current folder's commit, which ends in "+" if tracked files have
/// changed since. A `commit` that is given replaces that.
Origin origin_here(const std::string& commit = "");

/// Whether the current folder lies in a git repository that is not driftlock's own.
bool is_in_another_project();

}  // namespace driftlock::bench
