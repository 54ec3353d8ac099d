#pragma once

#include "src/verify/answer.hpp"

namespace driftlock::verify {

/// Runs the codec of a module. Packing and unpacking each get a process of their own, so that
/// nothing but the bytes can pass from the one to the other.
class ModuleCodec {
 public:
  /// With `in_process`, they only get a back end each.
  ModuleCodec(std::string module, bool in_process)
      : module_(std::move(module)), in_process_(in_process) {}

  /// Throws what the codec throws, and StageFault if it crashes.
  Answer round_trip(const Frame& input, const ProcessingSettings& schedule);

  [[nodiscard]] const std::vector<Hazard>& hazards() const { return hazards_; }
  /// It is empty if a call has not come to its end.
  [[nodiscard]] const std::string& device() const { return device_; }

 private:
  using Bytes = std::vector<std::byte>;
  Bytes call(const char* name, const ProcessingSettings& schedule,
             const std::function<Bytes(Backend&)>& work);

  std::string module_;
  bool in_process_;
  std::vector<Hazard> hazards_;
  std::string device_;
};

}  // namespace driftlock::verify
