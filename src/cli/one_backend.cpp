#include "src/cli/one_backend.hpp"

#include <driftlock/core/stages.hpp>
#include "src/core/digit_range.hpp"
#include "src/harness/kept_results.hpp"
#include "src/harness/loading.hpp"
#include "src/harness/stand_in.hpp"
#include "src/reco/setup.hpp"

namespace driftlock::cli {

std::string FrameOptions::backend() const {
  if (backends.size() > 1) throw InputError("this command takes one --backend");
  return backends.empty() ? harness::kReference : backends.front();
}

std::unique_ptr<Backend> open_backend(const FrameOptions& options, report::Report& report) {
  const std::string name = options.backend();
  const ProcessingSettings processing = with_options({}, options).processing;
  auto backend =
      harness::on_backend(name, [&] { return harness::load_backend(name).create(processing); });
  report.json()["backend"] = name;
  report.json()["device"] = backend->device();
  return backend;
}

std::unique_ptr<Backend> completed_for(const std::vector<Stage>& stages,
                                       std::unique_ptr<Backend> backend,
                                       const FrameOptions& options, report::Report& report) {
  std::vector<std::string_view> lacking;
  for (const Stage stage : stages) {
    const bool has_it =
        row_of(stage).part_of
            ? harness::has_substage(options.backend(), backend->own_substages(), stage)
            : backend->provides(stage);
    if (!has_it) lacking.push_back(name_of(stage));
  }
  report.json()["by_reference"] = lacking;
  if (lacking.empty()) return backend;
  if (lacking.size() == stages.size()) {
    throw BackendUnavailable(
        fmt::format("it has none of the stages to run: {}", fmt::join(lacking, ", ")));
  }
  report.say("The reference stands in for {}.", fmt::join(lacking, ", "));
  return harness::with_stand_in(
      std::move(backend),
      harness::Module(harness::kReference).create(with_options({}, options).processing));
}

void prepare(Frame& frame, const std::vector<Stage>& stages, const FrameOptions& options,
             bool keeps_only_stream) {
  const Frame as_read = frame;
  configure(frame, options.input, options, {stages, false, keeps_only_stream});
  if (frame.digits)
    frame.digits = held_to_range(*frame.digits, frame.conditions.settings.run, options.input,
                                 frame.conditions.detector());
  harness::refuse_contradicting_kept_results(as_read, options.input, frame.conditions, stages);
}

void report_losses(const Provenance& provenance, report::Report& report) {
  report.json()["losses"] = Json::array();
  if (!provenance.losses.empty()) report.say("\nLost on the way:");
  for (const auto& [product, text] : provenance.losses) {
    report.say("  {}: {}", product, text);
    report.json()["losses"].push_back({{"product", product}, {"text", text}});
  }
}

}  // namespace driftlock::cli
