#include "src/checker/ptx/virtual_device.hpp"

#include "src/base/text.hpp"
#include "src/checker/ptx/decoding/decode.hpp"
#include "src/checker/ptx/decoding/module.hpp"
#include "src/checker/ptx/execution/executor.hpp"
#include "src/checker/ptx/syntax/fat_binary.hpp"

#include <fmt/core.h>

#include <cstring>

namespace driftlock::ptx {
namespace {

using emulator::Site;

template <class Action>
decltype(auto) or_refusal(const std::string& subject, Action action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw BackendUnavailable(fmt::format("{} is refused: {}", subject, error.what()));
  }
}

/// What happens inside a library's own kernel is put on the user's line that launched it.
const std::vector<Site>& sites_of(Kernel& kernel, emulator::Machine& machine) {
  emulator::Sites& sites = machine.checker.findings.sites();
  const std::vector<Place>& places = kernel.code.places;
  const bool needs_launch = std::ranges::any_of(
      places, [](const Place& place) { return !place.lines.empty() && !place.has_users_line; });
  const Site launch = needs_launch ? machine.here() : emulator::kNoSite;
  const auto [entry, is_new] = kernel.sites.try_emplace(launch);
  if (!is_new) return entry->second;
  for (const Place& place : places) {
    entry->second.push_back(
        !place.is_named
            ? emulator::kNoSite
            : sites.add(place.lines, place.has_users_line ? emulator::kNoSite : launch));
  }
  return entry->second;
}

std::vector<std::byte> parameters_of(const Code& code, const void* const* arguments) {
  std::vector<std::byte> bytes;
  for (const Parameter& parameter : code.parameters) {
    bytes.resize(parameter.offset + parameter.bytes);
    std::copy_n(static_cast<const std::byte*>(*arguments++), parameter.bytes,
                bytes.data() + parameter.offset);
  }
  return bytes;
}

}  // namespace

VirtualDevice::VirtualDevice(bool is_checked)
    : Runtime({}, is_checked ? emulator::Checks::kModule : emulator::Checks::kNone, true) {
  enter(open_session({}));
}

VirtualDevice::~VirtualDevice() = default;

unsigned VirtualDevice::target_of(const void* fat_binary) {
  const std::vector<Text> texts = texts_in(fat_binary_at(fat_binary));
  return texts.empty() ? 0 : texts.back().target;
}

void VirtualDevice::check_text(std::string_view text) {
  const Syntax syntax = or_refusal("the module", [&] { return parse(text); });
  for (const auto& [name, function] : syntax.functions) {
    if (!function.is_kernel || !function.has_body) continue;
    or_refusal("the kernel " + plain_name(std::string(name)), [&, &kernel = function] {
      decode(syntax, kernel, [](const Declaration& /*variable*/) { return kWindowBytes; });
    });
  }
}

void VirtualDevice::add_library_folder(std::string folder) {
  emulator::add_library_folder(std::move(folder));
}

Module& VirtualDevice::load(std::string_view text) {
  return or_refusal("the module", [&]() -> Module& {
    return *modules_.emplace_back(std::make_unique<Module>(text, device.machine().memory));
  });
}

Module& VirtualDevice::load_fat_binary(const void* fat_binary) {
  const std::vector<Text> texts = texts_in(fat_binary_at(fat_binary));
  if (texts.empty()) {
    throw BackendUnavailable(
        "the module is refused: it holds no PTX that can be read, but only machine code (SASS) or "
        "compressed PTX. Compile it with -no-compress -gencode arch=compute_90,code=compute_90");
  }
  return load(texts.back().text);
}

Kernel& VirtualDevice::kernel_of(Module& module, std::string_view name) {
  return or_refusal("the kernel " + plain_name(std::string(name)),
                    [&]() -> Kernel& { return module.kernel(name); });
}

std::span<std::byte> VirtualDevice::variable_of(Module& module, std::string_view name) {
  return or_refusal("the variable " + plain_name(std::string(name)),
                    [&] { return module.variable(name); });
}

