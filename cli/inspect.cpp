// The commands that show what there is: export, info and backends.

#include <driftlock/cli/export_windows.hpp>
#include <driftlock/cli/report.hpp>
#include <driftlock/cli/setup.hpp>
#include <driftlock/core/knowledge.hpp>
#include <driftlock/core/text.hpp>
#include <driftlock/io/calibration_tables.hpp>
#include <driftlock/io/conditions_file.hpp>
#include <driftlock/io/csv_tables.hpp>
#include <driftlock/io/file_names.hpp>
#include <driftlock/io/frame_file.hpp>
#include <driftlock/io/provenance.hpp>

#include <fmt/format.h>

#include <iostream>

namespace driftlock::cli {
namespace {

template <class T>
const T& required(const std::optional<T>& product, const Options& options) {
  if (!product) throw InputError(fmt::format("{} has no table '{}'", options.input, options.table));
  return *product;
}

template <class T>
const T& held(const std::optional<Product<T>>& product, const Options& options) {
  return required(product, options).host();
}

io::FrameParts parts_for(const Options& options) {
  const std::string& table = options.table;
  const bool truth = table == "truth" || table == "truth-hits";
  const bool reconstruction = table == "peaks" || table == "clusters" || table == "sector-tracks" ||
                              table == "tracks" || table == "attachment" || table == "compressed";
  if (!truth && !reconstruction && table != "digits" && table != "calibration" &&
      table != "distortion" && table != "masked-pads") {
    throw InputError(
        fmt::format("--table {}: expected digits, peaks, clusters, truth, truth-hits, "
                    "sector-tracks, tracks, attachment, masked-pads, calibration, distortion, "
                    "compressed or nn-windows",
                    quoted_excerpt(table)));
  }
  return {truth, table == "digits", options.labels, reconstruction};
}

io::Table table_to_export(const Frame& frame, const Options& options) {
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

void write_table(const Frame& frame, const Options& options, std::ostream& out) {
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

void report_bits(const Frame& frame, Report& report) {
  const EncodedClusters& encoded = frame.encoded->host();
  if (encoded.size() == 0) return;
  std::vector<ColumnBits> columns = bits_by_column(encoded, frame.compressed->host());
  columns.push_back({"total", 8 * static_cast<double>(encoded.bytes().size())});
  report.say("\n{:<17}{:>10}  bits a cluster", "compressed", "bytes");
  for (const ColumnBits& column : columns) {
    const double each = column.bits / encoded.size();
    report.say("{:<17}{:>10}  {:6.3f}", column.name,
               grouped(static_cast<std::uint64_t>(std::max(column.bits, 0.0) / 8)), each);
    report.json()["bits_per_cluster"][std::string(column.name)] = each;
  }
}

void report_extras(const Conditions& conditions, const std::string& path, Report& report) {
  const Calibration& calibration = conditions.calibration;
  const bool calibrated = !calibration.gain_code.empty() || !calibration.dead.empty();
  if (calibrated) report.say("\nIt holds a pad calibration.");
  if (!calibration.distortion.empty()) report.say("\nIt holds a distortion map.");
  report.json()["calibrated"] = calibrated;
  report.json()["distortion_map"] = !calibration.distortion.empty();
  const std::size_t masked = conditions.provenance.masked_pads.size();
  if (masked > 0) report.say("\nNoisy pads that clustering has masked: {}", grouped(masked));
  report.json()["masked_pads"] = masked;
  const std::vector<std::string> others =
      io::is_hdf5(path) ? io::foreign_parts_of(path) : std::vector<std::string>();
  for (const std::string& name : others)
    report.say("\nIt also holds {}, which is no part of the format.", quoted_excerpt(name));
  report.json()["other_parts"] = others;
}

void report_networks(const Conditions& conditions, Report& report) {
  const io::ModelHashes& hashes = conditions.provenance.model_hashes;
  report.json()["networks"] = Json::object();
  if (hashes != io::ModelHashes{}) report.say("\nThe networks that made its clusters:");
  for (std::size_t role = 0; role < hashes.size(); ++role) {
    if (hashes[role].empty()) continue;
    const std::size_t bytes = conditions.models[role] ? conditions.models[role]->onnx.size() : 0;
    report.say("  {:<12}{}  {}", nn::kRoleNames[role], hashes[role],
               bytes > 0 ? fmt::format("embedded, {} bytes", grouped(bytes)) : "only this hash");
    report.json()["networks"][nn::kRoleNames[role]] = {{"hash", hashes[role]},
                                                       {"embedded_bytes", bytes}};
  }
}

void report_settings(const Conditions& conditions, Report& report) {
  report.json()["settings"] = Json::object();
  for (const SettingDescription& setting : known_settings(conditions)) {
    if (setting.value == setting.default_value) continue;
    if (report.json()["settings"].empty()) report.say("\nSettings that differ from the defaults:");
    report.say("  {} : {}", setting.key, setting.value);
    report.json()["settings"][setting.key] = setting.value;
  }
  const std::vector<std::string> missing = missing_conditions(conditions);
  if (!missing.empty()) report.say("\nIt does not give {}.", fmt::join(missing, ", "));
  if (!conditions.provenance.doubt.empty()) report.say("{}.", conditions.provenance.doubt);
  report.json()["missing_conditions"] = missing;
}

}  // namespace

ExitStatus export_table(const Options& options) {
  refuse_overwriting_inputs(options);
  if (options.output.ends_with(".gz") || options.output.ends_with(".zst")) {
    throw InputError(options.output +
                     ": export writes plain text; use -o - and pipe it to a compressor");
  }
  if (options.table == "nn-windows") {
    if (options.labels || !options.conditions.empty())
      throw InputError(
          "nn-windows has the truth and the conditions of its frame, and takes no --labels or "
          "--conditions");
    export_windows(options);
    return kSuccess;
  }
  if (options.every || options.threads || !options.config.empty() || !options.overrides.empty())
    throw InputError("--every, --threads, --config and --set are only for --table nn-windows");
  const io::FrameParts parts = parts_for(options);
  std::optional<io::OutputFile> file;
  io::require_name_for(options.table == "compressed" ? io::Format::kText : io::Format::kCsv,
                       options.output);
  if (options.table != "digits" || io::is_hdf5(options.output))
    io::refuse_losing_digits(options.output);
  if (options.output != "-") file.emplace(options.output);
  Frame frame = open_decoded(options.input, parts);
  if (!options.conditions.empty()) io::take_conditions_from(options.conditions, frame.conditions);
  require_calibration(frame.conditions);
  write_table(frame, options, file ? file->stream() : std::cout);
  if (options.table == "clusters") frame.digits.reset();
  if (file && (options.table == "digits" || options.table == "clusters"))
    io::write_conditions_beside_csv(frame, *file);
  if (file) file->commit();
  if (!std::cout.flush()) throw InputError("cannot write to standard output");
  return kSuccess;
}

ExitStatus info(const Options& options) {
  Report report("info", options);
  Frame whole = open_decoded(options.input);
  const Frame frame{
      .conditions = whole.conditions, .compressed = whole.compressed, .encoded = whole.encoded};
  const std::vector<io::ProductSummary> products = io::summarise(std::move(whole));
  report.say("{:<15}{:>12}  hash", "product", "records");
  for (const auto& [name, records, hash, labelled] : products) {
    report.say("{:<15}{:>12}  {}{}", name, grouped(records), hash,
               labelled ? "  with truth labels" : "");
    report.json()["products"][name] = {{"records", records}, {"hash", hash}};
  }
  if (frame.encoded) report_bits(frame, report);

  report_extras(frame.conditions, options.input, report);
  report_networks(frame.conditions, report);
  report_losses(frame.conditions.provenance, report);
  report_settings(frame.conditions, report);
  return report.finish();
}

ExitStatus list_backends(const Options& options) {
  Report report("backends", options);
  const ProcessingSettings processing = with_options({}, options).processing;
  for (const std::string& name : known_backends()) {
    Json entry{{"name", name}, {"available", false}};
    try {
      const harness::Module module = load_backend(name);
      const std::string device = module.create(processing)->device();
      entry.update({{"available", true}, {"summary", module.summary()}, {"device", device}});
      report.say("{:<6}available    {} ({})", name, module.summary(), device);
    } catch (const std::exception& error) {
      entry["reason"] = error.what();
      report.say("{:<6}unavailable  {}", name, error.what());
    }
    report.json()["backends"].push_back(entry);
  }
  return report.finish();
}

}  // namespace driftlock::cli
