#include "src/verify/compare/tolerance.hpp"

#include "src/base/files/json_file.hpp"
#include "src/base/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace driftlock::verify {
namespace {

void require_keys(const nlohmann::json& object, const std::vector<std::string>& known) {
  if (!object.is_object()) throw InputError("expected an object");
  for (const auto& [key, value] : object.items()) {
    if (std::find(known.begin(), known.end(), key) != known.end()) continue;
    throw InputError(fmt::format("unknown key {}; expected one of {}", quoted_excerpt(key),
                                 fmt::join(known, ", ")));
  }
}

double limit_in(const nlohmann::json& object, const std::string& key) {
  const nlohmann::json value = object.value(key, nlohmann::json(0));
  if (!value.is_number() || value < 0) {
    throw InputError(
        fmt::format("{} is {}; expected a number from 0", key, quoted_excerpt(value.dump())));
  }
  return value.get<double>();
}

double unmatched_share_in(const nlohmann::json& entry) {
  const double share = limit_in(entry, "unmatched_share");
  if (share >= 1) throw InputError("an unmatched_share of 1 lets anything pass");
  return share;
}

FieldTolerance read_field(const nlohmann::json& fields, const std::string& name) {
  return in_context(name, [&] {
    const nlohmann::json entry = fields.value(name, nlohmann::json::object());
    require_keys(entry, {"absolute", "relative"});
    return FieldTolerance{limit_in(entry, "absolute"), limit_in(entry, "relative")};
  });
}

std::optional<PeakTolerance> read_peaks(const nlohmann::json& file) {
  if (!file.contains("peaks")) return std::nullopt;
  return in_context("peaks", [&] {
    const nlohmann::json& entry = file["peaks"];
    require_keys(entry, {"unmatched_share", "scores", "estimates"});
    return PeakTolerance{unmatched_share_in(entry), read_field(entry, "scores"),
                         read_field(entry, "estimates")};
  });
}

std::optional<TableTolerance> read_table(const nlohmann::json& file, const io::Table& table) {
  if (!file.contains(table.name)) return std::nullopt;
  return in_context(table.name, [&] {
    const nlohmann::json& entry = file[table.name];
    require_keys(entry, {"unmatched_share", "fields"});
    TableTolerance tolerance{unmatched_share_in(entry), {}};

    std::vector<std::string> names;
    for (std::size_t f = table.address_fields; f < table.fields.size(); ++f) {
      if (!is_position(table.fields[f].name)) names.push_back(table.fields[f].name);
    }
    const nlohmann::json fields = entry.value("fields", nlohmann::json::object());
    require_keys(fields, names);
    for (const auto& field : fields.items())
      tolerance.fields[field.key()] = read_field(fields, field.key());
    return tolerance;
  });
}

}  // namespace

Tolerance read_tolerance(const std::filesystem::path& path) {
  if (path.empty()) return {};
  const nlohmann::json file = io::read_json_object(path);
  return in_context(path.string(), [&] {
    if (file.value("version", nlohmann::json()) != 1) throw InputError("expected \"version\": 1");
    require_keys(file, {"version", "clusters", "sector_tracks", "tracks", "peaks"});
    const Clusters clusters{.labels = Lists::none()};
    const SectorTracks tracks;
    const MergedTracks merged;
    return Tolerance{read_table(file, io::table_of(clusters)),
                     read_table(file, io::table_of(tracks)), read_peaks(file),
                     read_table(file, io::tables_of(merged)[0])};
  });
}

}  // namespace driftlock::verify
