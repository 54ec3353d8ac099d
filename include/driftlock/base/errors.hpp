#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace driftlock {

/// Bad data, settings or usage. The message names the place and the cause.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A back end that cannot run on this machine. The message says why.
class BackendUnavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The machine has no GPU of that make, or the back end was not built. Nothing is out of order, so
/// this is the one reason for which a back end that nobody named may be skipped.
class BackendAbsent : public BackendUnavailable {
 public:
  using BackendUnavailable::BackendUnavailable;
};

/// A piece of work that does not fit the device. A smaller one may.
class OutOfDeviceMemory : public BackendUnavailable {
 public:
  using BackendUnavailable::BackendUnavailable;
};

/// A back end has the stage, but does not implement these settings or this kind of input. The
/// harness counts that input as not checked, unless the user lets the stage decline.
class Declined : public BackendUnavailable {
 public:
  using BackendUnavailable::BackendUnavailable;
};

/// A device or the emulator refused or failed a piece of work.
class DeviceFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A fault after which the device does no more work for this process, as a GPU after an illegal
/// address. A new back end on that device does not help.
class DeviceLost : public DeviceFault {
 public:
  using DeviceFault::DeviceFault;
};

/// Caller-owned memory is too small or unusable. Nothing was written to it.
class CapacityError : public InputError {
 public:
  CapacityError(const std::string& message, std::uint64_t required_bytes)
      : InputError(message), required_bytes_(required_bytes) {}

  [[nodiscard]] std::uint64_t required_bytes() const { return required_bytes_; }

 private:
  std::uint64_t required_bytes_;
};

[[noreturn]] void abort_on_broken_invariant(const char* condition, const char* file, int line);

/// Runs `action`, and puts `place` in front of the message of any InputError that it throws,
/// unless it stands there already.
template <class Action>
decltype(auto) in_context(const std::string& place, Action&& action) {
  try {
    return action();
  } catch (const CapacityError&) {
    throw;
  } catch (const InputError& error) {
    if (std::string_view(error.what()).starts_with(place + ": ")) throw;
    throw InputError(place + ": " + error.what());
  }
}

}  // namespace driftlock

/// Aborts when an invariant of the program is broken, in release builds too.
#define DRIFTLOCK_CHECK(condition) \
  ((condition) ? void() : ::driftlock::abort_on_broken_invariant(#condition, __FILE__, __LINE__))
