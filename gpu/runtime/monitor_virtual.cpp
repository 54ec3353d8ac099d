#include "gpu/runtime/monitor.hpp"

#include "src/checker/cudart/state.hpp"

namespace driftlock::gpu {
namespace {

using cudart::State;

std::shared_ptr<ptx::Session> session_in(const std::shared_ptr<void>& kept) {
  return std::static_pointer_cast<ptx::Session>(kept);
}

/// Runs `action`. What goes wrong meanwhile must not pass for "nothing was found".
template <class Action>
void require(Action action) {
  const cudaError_t error = State::query(action);
  if (error == cudaSuccess) return;
  Monitor::throw_if_refused();
  throw DeviceFault(cudaGetErrorString(error));
}

}  // namespace

bool Monitor::is_virtual() { return true; }
bool Monitor::is_checked() { return cudart::checks() != emulator::Checks::kNone; }

Monitor::Monitor(const ProcessingSettings& processing) : seed_(processing.schedule_seed) {
  require([&](State& state) {
    session_ = state.device().open_session(
        {.seed = processing.schedule_seed,
         .resident_blocks = static_cast<unsigned>(processing.resident_blocks),
         .counted = processing.count_kernels});
  });
}

Monitor::~Monitor() {
  State::query([&](State& state) { state.close(session_in(session_)); });
}

std::shared_ptr<void> Monitor::enter() const {
  std::shared_ptr<void> previous;
  State::query([&](State& state) { previous = state.enter(session_in(session_)); });
  return previous;
}

void Monitor::leave(const std::shared_ptr<void>& previous) {
  State::query([&](State& state) { state.enter(session_in(previous)); });
}

std::string Monitor::schedule_text() const { return ", schedule " + std::to_string(seed_); }

void Monitor::name_buffer(const void* block, const char* name) {
  State::query([&](State& state) { state.device().rename(block, name); });
}

void Monitor::throw_if_refused() {
  std::optional<std::string> refusal;
  State::query([&](State& state) { refusal = state.take_refusal(); });
  if (refusal) throw BackendUnavailable(*refusal);
}

std::vector<Hazard> Monitor::hazards() const {
  std::vector<Hazard> hazards;
  require([&](State& state) { hazards = state.device().hazards_of(*session_in(session_)); });
  return hazards;
}

DeviceCounts Monitor::device_counts() const {
  DeviceCounts counts;
  require([&](State& state) { counts = state.device().counts_of(*session_in(session_)); });
  return counts;
}

}  // namespace driftlock::gpu
