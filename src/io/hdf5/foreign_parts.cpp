// What other programs have added to a timeframe file.

#include <driftlock/base/errors.hpp>
#include "src/base/text.hpp"
#include "src/io/between_tables.hpp"
#include "src/io/calibration_tables.hpp"
#include "src/io/hdf5/stored_conditions.hpp"
#include "src/io/provenance.hpp"

#include <fmt/core.h>

#include <map>

namespace driftlock::io {
namespace {

constexpr std::string_view kRootAttributes =
    "format format_version producer settings seed losses network_hashes describes";

/// The columns of each group.
std::map<std::string, std::set<std::string>> format_of_groups() {
  const Digits digits{.labels = Lists::none()};
  const Clusters clusters{.labels = Lists::none()};
  const Truth truth{{Particle{.flight_cm = 1, .event = 0}}};
  const nn::Peaks peaks;
  const SectorTracks sector_tracks;
  const MergedTracks tracks;
  const Calibration calibration;
  const std::vector<MaskedPad> pads;
  std::vector<Table> tables{table_of(digits),
                            table_of(clusters),
                            table_of(peaks),
                            table_of(sector_tracks),
                            distortion_table(calibration),
                            table_of(pads)};
  for (const std::vector<Table>& more : {tables_of(tracks), tables_of(truth)})
    tables.insert(tables.end(), more.begin(), more.end());
  for (const Slot slot : kBetweenSubstages) tables.push_back(between_schema(slot));
  std::map<std::string, std::set<std::string>> groups{
      {"sector_output", {"bytes"}},
      {"compressed", {"bytes"}},
      {"calibration", {"gain_code", "dead"}},
      {"networks", {nn::kRoleNames.begin(), nn::kRoleNames.end()}}};
  for (const Table& table : tables) {
    for (const Field& field : table.fields)
      groups[table.name].insert({field.name, field.name + "_start"});
  }
  return groups;
}

std::vector<std::string> attributes_of(hid_t file, const std::string& path) {
  std::vector<std::string> names;
  const auto add = [](hid_t, const char* name, const H5A_info_t*, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  if (H5Aiterate_by_name(file, path.c_str(), H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &names,
                         H5P_DEFAULT) < 0)
    throw InputError("cannot list the attributes of " + path);
  return names;
}

bool is_group(hid_t file, const std::string& path) {
  return H5Iget_type(hdf5::Handle(H5Oopen(file, path.c_str(), H5P_DEFAULT),
                                  "cannot open " + path)) == H5I_GROUP;
}

void add_foreign_parts(hid_t file, const std::string& group, const std::set<std::string>& columns,
                       std::vector<std::string>& parts) {
  const auto add_attributes = [&](const std::string& path) {
    for (const std::string& name : attributes_of(file, path)) {
      if (name != "unit") parts.push_back(fmt::format("{}@{}", path, name));
    }
  };
  add_attributes(group);
  if (!is_group(file, group)) return;  // It is one dataset of records.
  for (const std::string& name : hdf5::members_of(file, group)) {
    const std::string path = fmt::format("{}/{}", group, name);
    if (columns.contains(name) || (group == "peaks" && name.starts_with("score_"))) {
      add_attributes(path);
    } else {
      parts.push_back(path);
    }
  }
}

}  // namespace

void refuse_misnamed_groups(hid_t file) {
  for (const std::string& name : hdf5::members_of(file, "/")) {
    for (const std::string wanted : {"calibration", "distortion"}) {
      const std::string lower = to_lower(name);
      if ((lower == wanted || lower == wanted + "s") && !hdf5::exists(file, wanted))
        throw InputError(
            fmt::format("the group {} would go unread; call it {}", quoted_excerpt(name), wanted));
    }
  }
}

std::vector<std::string> foreign_parts_of(const std::filesystem::path& path) {
  return in_context(path.string(), [&] {
    const hdf5::Handle file = hdf5::open_file(path);
    std::vector<std::string> parts = attributes_of(file, "/");
    for (const std::string_view own : split(kRootAttributes, ' ')) std::erase(parts, own);
    for (std::string& name : parts) name.insert(0, "@");
    const auto groups = format_of_groups();
    for (const std::string& name : hdf5::members_of(file, "/")) {
      if (groups.contains(name)) {
        add_foreign_parts(file, name, groups.at(name), parts);
      } else {
        parts.push_back(name);
      }
    }
    return parts;
  });
}

}  // namespace driftlock::io
