#include "gpu/audit/audit.hpp"
#include "gpu/audit/text.hpp"

#include <algorithm>
#include <span>

namespace driftlock::audit {
namespace {

using Lines = std::span<const std::string_view>;

bool contains_any(std::string_view line, std::initializer_list<std::string_view> parts) {
  return std::any_of(parts.begin(), parts.end(),
                     [&](std::string_view part) { return contains(line, part); });
}

std::optional<Inexactness> fault_in_ir(std::string_view line) {
  if (contains_any(line, {" fast ", " afn ", " arcp ", " reassoc ", "@llvm.amdgcn.rcp",
                          "@llvm.amdgcn.rsq"}) ||
      (contains(line, " fdiv ") && contains(line, "!fpmath"))) {
    return Inexactness::kApproximation;
  }
  if (contains_any(line, {" contract ", "@llvm.fmuladd"})) return Inexactness::kContraction;
  return std::nullopt;
}

/// The instruction's result, or with an `index` its other operands.
std::string_view operand_of(std::string_view line, std::size_t index = 0) {
  const std::vector<std::string_view> operands = split(line.substr(first_word(line).size()), ',');
  return index < operands.size() ? operands[index] : "";
}

/// From RDNA3 on, a line may hold two instructions. Both read before either writes.
std::vector<std::string_view> instructions_of(std::string_view line) {
  const std::size_t at = line.find(" :: ");
  if (at == std::string_view::npos) return {line};
  return {line.substr(0, at), line.substr(at + 4)};
}

bool is_arithmetic(std::string_view instruction) {
  return instruction.starts_with("v_") || instruction.starts_with("s_");
}

/// The instruction of the line that writes `reg`, or nothing.
std::string_view writer_of(std::string_view line, std::string_view reg) {
  for (const std::string_view each : instructions_of(line))
    if (is_arithmetic(each) && !contains(each, "_cmp") && operand_of(each) == reg) return each;
  return {};
}

/// The instruction of the line that takes `reg` as one of its first two sources, or nothing.
std::string_view reader_of(std::string_view line, std::string_view reg) {
  for (const std::string_view each : instructions_of(line)) {
    if (is_arithmetic(each) && (operand_of(each, 1) == reg || operand_of(each, 2) == reg))
      return each;
  }
  return {};
}

bool subtracts_one(std::string_view instruction, std::string_view reg) {
  return is_arithmetic(instruction) && contains(first_word(instruction), "_add_") &&
         (instruction.ends_with(", -1, " + std::string(reg)) ||
          instruction.ends_with(", " + std::string(reg) + ", -1"));
}

/// The correction of a square root tries the result's neighbour below.
bool root_is_corrected(Lines rest) {
  const std::string_view root = operand_of(rest[0]);
  for (const std::string_view line : rest.subspan(1)) {
    for (const std::string_view each : instructions_of(line))
      if (subtracts_one(each, root)) return true;
    if (!writer_of(line, root).empty()) break;
  }
  return false;
}

/// An exact division scales its divisor first. A 64-bit integer division starts from a reciprocal
/// too, and multiplies it by a constant just below 2^64.
bool reciprocal_is_corrected(Lines before, Lines rest) {
  const auto source = std::find_if(before.rbegin(), before.rend(), [&](std::string_view line) {
    return !writer_of(line, operand_of(rest[0], 1)).empty();
  });
  if (source != before.rend() && source->starts_with("v_div_scale_f32")) return true;
  for (const std::string_view line : rest.subspan(1)) {
    const std::string_view use = reader_of(line, operand_of(rest[0]));
    if (!use.empty()) return contains(use, "0x5f7ffffc");
  }
  return false;
}

/// `rest` begins with the instruction. The hardware's reciprocal and square root are approximate,
/// and exact only with the sequences that correct them.
std::optional<Inexactness> fault_in_assembly(Lines before, Lines rest) {
  std::string opcode(first_word(rest[0]));
  if (opcode.starts_with("v_s_")) opcode.erase(2, 2);  // RDNA4 also has them for scalar registers.
  if ((opcode.starts_with("v_rcp_f32") && !reciprocal_is_corrected(before, rest)) ||
      (opcode.starts_with("v_sqrt_f32") && !root_is_corrected(rest))) {
    return Inexactness::kApproximation;
  }
  if (contains_any(opcode, {"v_rsq_f32", "v_exp_f32", "v_log_f32", "v_sin_f32", "v_cos_f32"}))
    return Inexactness::kApproximation;
  if (opcode.starts_with(".amdhsa_float_denorm_mode") && !rest[0].ends_with(" 3"))
    return Inexactness::kFlushToZero;
  return std::nullopt;
}

/// The metadata lists each kernel's keys in alphabetical order.
void read_metadata(Lines lines, Audit& audit) {
  Resources kernel;
  for (const std::string_view line : lines) {
    const std::string_view value = trim(after(line, ":"));
    const unsigned number = parse_number<unsigned>(value).value_or(0);
    if (line.starts_with(".amdgcn_target")) kernel.target = after(line, "amdhsa--", ":\"");
    if (contains(line, ".group_segment_fixed_size:")) kernel.shared_bytes = number;
    if (line.starts_with(".name:")) kernel.kernel = value;
    if (line.starts_with(".private_segment_fixed_size:")) kernel.stack_bytes = number;
    if (line.starts_with(".vgpr_count:")) kernel.registers = number;
    if (line.starts_with(".vgpr_spill_count:")) kernel.spilled_bytes = 4 * number;
    if (!line.starts_with(".wavefront_size:")) continue;
    audit.kernels.push_back(kernel);
    audit.in_amd_assembly.insert(kernel.kernel);
  }
}

}  // namespace

void read_amd_ir(std::string_view text, Audit& audit) {
  std::string_view function;
  std::size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (line.starts_with("define ")) {
      function = after(line, "@", "(");
      if (contains(line, " amdgpu_kernel ")) audit.in_amd_ir.emplace(function);
    }
    if (!line.starts_with('%') ||
        !contains_any(line, {" fadd ", " fsub ", " fmul ", " fdiv ", " float @", " double @"}))
      continue;
    ++audit.float_instructions[".ll"];
    if (const auto kind = fault_in_ir(line)) {
      audit.violations.push_back({*kind, std::string(function), number, std::string(line)});
    }
  }
}

void read_amd_assembly(std::string_view text, Audit& audit) {
  const std::vector<std::string_view> lines = split(text, '\n');
  read_metadata(lines, audit);
  std::string_view function;
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    if (line->ends_with(",@function")) function = trim(after(*line, ".type", ","));
    if (contains(first_word(*line), "_f32")) ++audit.float_instructions[".s"];
    if (const auto kind = fault_in_assembly({lines.begin(), line}, {line, lines.end()})) {
      audit.violations.push_back({*kind, std::string(function),
                                  static_cast<std::size_t>(line - lines.begin() + 1),
                                  std::string(*line)});
    }
  }
}

}  // namespace driftlock::audit
