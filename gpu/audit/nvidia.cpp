#include "gpu/audit/audit.hpp"
#include "gpu/audit/text.hpp"

namespace driftlock::audit {
namespace {

/// The number before `unit`, in a list such as "32 registers, 8 bytes smem".
unsigned number_of(std::string_view line, std::string_view unit) {
  if (!contains(line, unit)) return 0;
  line = trim(line.substr(0, line.find(unit)));
  return parse_number<unsigned>(line.substr(line.rfind(' ') + 1)).value_or(0);
}

std::optional<Inexactness> fault_of(std::string_view opcode) {
  const std::string_view operation = opcode.substr(0, opcode.find('.'));
  if (contains(opcode, ".approx") || contains(opcode, ".full")) return Inexactness::kApproximation;
  // A float atomic flushes whatever the flags say.
  const bool is_atomic_sum =
      (operation == "atom" || operation == "red") && contains(opcode, ".add.f32");
  if (contains(opcode, ".ftz") || is_atomic_sum) return Inexactness::kFlushToZero;
  // Without a rounding mode, ptxas is free to fuse these.
  const bool may_fuse =
      (operation == "add" || operation == "sub" || operation == "mul") && !contains(opcode, ".r");
  if (may_fuse || operation == "fma" || operation == "mad") return Inexactness::kContraction;
  return std::nullopt;
}

}  // namespace

void read_ptx(std::string_view text, Audit& audit) {
  std::string_view function;
  std::size_t number = 0;
  for (std::string_view line : split(text, '\n')) {
    ++number;
    if (contains(line, ".entry ")) {
      function = after(line, ".entry ", "(");
      audit.in_ptx.emplace(function);
    }
    if (contains(line, ".func ")) function = line.substr(line.find_last_of(" )") + 1);
    if (line.starts_with('@')) line = trim(line.substr(first_word(line).size()));
    const std::string_view opcode = first_word(line);
    if (opcode.starts_with('.') || (!contains(opcode, ".f32") && !contains(opcode, ".f64")))
      continue;
    ++audit.float_instructions[".ptx"];
    if (opcode == "fma.rn.f32" && contains(function, "fused")) continue;  // It is spelled out.
    if (const auto kind = fault_of(opcode)) {
      audit.violations.push_back({*kind, std::string(function), number, std::string(line)});
    }
  }
}

void read_ptxas_log(std::string_view text, Audit& audit) {
  Resources kernel;
  std::string_view described;
  for (const std::string_view line : split(text, '\n')) {
    if (contains(line, "Compiling entry function")) {
      kernel = {std::string(after(line, "function '", "'")),
                std::string(after(line, "for '", "'"))};
    }
    if (contains(line, "Function properties for ")) described = after(line, " for ");
    if (contains(line, "bytes stack frame") && described == kernel.kernel) {
      kernel.stack_bytes = number_of(line, "bytes stack frame");
      kernel.spilled_bytes = number_of(line, "bytes spill stores");
    }
    if (!contains(line, ": Used ")) continue;
    kernel.registers = number_of(line, "registers");
    kernel.shared_bytes = number_of(line, "bytes smem");
    audit.kernels.push_back(kernel);
  }
}

}  // namespace driftlock::audit
