// The export command.

#include <iostream>
#include "src/campaign/training_windows.hpp"
#include "src/cli/command.hpp"
#include "src/core/knowledge.hpp"
#include "src/harness/loading.hpp"
#include "src/io/between_tables.hpp"
#include "src/io/calibration_tables.hpp"
#include "src/io/conditions_file.hpp"
#include "src/io/csv/csv_tables.hpp"
#include "src/io/provenance.hpp"
#include "src/report/report.hpp"

namespace driftlock::cli {
namespace {

struct ExportOptions : campaign::WindowsRequest {
  std::string table;
  bool labels = false;
};

template <class T>
const T& required(const std::optional<T>& product, const ExportOptions& options) {
  if (!product) throw InputError(fmt::format("{} has no table '{}'", options.input, options.table));
  return *product;
}

template <class T>
const T& held(const std::optional<Product<T>>& product, const ExportOptions& options) {
  return required(product, options).host();
}

std::optional<Slot> between_slot_of(std::string table) {
  std::ranges::replace(table, '-', '_');
  return io::between_slot_called(table);
}

io::FrameParts parts_for(const ExportOptions& options) {
  const std::string& table = options.table;
  const bool truth = table == "truth" || table == "truth-hits";
  const bool reconstruction = table == "peaks" || table == "clusters" || table == "sector-tracks" ||
                              table == "tracks" || table == "attachment" || table == "compressed" ||
                              between_slot_of(table);
  if (!truth && !reconstruction && table != "digits" && table != "calibration" &&
      table != "distortion" && table != "masked-pads") {
    throw InputError(fmt::format(
        "--table {}: expected digits, peaks, clusters, truth, truth-hits, "
        "sector-tracks, tracks, attachment, masked-pads, calibration, distortion, "
        "compressed, peak-cells, links, tracklets, local-tracks, dropped, chains or nn-windows",
        quoted_excerpt(table)));
  }
  return {truth, table == "digits", options.labels, reconstruction};
}

io::Table table_to_export(const Frame& frame, const ExportOptions& options) {
  if (const std::optional<Slot> slot = between_slot_of(options.table)) {
    visit_slot(
        *slot, [&](const auto& product) { required(product, options); }, frame);
    return io::between_table(*slot, frame);
  }
  if (options.table == "peaks")
    return io::table_of(required(held(frame.clusters, options).peaks, options));
  if (options.table == "clusters") return io::table_of(held(frame.clusters, options));
  if (options.table == "sector-tracks") return io::table_of(held(frame.sector_tracks, options));
  if (options.table == "masked-pads") return io::table_of(frame.conditions.provenance.masked_pads);
  if (options.table == "calibration") return io::pad_table(frame.conditions.calibration);
  if (options.table == "distortion") return io::distortion_table(frame.conditions.calibration);
  if (options.table == "tracks") return io::tables_of(held(frame.tracks, options))[0];
  if (options.table == "attachment") return io::tables_of(held(frame.tracks, options))[1];
  return io::tables_of(held(frame.truth, options))[options.table == "truth" ? 0 : 1];
}

void write_table(const Frame& frame, const ExportOptions& options, std::ostream& out) {
  if (options.table == "compressed") return dump_text(held(frame.compressed, options), out);
  if (options.table == "digits") {
    const Product<Digits>& digits = required(frame.digits, options);
    return in_context(options.input, [&] { io::write_csv(digits, options.labels, out); });
  }
  io::Table table = table_to_export(frame, options);
  const bool has_labels = table.fields.back().name == "labels";
  if (options.labels && !has_labels) {
    throw InputError(
        fmt::format("{}: its table '{}' has no truth labels", options.input, options.table));
  }
  if (has_labels && !options.labels) table.fields.pop_back();
  io::write_csv(table, out);
}

report::Result export_table(const ExportOptions& options, Outputs& outputs) {
  outputs.open();
  const std::string& output = outputs.options().output;
  if (output.ends_with(".gz") || output.ends_with(".zst")) {
    throw InputError(output + ": export writes plain text; use -o - and pipe it to a compressor");
  }
  if (options.table == "nn-windows") {
    if (options.labels || !options.conditions.empty())
      throw InputError(
          "nn-windows has the truth and the conditions of its frame, and takes no --labels or "
          "--conditions");
    export_windows(options, output, outputs.listener());
    return {};
  }
  if (options.every || options.threads || !options.config.empty() || !options.overrides.empty())
    throw InputError("--every, --threads, --config and --set are only for --table nn-windows");
  const io::FrameParts parts = parts_for(options);
  std::optional<io::OutputFile> file;
  io::require_name_for(options.table == "compressed" ? io::Format::kText : io::Format::kCsv,
                       output);
  if (options.table != "digits" || io::is_hdf5(output)) io::refuse_losing_digits(output);
  if (output != "-") file.emplace(output);
  Frame frame = harness::open_decoded(options.input, parts);
  if (!options.conditions.empty()) io::take_conditions_from(options.conditions, frame.conditions);
  require_calibration(frame.conditions);
  write_table(frame, options, file ? file->stream() : std::cout);
  if (options.table == "clusters") frame.digits.reset();
  if (file && (options.table == "digits" || options.table == "clusters"))
    io::write_conditions_beside_csv(frame, *file);
  if (file) file->commit();
  if (!std::cout.flush()) throw InputError("cannot write to standard output");
  return {};
}

}  // namespace

void declare_export(Command& program) {
  const auto options = std::make_shared<ExportOptions>();
  // clang-format off
  program.add_command("export", "Write one table of a file as CSV")
      .examples({"export tracks.h5 --table tracks -o tracks.csv"})
      .reads_frame("INPUT", options->input, kFrameHelp).required()
      .output("The file to write; - for standard output").required()
      .option("--table", options->table, "NAME", "digits, peaks, clusters, truth, truth-hits, sector-tracks, tracks, attachment, masked-pads, calibration, distortion, compressed (a text dump), what reco --trace stores (peak-cells, links, tracklets, local-tracks, dropped, chains), or nn-windows (training data; also as .h5)").required()
      .flag("--labels", options->labels, "Add the truth labels of digits or clusters")
      .number("--every", options->every, "Of nn-windows, write only every Nth")
      .conditions(*options).settings(*options).quiet()
      .runs([options](Outputs& outputs) { return export_table(*options, outputs); });
  // clang-format on
}

}  // namespace driftlock::cli
