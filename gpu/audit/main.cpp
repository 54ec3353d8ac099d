// driftlock-audit PATH...: lists each kernel's resources as a Markdown table, and each inexact
// instruction. It exits with 1 if there is one, and with 2 if code is missing.
// With --json first, it gives only the resources, in the form that `driftlock bench` reads.

#include "gpu/audit/audit.hpp"

#include <fmt/core.h>
#include <boost/core/demangle.hpp>

#include <span>
#include <utility>

namespace {

/// Without namespaces and parameters, and with template arguments only as a hint.
std::string short_name(const std::string& symbol) {
  std::string name = boost::core::demangle(symbol.c_str());
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = name.find(kAnonymous)) != std::string::npos;)
    name.erase(at, kAnonymous.size());
  const std::size_t end = std::min(name.find_first_of("<("), name.size());
  const std::size_t start = name.find_last_of(": ", end) + 1;
  return name.substr(start, end - start) + (name[end] == '<' ? "<...>" : "");
}

/// Instances of one template share a name, which gets all their spills and the most of the rest.
void print_json(const std::vector<driftlock::audit::Resources>& kernels) {
  std::map<std::string, unsigned> figures;
  for (const auto& each : kernels) {
    for (const auto& [name, value] :
         {std::pair("registers", each.registers), std::pair("spilled_bytes", each.spilled_bytes),
          std::pair("stack_bytes", each.stack_bytes),
          std::pair("shared_bytes", each.shared_bytes)}) {
      unsigned& figure =
          figures[fmt::format("{}/{}/{}", short_name(each.kernel), each.target, name)];
      figure = std::string_view(name) == "spilled_bytes" ? figure + value : std::max(figure, value);
    }
  }
  fmt::print("{{");
  for (const char* separator = ""; const auto& [name, value] : figures)
    fmt::print("{}\n  \"{}\": {}", std::exchange(separator, ","), name, value);
  fmt::print("\n}}\n");
}

int run(std::span<char*> paths) {
  const bool as_json = !paths.empty() && std::string_view(paths.front()) == "--json";
  if (as_json) paths = paths.subspan(1);
  driftlock::audit::Audit audit;
  for (const char* const path : paths) read_files(path, audit);
  std::vector<std::string> gaps = gaps_of(audit);
  if (gaps.empty() && as_json && audit.kernels.empty())
    gaps.emplace_back("the resources are missing, which `ptxas -v` prints");
  if (!gaps.empty()) {
    for (const std::string& gap : gaps) fmt::print(stderr, "driftlock-audit: {}\n", gap);
    fmt::print(stderr,
               "Usage: driftlock-audit [--json] PATH...  (.ptx, .ptxas, .ll and .s files, or "
               "folders)\n");
    return 2;
  }
  if (as_json) {
    print_json(audit.kernels);
    return 0;
  }
  fmt::print(
      "| Kernel | Target | Registers | Spilled bytes | Stack bytes | Shared bytes "
      "|\n|---|---|---|---|---|---|\n");
  for (const auto& each : audit.kernels) {
    fmt::print("| `{}` | {} | {} | {} | {} | {} |\n", short_name(each.kernel), each.target,
               each.registers, each.spilled_bytes, each.stack_bytes, each.shared_bytes);
  }
  fmt::print("\n");
  for (const auto& each : audit.violations) {
    fmt::print("{}:{}: {} in {}: {}\n", each.file.string(), each.line, name_of(each.kind),
               short_name(each.function), each.instruction);
  }
  for (const auto& [kind, count] : audit.float_instructions)
    fmt::print("{} floating-point instructions in {} files\n", count, kind);
  fmt::print("{} are inexact\n", audit.violations.size());
  return audit.violations.empty() ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(std::span(argv, argc).subspan(1));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "driftlock-audit: %s\n", error.what());
    return 2;
  }
}
