// The info command.

#include "src/cli/command.hpp"
#include "src/cli/one_backend.hpp"
#include "src/cli/setting_help.hpp"
#include "src/core/detector/row_table.hpp"
#include "src/core/knowledge.hpp"
#include "src/harness/loading.hpp"
#include "src/io/provenance.hpp"

namespace driftlock::cli {
namespace {

void report_bits(const Frame& frame, report::Report& report) {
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

void report_extras(const Conditions& conditions, const std::string& path, report::Report& report) {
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

void report_detector(const Conditions& conditions, report::Report& report) {
  report.say("\nIt is {}of {}.", knows_its_detector(conditions) ? "" : "taken to be ",
             describe_detector(conditions.settings.detector));
  const Detector detector = conditions.detector();
  report.json()["detector"] = {{"is_alice", detector.is_alice},
                               {"sectors", detector.sectors()},
                               {"rows", detector.rows},
                               {"pads", detector.pads()},
                               {"drift_length_cm", detector.drift_length_cm}};
}

void report_networks(const Conditions& conditions, report::Report& report) {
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

void report_settings(const Conditions& conditions, report::Report& report) {
  report.json()["settings"] = Json::object();
  for (const SettingDescription& setting : known_settings(conditions)) {
    if (setting.value == setting.default_value) continue;
    if (report.json()["settings"].empty()) report.say("\nSettings that differ from the defaults:");
    report.say("  {} : {}", setting.key, brief_value_of(setting));
    report.json()["settings"][setting.key] = setting.value;
  }
  const std::vector<std::string> missing = missing_conditions(conditions);
  if (!missing.empty()) report.say("\nIt does not give {}.", fmt::join(missing, ", "));
  if (!conditions.provenance.doubt.empty()) report.say("Note: {}.", conditions.provenance.doubt);
  report.json()["missing_conditions"] = missing;
}

report::Result show_contents(const std::string& input, Outputs& outputs) {
  report::Report report("info", outputs.listener());
  Frame whole = harness::open_decoded(input);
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

  report_detector(frame.conditions, report);
  report_extras(frame.conditions, input, report);
  report_networks(frame.conditions, report);
  report_losses(frame.conditions.provenance, report);
  report_settings(frame.conditions, report);
  return report.finish();
}

}  // namespace

void declare_info(Command& program) {
  const auto input = std::make_shared<std::string>();
  program.add_command("info", "Show what a file holds, with hashes")
      .examples({"info frame.h5"})
      .reads_frame("INPUT", *input, kFrameHelp)
      .required()
      .report()
      .runs([input](Outputs& outputs) { return show_contents(*input, outputs); });
}

}  // namespace driftlock::cli
