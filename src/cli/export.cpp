// The export command.

#include <iostream>
#include "src/campaign/training_windows.hpp"
#include "src/cli/command.hpp"
#include "src/core/knowledge.hpp"
#include "src/harness/loading.hpp"
#include "src/harness/named_tables.hpp"
#include "src/reco/setup.hpp"
#include "src/report/report.hpp"

namespace driftlock::cli {
namespace {

struct ExportOptions : campaign::WindowsRequest {
  harness::TableRequest table;
};

Frame frame_to_export(const ExportOptions& options, const io::FrameParts& parts) {
  Frame frame = harness::open_decoded(options.input, with_detector_of(options, parts));
  take_conditions(frame, options);
  return frame;
}

bool sets_more_than_detector(const ExportOptions& options) {
  const reco::Configuration given =
      reco::configuration_of({}, {.config = options.config, .overrides = options.overrides});
  return std::ranges::any_of(given.describe(), [&](const SettingDescription& each) {
    return each.group != "detector" && given.was_chosen(each.key);
  });
}

void export_compressed_text(const ExportOptions& options, const std::string& output) {
  io::require_name_for(io::Format::kText, output);
  io::refuse_losing_digits(output);
  std::optional<io::OutputFile> file;
  if (output != "-") file.emplace(output);
  const Frame frame = frame_to_export(options, {.truth = false, .digits = false});
  require_calibration(frame.conditions);
  if (!frame.compressed) throw InputError(options.input + ": it has no table 'compressed'");
  dump_text(frame.compressed->host(), file ? file->stream() : std::cout);
  if (file) file->commit();
  if (!std::cout.flush()) throw InputError("cannot write to standard output");
}

report::Result export_table(const ExportOptions& options, Outputs& outputs) {
  outputs.open();
  const std::string& output = outputs.options().output;
  if (output.ends_with(".gz") || output.ends_with(".zst")) {
    throw InputError(output + ": export writes plain text; use -o - and pipe it to a compressor");
  }
  const harness::TableRequest& table = options.table;
  if (table.name == "nn-windows") {
    if (table.labels || table.analysis || !options.conditions.empty())
      throw InputError(
          "nn-windows has the truth and the conditions of its frame, and takes no --labels, "
          "--analysis or --conditions");
    export_windows(options, output, outputs.listener());
    return {};
  }
  if (options.every || options.threads || sets_more_than_detector(options))
    throw InputError(
        "--every, --threads, --config and --set are only for --table nn-windows, but for the "
        "settings of the group detector");
  if (table.name == "compressed") {
    if (table.labels || table.analysis)
      throw InputError("the text of 'compressed' takes no --labels or --analysis");
    export_compressed_text(options, output);
    return {};
  }
  const io::FrameParts parts = harness::parts_for(table);
  harness::check_table_output(table, output);
  harness::export_table(frame_to_export(options, parts), options.input, table, output);
  return {};
}

}  // namespace

void declare_export(Command& program) {
  const auto options = std::make_shared<ExportOptions>();
  static const std::string names =
      harness::table_names() + ", compressed (a text dump), or nn-windows (training data)";
  // clang-format off
  program.add_command("export", "Write one table of a file as CSV or HDF5")
      .examples({"export tracks.h5 --table tracks -o tracks.csv", "export tracks.h5 --table clusters --analysis -o points.h5"})
      .reads_frame("INPUT", options->input, kFrameHelp).required()
      .output("The file to write; - for standard output").required()
      .option("--table", options->table.name, "NAME", names.c_str()).required()
      .flag("--labels", options->table.labels, "Add the truth labels of digits or clusters")
      .flag("--analysis", options->table.analysis, "Add global positions to clusters, momenta and matched particles to tracks, and events to the truth")
      .number("--every", options->every, "Of nn-windows, write only every Nth")
      .conditions(*options).settings(*options).quiet()
      .runs([options](Outputs& outputs) { return export_table(*options, outputs); });
  // clang-format on
}

}  // namespace driftlock::cli