KernelFacts VirtualDevice::facts_of(const Kernel& kernel) {
  U64 shared_bytes = 0;
  for (const SharedVariable& variable : kernel.code.shared) shared_bytes += variable.bytes;
  return {shared_bytes, kernel.code.local_bytes, kernel.most_threads, kernel.target,
          kernel.code.waits_for_previous_kernel};
}

void VirtualDevice::launch(Kernel& kernel, const Configuration& configuration,
                           const void* const* arguments) {
  emulator::Machine& machine = device.machine();
  emulator::Stream& queue = next_in(configuration.stream);
  const emulator::LaunchSizes sizes{configuration.grid, configuration.block,
                                    facts_of(kernel).shared_bytes + configuration.shared_bytes,
                                    configuration.most_shared_bytes, kernel.most_threads};
  void* workspace = nullptr;
  if (configuration.is_cooperative) {
    constexpr std::size_t kWorkspaceBytes = 8;
    workspace = allocate(kWorkspaceBytes, "the grid's barrier", emulator::Space::kGlobal);
    fill(workspace, 0, {0, 0, kWorkspaceBytes, 1}, configuration.stream);
  }
  const Task task{kernel.code,
                  sites_of(kernel, machine),
                  configuration.grid,
                  configuration.block,
                  configuration.shared_bytes,
                  parameters_of(kernel.code, arguments),
                  reinterpret_cast<U64>(workspace),
                  registered_};
  const bool is_accepted = queue.launch(sizes, [&machine, task, session = session_] {
    return Executor(task, *session, machine).run();
  });
  release_in(workspace, configuration.stream);
  if (!is_accepted) throw emulator::Refusal{emulator::Status::kInvalidConfiguration};
}

bool VirtualDevice::register_memory(void* begin, std::size_t bytes) {
  const auto start = reinterpret_cast<U64>(begin);
  const auto after = registered_.lower_bound(start);
  if (is_registered(begin) || (after != registered_.end() && after->first < start + bytes))
    return false;
  // Like a variable, it has a value from the start.
  emulator::Buffer& buffer = *(registered_[start] = std::make_unique<emulator::Buffer>());
  buffer = {"registered", emulator::Space::kVariable, {static_cast<std::byte*>(begin), bytes}};
  if (device.machine().checked) buffer.shadow.reset(bytes);
  return true;
}

bool VirtualDevice::unregister_memory(const void* begin) {
  synchronize();
  return registered_.erase(reinterpret_cast<U64>(begin)) > 0;
}

bool VirtualDevice::is_registered(const void* address) const {
  const auto at = reinterpret_cast<U64>(address);
  const auto after = registered_.upper_bound(at);
  return after != registered_.begin() &&
         emulator::lies_in(address, std::prev(after)->second->memory);
}

std::shared_ptr<Session> VirtualDevice::open_session(const emulator::Schedule& schedule) {
  auto session = std::make_shared<Session>(schedule);
  if (device.machine().checked && schedule.counted) session->tally.emplace(kLanes);
  device.machine().queues.reseed(schedule.seed);
  return session;
}

void VirtualDevice::enter(std::shared_ptr<Session> session) {
  session_ = std::move(session);
  emulator::Checker& checker = device.machine().checker;
  checker.findings.ledger = session_->ledger;
  device.machine().calls = session_->calls;
  checker.poison = poison_of(session_->schedule);
}

void VirtualDevice::run_ahead() {
  try {
    device.machine().queues.run_ahead();
  } catch (const DeviceFault&) {
    // Ignored: it is among the hazards, and the next call that needs the device meets it again.
  }
}

std::vector<Hazard> VirtualDevice::hazards_of(const Session& session) {
  run_ahead();
  return session.ledger->hazards();
}

DeviceCounts VirtualDevice::counts_of(const Session& session) {
  if (!session.tally) return {};
  run_ahead();
  return {session.tally->by_name(device.machine().checker.findings.sites()), *session.calls};
}

}  // namespace driftlock::ptx
