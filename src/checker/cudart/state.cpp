#include "src/checker/cudart/state.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

namespace driftlock::cudart {
namespace {

thread_local cudaError_t thread_error = cudaSuccess;

/// Never destroyed, as static destructors may still call the runtime.
std::shared_ptr<ptx::Session>& thread_session() {
  union Kept {
    Kept() : session() {}
    ~Kept() {}  // NOLINT(modernize-use-equals-default): that would delete it.
    std::shared_ptr<ptx::Session> session;
  };
  thread_local Kept kept;
  return kept.session;
}

cudaError_t error_for(HazardKind kind, const std::string& cause) {
  const auto says = [&](const char* word) { return cause.find(word) != std::string::npos; };
  switch (kind) {
    case HazardKind::kInvalidAccess:
      return says("is misaligned") ? cudaErrorMisalignedAddress : cudaErrorIllegalAddress;
    case HazardKind::kOutOfBounds: return cudaErrorIllegalAddress;
    case HazardKind::kDeadlock:
    case HazardKind::kEndlessSpin: return cudaErrorLaunchTimeout;
    default: return says("fails the assertion") ? cudaErrorAssert : cudaErrorLaunchFailure;
  }
}

void print(const Hazard& hazard) {
  std::fprintf(stderr, "driftlock: %s: %s\n", std::string(name_of(hazard.kind)).c_str(),
               hazard.message.c_str());
  for (const HazardSide& side : hazard.sides) {
    std::fprintf(stderr, "  %s by %s\n", side.action.c_str(), side.agent.c_str());
    for (const SourceLine& line : side.stack)
      std::fprintf(stderr, "    at %s:%d in %s\n", line.file.c_str(), line.line,
                   line.function.c_str());
  }
}

}  // namespace

State& State::instance() {
  static State& state = *new State;
  return state;
}

void State::lack(const std::string& feature) {
  throw BackendUnavailable("the virtual device lacks " + feature);
}

cudaError_t State::error_for_exception() {
  cudaError_t error = cudaErrorUnknown;
  try {
    throw;
  } catch (const Refusal& refusal) {
    error = static_cast<cudaError_t>(refusal.status);
  } catch (const std::bad_alloc&) {
    error = cudaErrorMemoryAllocation;
  } catch (const DeviceFault& fault) {
    cause_ = fault.what();
    error = sticky_error_ =
        error_for(device_->device.fatal_hazard().value_or(HazardKind::kProgramFailure), cause_);
  } catch (const std::exception& refusal) {
    if (sticky_error_ == cudaSuccess) {
      device();  // It sees to it that the refusal is told.
      cause_ = refusal.what();
      is_refusal_ = true;
      sticky_error_ = cudaErrorNotSupported;
    }
    error = sticky_error_;
  }
  if (error != cudaErrorNotReady) thread_error = error;
  return error;
}

cudaError_t State::last_error(bool resets) {
  cudaError_t error = resets ? std::exchange(thread_error, cudaSuccess) : thread_error;
  query([&](State& state) {
    error = state.sticky_error_ != cudaSuccess ? state.sticky_error_ : error;
  });
  return error;
}

const char* State::cause_of(cudaError_t error) const {
  return error == sticky_error_ && error != cudaSuccess ? cause_.c_str() : nullptr;
}

std::optional<std::string> State::take_refusal() {
  is_refusal_told_ = is_refusal_;
  return is_refusal_ ? std::optional(cause_) : std::nullopt;
}

/// A hazard or a refusal that nobody has heard of must not end in success.
void State::report_at_exit() {
  std::vector<Hazard> hazards;
  query([&](State& state) {
    if (state.device_) hazards = state.device_->hazards_of(*state.unclaimed_);
  });
  for (const Hazard& hazard : hazards) print(hazard);
  const State& state = instance();
  const bool is_refused = state.is_refusal_ && !state.is_refusal_told_;
  if (is_refused) std::fprintf(stderr, "driftlock: %s\n", state.cause_.c_str());
  if (hazards.empty() && !is_refused) return;
  std::fflush(nullptr);
  _exit(hazards.empty() ? 3 : 1);
}

ptx::VirtualDevice& State::device() {
  if (!device_) {
    device_.emplace(is_checked());
    unclaimed_ = device_->open_session({});
    for (const char* folder : {DRIFTLOCK_CUDA_INCLUDE_FOLDERS})
      ptx::VirtualDevice::add_library_folder(folder);
    std::atexit(report_at_exit);
  }
  device_->enter(thread_session() ? thread_session() : latest_ ? latest_ : unclaimed_);
  return *device_;
}

std::shared_ptr<ptx::Session> State::enter(std::shared_ptr<ptx::Session> session) {
  if (session) latest_ = session;
  return std::exchange(thread_session(), std::move(session));
}

void State::close(const std::shared_ptr<ptx::Session>& session) {
  if (latest_ == session) latest_ = nullptr;
}

ptx::Module& State::module_of(Binary& binary) {
  if (binary.module != nullptr) return *binary.module;
  if (binary.fat_binary == nullptr) lack("separate compilation (-rdc)");
  binary.module = &device().load_fat_binary(binary.fat_binary);
  for (const auto& [pointer, name] : binary.managed)
    *pointer = ptx::VirtualDevice::variable_of(*binary.module, name).data();
  return *binary.module;
}

Entry& State::kernel_entry(const void* function) {
  const auto found = kernels.find(function);
  if (found == kernels.end()) fail(cudaErrorInvalidDeviceFunction);
  return found->second;
}

ptx::Kernel& State::kernel(const void* function) {
  const Entry& entry = kernel_entry(function);
  return ptx::VirtualDevice::kernel_of(module_of(*entry.binary), entry.name);
}

std::span<std::byte> State::variable(const void* symbol) {
  if (const auto found = variables.find(symbol); found != variables.end())
    return ptx::VirtualDevice::variable_of(module_of(*found->second.binary), found->second.name);
  // The host knows a managed variable by its real address.
  for (Binary& binary : binaries) {
    for (const auto& [pointer, name] : binary.managed) {
      if (*pointer == symbol) return ptx::VirtualDevice::variable_of(module_of(binary), name);
    }
  }
  fail(cudaErrorInvalidSymbol);
}

unsigned State::capability() {
  constexpr unsigned kWithoutPtx = 90;
  for (auto binary = binaries.begin(); capability_ == 0 && binary != binaries.end(); ++binary) {
    if (binary->fat_binary != nullptr)
      capability_ = ptx::VirtualDevice::target_of(binary->fat_binary);
  }
  return capability_ != 0 ? capability_ : kWithoutPtx;
}

}  // namespace driftlock::cudart
