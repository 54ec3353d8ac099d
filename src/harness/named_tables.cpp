#include "src/harness/named_tables.hpp"

#include "src/base/files/file_names.hpp"
#include "src/base/text.hpp"
#include "src/core/detector/row_table.hpp"
#include "src/core/knowledge.hpp"
#include "src/harness/analysis_columns.hpp"
#include "src/harness/decoded_clusters.hpp"
#include "src/io/between_tables.hpp"
#include "src/io/calibration_tables.hpp"
#include "src/io/conditions_file.hpp"
#include "src/io/csv/csv_tables.hpp"
#include "src/io/fields.hpp"
#include "src/io/loose_tables.hpp"
#include "src/io/provenance.hpp"
#include "src/io/table_file.hpp"

#include <fmt/format.h>

#include <iostream>

namespace driftlock::harness {
namespace {

constexpr std::string_view kTablesOfAnyFrame = "geometry masked-pads calibration distortion";
constexpr std::string_view kTablesOfTruth = "truth truth-hits";
constexpr std::string_view kTablesOfResults =
    "peaks clusters sector-tracks tracks attachment decoded-clusters compressed-unattached "
    "compressed-rows compressed-attached compressed-steps compressed-chains peak-cells links "
    "tracklets local-tracks dropped chains";
constexpr std::string_view kTablesWithAnalysis =
    "clusters decoded-clusters sector-tracks tracks truth";

std::string replacing(std::string text, char old, char replacement) {
  std::ranges::replace(text, old, replacement);
  return text;
}

bool is_one_of(const TableRequest& request, std::string_view names) {
  return std::ranges::count(split(names, ' '), replacing(request.name, '_', '-')) > 0;
}

template <class T>
const T& present(const std::optional<T>& product, const TableRequest& request) {
  if (!product) throw InputError(fmt::format("it has no table '{}'", request.name));
  return *product;
}

io::Table geometry_table(const DetectorSettings& detector) {
  const auto own = std::make_shared<const RowTable>(spelled_out(detector.rows));
  const ConstSpan<RowDescription> rows(own->rows.data(), own->count);
  const auto number = [rows](const RowDescription& row) {
    return static_cast<std::uint8_t>(&row - rows.data());
  };
  const auto chamber = [](const RowDescription& row) {
    return static_cast<std::uint8_t>(row.chamber);
  };
  io::Table table{"geometry",
                  rows.size(),
                  {io::field("row", "", rows, number), io::field("chamber", "", rows, chamber),
                   io::field("x_cm", "cm", rows, &RowDescription::x_cm),
                   io::field("pads", "", rows, &RowDescription::pads),
                   io::field("pad_width_cm", "cm", rows, &RowDescription::pad_width_cm),
                   io::field("pad_height_cm", "cm", rows, &RowDescription::pad_height_cm)}};
  for (io::Field& field : table.fields)
    field.values = [own, values = std::move(field.values)] { return values(); };
  return table;
}

ConstSpan<std::uint32_t> claims_in(const Frame& frame) {
  return frame.tracks ? ConstSpan<std::uint32_t>(frame.tracks->host().attachment)
                      : ConstSpan<std::uint32_t>();
}

io::Table decoded_table(const Frame& frame, const TableRequest& request) {
  present(frame.compressed, request);
  const auto decoded = std::make_shared<const DecodedClusters>(decoded_clusters_of(frame));
  io::Table table = io::table_of(decoded->clusters);
  table.name = "decoded_clusters";
  HostArray<std::uint32_t> claims;
  if (const auto& original = decoded->original) {
    table.fields.push_back(io::plain_field("original", "", *original));
    const ConstSpan<std::uint32_t> all = claims_in(frame);
    for (std::size_t i = 0; i < table.size && !all.empty(); ++i)
      claims.push_back(all[(*original)[i]]);
  }
  for (io::Field& field : table.fields)
    field.values = [decoded, values = std::move(field.values)] { return values(); };
  if (request.analysis) add_cluster_columns(table, decoded->clusters, claims, frame);
  return table;
}

/// One of kTablesWithAnalysis.
io::Table analysed_table(const Frame& frame, const std::string& name, const TableRequest& request) {
  if (name == "decoded_clusters") return decoded_table(frame, request);
  io::Table table;
  if (name == "clusters") {
    const Clusters& clusters = present(frame.clusters, request).host();
    table = io::table_of(clusters);
    if (request.analysis) add_cluster_columns(table, clusters, claims_in(frame), frame);
  } else if (name == "sector_tracks") {
    table = io::table_of(present(frame.sector_tracks, request).host());
    if (request.analysis) add_track_columns(table, frame.sector_tracks->host(), frame);
  } else if (name == "tracks") {
    table = io::tables_of(present(frame.tracks, request).host())[0];
    if (request.analysis) add_track_columns(table, frame.tracks->host(), frame);
  } else {
    table = io::tables_of(present(frame.truth, request).host())[0];
    if (request.analysis) add_particle_columns(table, frame.truth->host(), frame.conditions);
  }
  return table;
}

/// With its labels, if it has any.
io::Table whole_table(const Frame& frame, const TableRequest& request) {
  const std::string name = replacing(request.name, '-', '_');
  const auto held = [&](const auto& product) -> decltype(auto) {
    return present(product, request).host();
  };
  if (is_one_of(request, kTablesWithAnalysis)) return analysed_table(frame, name, request);
  if (const std::optional<Slot> slot = io::between_slot_called(name)) {
    visit_slot(
        *slot, [&](const auto& product) { present(product, request); }, frame);
    return io::between_table(*slot, frame);
  }
  if (name == "digits") return io::table_of(held(frame.digits));
  if (name == "peaks") return io::table_of(present(held(frame.clusters).peaks, request));
  if (name == "attachment") return io::tables_of(held(frame.tracks))[1];
  if (name == "truth_hits") return io::tables_of(held(frame.truth))[1];
  if (name == "geometry") return geometry_table(frame.conditions.settings.detector);
  if (name == "masked_pads") return io::table_of(frame.conditions.provenance.masked_pads);
  if (name == "calibration")
    return io::pad_table(frame.conditions.calibration, frame.conditions.detector());
  if (name == "distortion") return io::distortion_table(frame.conditions.calibration);
  const std::vector<io::Table> columns = io::tables_of(held(frame.compressed));
  return *std::ranges::find(columns, name, &io::Table::name);
}

io::Table with_labels_if_wanted(io::Table table, const TableRequest& request) {
  const auto labels = std::ranges::find(table.fields, "labels", &io::Field::name);
  if (request.labels && labels == table.fields.end())
    throw InputError(fmt::format("its table '{}' has no truth labels", request.name));
  if (!request.labels && labels != table.fields.end()) table.fields.erase(labels);
  return table;
}

void export_hdf5(const Frame& frame, const std::string& source, const TableRequest& request,
                 const std::string& output) {
  std::string settings;
  for (const SettingDescription& each : known_settings(frame.conditions)) {
    if (each.group == "run" ||
        (each.group == "detector" && !is_alice(frame.conditions.settings.detector)))
      settings += each.key + "=" + each.value + ";\n";
  }
  io::TableFile file(output, settings.empty() ? "\n" : settings);
  if (request.name == "digits" && frame.digits) {
    for_each_sector(*frame.digits, {}, [&](std::uint32_t /*sector*/, const Digits& some) {
      file.append(
          in_context(source, [&] { return with_labels_if_wanted(io::table_of(some), request); }));
    });
  } else {
    file.append(in_context(source, [&] { return named_table(frame, request); }));
  }
  file.commit();
}

}  // namespace

std::string table_names() {
  const std::string all =
      fmt::format("digits {} {} {}", kTablesOfTruth, kTablesOfResults, kTablesOfAnyFrame);
  return fmt::format("{}", fmt::join(split(all, ' '), ", "));
}

io::FrameParts parts_for(const TableRequest& request) {
  const bool digits = request.name == "digits";
  const bool truth = is_one_of(request, kTablesOfTruth);
  const bool results = is_one_of(request, kTablesOfResults);
  if (!digits && !truth && !results && !is_one_of(request, kTablesOfAnyFrame)) {
    throw InputError(fmt::format("no table is called {}; expected {}", quoted_excerpt(request.name),
                                 table_names()));
  }
  if (request.analysis && !is_one_of(request, kTablesWithAnalysis)) {
    throw InputError(fmt::format("the table '{}' has no columns for analysis; these have: {}",
                                 request.name, fmt::join(split(kTablesWithAnalysis, ' '), ", ")));
  }
  return {truth || request.analysis, digits, request.labels, results};
}

io::Table named_table(const Frame& frame, const TableRequest& request) {
  parts_for(request);
  if (is_one_of(request, "calibration distortion")) require_calibration(frame.conditions);
  return with_labels_if_wanted(whole_table(frame, request), request);
}

void check_table_output(const TableRequest& request, const std::string& output) {
  const std::string ending = to_lower(std::filesystem::path(output).extension().string());
  if (ending == ".parquet" || ending == ".root") {
    throw InputError(output +
                     ": this output is CSV or HDF5, so its name should end in .csv or .h5; "
                     "Parquet and ROOT are written by the Python package, with Frame.export");
  }
  if (!io::is_named_as(io::Format::kHdf5, output)) io::require_name_for(io::Format::kCsv, output);
  io::refuse_losing_data_to(request.name, output);
}

void export_table(Frame frame, const std::string& source, const TableRequest& request,
                  const std::string& output) {
  parts_for(request);
  check_table_output(request, output);
  require_calibration(frame.conditions);
  if (io::is_named_as(io::Format::kHdf5, output))
    return export_hdf5(frame, source, request, output);
  std::optional<io::OutputFile> file;
  if (output != "-") file.emplace(output);
  std::ostream& out = file ? file->stream() : std::cout;
  in_context(source, [&] {
    if (request.name != "digits") return io::write_csv(named_table(frame, request), out);
    io::write_csv(present(frame.digits, request), request.labels, out);
  });
  if (request.name == "clusters") frame.digits.reset();
  if (file && is_one_of(request, "digits clusters")) io::write_conditions_beside_csv(frame, *file);
  if (file) file->commit();
  if (!std::cout.flush()) throw InputError("cannot write to standard output");
}

}  // namespace driftlock::harness
