// What CUDA's driver does for kernels: printf, assert, malloc, free and the stack. A service's
// operands are its result and then its arguments.

#include "src/base/text.hpp"
#include "src/checker/ptx/execution/executor.hpp"

#include <driftlock/base/memory.hpp>

#include <fmt/printf.h>

#include <cstring>

namespace driftlock::ptx {
namespace {

constexpr std::size_t kLongestString = std::size_t{1} << 20;

/// Prints one argument. `next(bytes)` gives it, and `string_at` follows a pointer.
template <class Next, class StringAt>
std::string converted(std::string specification, Next next, StringAt string_at) {
  const char conversion = specification.back();
  const bool is_long = specification.find_first_of("lzjt") != specification.npos;
  for (std::size_t star = 0; (star = specification.find('*')) != specification.npos;)
    specification.replace(star, 1, std::to_string(static_cast<S32>(next(4)) % 1024));
  try {
    if (conversion == '%') return "%";
    if (conversion == 's') return fmt::sprintf(specification, string_at(next(8)));
    if (conversion == 'p') return fmt::format("{:#x}", next(8));
    if (std::string_view("eEfFgGaA").find(conversion) != std::string_view::npos)
      return fmt::sprintf(specification, std::bit_cast<double>(next(8)));
    return is_long ? fmt::sprintf(specification, static_cast<S64>(next(8)))
                   : fmt::sprintf(specification, static_cast<S32>(next(4)));
  } catch (const fmt::format_error&) {
    return specification;
  }
}

}  // namespace

std::string Executor::string_at(const Op& op, U64 address, unsigned lane) {
  if (address == 0) return "(null)";
  std::string text;
  while (text.size() < kLongestString) {
    const auto letter = static_cast<char>(*byte_at(op, address++, lane));
    if (letter == '\0') break;
    text += letter;
  }
  return text;
}

/// The arguments lie one after another in memory, each aligned to its size.
std::string Executor::formatted(const Op& op, unsigned lane) {
  const std::string format = string_at(op, context_.at<U64>(op.slots[1])[lane], lane);
  U64 address = context_.at<U64>(op.slots[2])[lane];
  const auto next = [&](U64 bytes) {
    address = round_up(address, bytes);
    U64 value = 0;
    for (U64 i = 0; i < bytes; ++i)
      value |= static_cast<U64>(*byte_at(op, address++, lane)) << 8 * i;
    return value;
  };
  std::string text;
  for (std::size_t at = 0; at < format.size();) {
    const std::size_t end =
        format[at] == '%' ? format.find_first_of("%cdiouxXpeEfFgGaAs", at + 1) : format.npos;
    if (end == format.npos) {
      text += format[at++];
      continue;
    }
    text += converted(format.substr(at, end + 1 - at), next,
                      [&](U64 string) { return string_at(op, string, lane); });
    at = end + 1;
  }
  return text;
}

void Executor::print(Context& context, const Op& op) {
  Executor& self = *context.executor;
  for_each_lane(context.active, [&](unsigned lane) {
    self.printout_.add(self.id_of(*self.warp_, lane), self.block_->barriers_passed,
                       self.formatted(op, lane));
    context.at<U32>(op.slots[0])[lane] = 0;
  });
}

void Executor::fail_assertion(Context& context, const Op& op) {
  Executor& self = *context.executor;
  const unsigned lane = std::countr_zero(context.active);
  self.stop(HazardKind::kProgramFailure,
            self.party("failure", *self.warp_, context.active, self.site_of(op)),
            "a kernel fails the assertion " +
                self.string_at(op, context.at<U64>(op.slots[1])[lane], lane));
}

void Executor::trap(Context& context, const Op& op) {
  Executor& self = *context.executor;
  const emulator::Party who = self.party("failure", *self.warp_, context.active, self.site_of(op));
  const bool needs_grid = std::ranges::any_of(self.code_.constants, [](const auto& each) {
    return each.second.source == Constant::kGridWorkspace;
  });
  if (needs_grid && self.task_.grid_workspace == 0 && self.code_.places[op.place].is_librarys) {
    self.stop(
        HazardKind::kInvalidLaunch, who,
        "a kernel synchronises its grid, but cudaLaunchCooperativeKernel has not launched it");
  }
  self.stop(HazardKind::kProgramFailure, who, "a kernel traps");
}

void Executor::fail_call(Context& context, const Op& op) {
  Executor& self = *context.executor;
  self.stop(HazardKind::kInvalidAccess,
            self.party("call", *self.warp_, context.active, self.site_of(op)),
            "a kernel calls through a pointer that leads to no device function of that type; an "
            "object with virtual functions has to be constructed on the device");
}

/// The operand is how much of its stack a thread has used. The mode is the subroutine's number, and
/// the scale is 1 at its start and -1 at its end.
void Executor::use_stack(Context& context, const Op& op) {
  Executor& self = *context.executor;
  const Subroutine& subroutine = self.code_.subroutines[op.mode];
  for_each_lane(context.active, [&](unsigned lane) {
    const U32 before = context.at<U32>(op.slots[1])[lane];
    context.at<U32>(op.slots[0])[lane] = before + op.scale * subroutine.stack_bytes;
    // The driver makes room for one call, as it does for all that is not recursive.
    if (op.scale != 1 || before <= self.task_.most_stack_bytes) return;
    self.stop(HazardKind::kStackOverflow,
              self.party("call", *self.warp_, Mask{1} << lane, self.site_of(op)),
              fmt::format("each call of {} takes {} bytes of stack, and a thread has only {}; "
                          "cudaDeviceSetLimit with cudaLimitStackSize raises that",
                          plain_name(subroutine.symbol), subroutine.stack_bytes,
                          self.task_.most_stack_bytes));
  });
}

/// A library knows what its instructions do at their limits.
__attribute__((noinline)) void Executor::report_complaint(const Op& op, Mask lanes) {
  const Complaint& complaint = code_.complaints[op.mode];
  if (code_.places[op.place].is_librarys) return;
  findings_.report(
      complaint.kind, {party("operation", *warp_, lanes, site_of(op))},
      [&] { return complaint.message; }, {}, complaint.severity);
}

void Executor::allocate(Context& context, const Op& op) {
  Executor& self = *context.executor;
  for_each_lane(context.active, [&](unsigned lane) {
    self.enter_lane(lane);
    const emulator::Buffer* const buffer =
        self.memory_.allocate_on_heap(context.at<U64>(op.slots[1])[lane], self.site_of(op));
    context.at<U64>(op.slots[0])[lane] =
        buffer != nullptr
            ? reinterpret_cast<U64>(emulator::Arena::instance().hidden(buffer->memory.data()))
            : 0;
  });
}

void Executor::release(Context& context, const Op& op) {
  Executor& self = *context.executor;
  for_each_lane(context.active, [&](unsigned lane) {
    const U64 address = context.at<U64>(op.slots[1])[lane];
    if (address == 0) return;
    self.enter_lane(lane);
    self.memory_.release(self.byte_at(op, address, lane), self.site_of(op));
  });
}

}  // namespace driftlock::ptx
