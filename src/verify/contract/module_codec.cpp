#include "src/verify/contract/module_codec.hpp"

#include <driftlock/harness/modules.hpp>
#include "src/base/child.hpp"
#include "src/base/hazard_json.hpp"
#include "src/checker/program/work_folder.hpp"
#include "src/harness/detector_checks.hpp"

#include <fmt/core.h>

#include <fstream>
#include <limits>
#include <span>

namespace driftlock::verify {
namespace {

/// Never throws. What the work has given or thrown is in the result.
nlohmann::json outcome_of_call(const std::string& module, const ProcessingSettings& schedule,
                               const std::function<std::vector<std::byte>(Backend&)>& work) {
  nlohmann::json outcome = nlohmann::json::object();
  std::unique_ptr<Backend> backend;
  try {
    backend = harness::Module(module).create(schedule);
    const std::vector<std::byte> bytes = work(*backend);
    backend->wait();
    const auto* const data = reinterpret_cast<const std::uint8_t*>(bytes.data());
    outcome["bytes"] = nlohmann::json::binary({data, data + bytes.size()});
  } catch (const Declined& refusal) {
    outcome["declined"] = refusal.what();
  } catch (const BackendUnavailable& error) {
    outcome["unavailable"] = error.what();
  } catch (const std::exception& error) {
    outcome["fault"] = error.what();
  }
  if (backend) outcome.update({{"hazards", backend->hazards()}, {"device", backend->device()}});
  return outcome;
}

}  // namespace

ModuleCodec::Bytes ModuleCodec::call(const char* name, const ProcessingSettings& schedule,
                                     const std::function<Bytes(Backend&)>& work) {
  device_.clear();
  nlohmann::json outcome;
  if (in_process_) {
    outcome = outcome_of_call(module_, schedule, work);
  } else {
    // A long frame's clusters are more than a child may print.
    const checker::WorkFolder folder;
    const std::filesystem::path file = folder.path() / "outcome";
    const auto job = [&](int /*parent*/) {
      std::ofstream out(file, std::ios::binary);
      nlohmann::json::to_cbor(outcome_of_call(module_, schedule, work), out);
    };
    // The caller's own time limit covers it.
    const ChildResult child = run_children({{job, std::numeric_limits<double>::infinity()}}, 1)[0];
    outcome = nlohmann::json::from_cbor(std::ifstream(file, std::ios::binary), true, false);
    if (!child.failure.empty() || !outcome.is_object())
      throw StageFault(
          name,
          fmt::format("{} {}", name, child.failure.empty() ? "ended its process" : child.failure));
  }
  std::ranges::copy(outcome.value("hazards", std::vector<Hazard>{}), std::back_inserter(hazards_));
  device_ = outcome.value("device", "");
  if (outcome.contains("declined")) throw Declined(outcome["declined"].get<std::string>());
  if (outcome.contains("unavailable"))
    throw BackendUnavailable(outcome["unavailable"].get<std::string>());
  if (outcome.contains("fault"))
    throw StageFault(name, fmt::format("{}: {}", name, outcome["fault"].get<std::string>()));
  const auto bytes = std::as_bytes(std::span(outcome["bytes"].get_binary()));
  return {bytes.begin(), bytes.end()};
}

Answer ModuleCodec::round_trip(const Frame& input, const ProcessingSettings& schedule) {
  Answer answer{input, {Stage::kCompression}};
  answer.own_bytes = call("pack_clusters", schedule, [&](Backend& backend) {
    harness::require_detector_taken(backend, input.conditions.settings.detector);
    return backend.own_codec()->pack_clusters(
        input.clusters->host(), input.tracks.value_or(MergedTracks{}).host(), input.conditions);
  });
  const Bytes returned = call("unpack_clusters", schedule, [&](Backend& backend) {
    const std::vector<RowCluster> list =
        backend.own_codec()->unpack_clusters(*answer.own_bytes, input.conditions);
    const auto bytes = std::as_bytes(std::span(list));
    return Bytes(bytes.begin(), bytes.end());
  });
  HostArray<RowCluster> list(returned.size() / sizeof(RowCluster));
  std::ranges::copy(returned, reinterpret_cast<std::byte*>(list.data()));
  answer.frame.decompressed = in_context(
      "unpack_clusters", [&] { return sort_clusters(list, input.conditions.detector()); });
  return answer;
}

}  // namespace driftlock::verify
