// The decompress command.

#include <driftlock/harness/runner.hpp>
#include "src/cli/command.hpp"
#include "src/cli/one_backend.hpp"
#include "src/harness/loading.hpp"
#include "src/harness/record.hpp"

namespace driftlock::cli {
namespace {

report::Result decompress(const FrameOptions& options, Outputs& outputs) {
  report::Report report("decompress", outputs.listener());
  io::OutputFile& file = outputs.file_for(io::Format::kHdf5);
  std::unique_ptr<Backend> backend = open_backend(options, report);
  Frame frame = io::open_frame(options.input, {.digits = false});
  frame.conditions.settings.decode = {};  // An earlier shift is in the data already.
  std::vector<Stage> stages = stages_of({reco::Step::kDecompression});
  for (const Stage stage : stages)
    report.json()["seconds"][std::string(row_of(stage).report_key)] = nullptr;
  if (!frame.encoded) std::erase(stages, Stage::kDecoding);
  prepare(frame, stages, options, false);
  if (frame.encoded) frame.encoded = frame.encoded->detached();  // Reading is not decoding time.
  const Frame decoded = harness::on_backend(options.backend(), [&] {
    backend = completed_for(stages, std::move(backend), options, report);
    harness::Runner runner(*backend);
    for (const auto& timing : in_context(options.input, [&] { return runner.run(stages, frame); }))
      report.json()["seconds"][std::string(row_of(timing.stage).report_key)] = timing.wall_seconds;
    harness::adopt_decompressed_clusters(frame);
    return runner.fetch(frame, {Slot::kClusters});
  });
  const std::size_t clusters = records_in(Slot::kClusters, decoded);
  io::write_frame(decoded, file);

  report.json()["counts"] = {{"clusters", clusters}};
  report.say("{}: {} clusters", file.path().string(), grouped(clusters));
  report_losses(decoded.conditions.provenance, report);
  return report.finish();
}

}  // namespace

void declare_decompress(Command& program) {
  const auto options = std::make_shared<FrameOptions>();
  // clang-format off
  program.add_command("decompress", "Decode a file's compressed clusters")
      .examples({"decompress tracks.h5 -o clusters.h5"})
      .reads_frame("INPUT", options->input, "A timeframe file with compressed clusters").required()
      .output("The timeframe file to write").required()
      .backends("--backend", options->backends, kBackendHelp).settings(*options).report()
      .runs([options](Outputs& outputs) { return decompress(*options, outputs); });
  // clang-format on
}

}  // namespace driftlock::cli
