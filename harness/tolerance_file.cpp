#include <driftlock/harness/tolerance.hpp>

#include <driftlock/core/text.hpp>
#include <driftlock/io/json_file.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace driftlock::harness {
namespace {

using Json = nlohmann::json;

void require_keys(const Json& object, const std::vector<std::string>& known) {
  if (!object.is_object()) throw InputError("expected an object");
  for (const auto& [key, value] : object.items()) {
    if (std::find(known.begin(), known.end(), key) != known.end()) continue;
    throw InputError(fmt::format("unknown key {}; expected one of {}", quoted_excerpt(key),
                                 fmt::join(known, ", ")));
  }
}

double limit_in(const Json& object, const std::string& key) {
  const Json value = object.value(key, Json(0));
  if (!value.is_number() || value < 0) {
    throw InputError(
        fmt::format("{} is {}; expected a number from 0", key, quoted_excerpt(value.dump())));
  }
  return value.get<double>();
}

double unmatched_share_in(const Json& entry) {
  const double share = limit_in(entry, "unmatched_share");
  if (share >= 1) throw InputError("an unmatched_share of 1 lets anything pass");
  return share;
}

FieldTolerance read_field(const Json& fields, const std::string& name) {
  return in_context(name, [&] {
    const Json entry = fields.value(name, Json::object());
    require_keys(entry, {"absolute", "relative"});
    return FieldTolerance{limit_in(entry, "absolute"), limit_in(entry, "relative")};
  });
}

std::optional<PeakTolerance> read_peaks(const Json& file) {
  if (!file.contains("peaks")) return std::nullopt;
  return in_context("peaks", [&] {
    const Json& entry = file["peaks"];
    require_keys(entry, {"unmatched_share", "scores", "estimates"});
    return PeakTolerance{unmatched_share_in(entry), read_field(entry, "scores"),
                         read_field(entry, "estimates")};
  });
}

std::optional<TableTolerance> read_table(const Json& file, const io::Table& table) {
  if (!file.contains(table.name)) return std::nullopt;
  return in_context(table.name, [&] {
    const Json& entry = file[table.name];
    require_keys(entry, {"unmatched_share", "fields"});
    TableTolerance tolerance{unmatched_share_in(entry), {}};

    std::vector<std::string> names;
    for (std::size_t f = table.address_fields; f < table.fields.size(); ++f) {
      if (!is_position(table.fields[f].name)) names.push_back(table.fields[f].name);
    }
    const Json fields = entry.value("fields", Json::object());
    require_keys(fields, names);
    for (const auto& field : fields.items())
      tolerance.fields[field.key()] = read_field(fields, field.key());
    return tolerance;
  });
}

}  // namespace

Tolerance read_tolerance(const std::filesystem::path& path) {
  const Json file = io::read_json_object(path);
  return in_context(path.string(), [&] {
    if (file.value("version", Json()) != 1) throw InputError("expected \"version\": 1");
    require_keys(file, {"version", "clusters", "sector_tracks", "tracks", "peaks"});
    const Clusters clusters{.labels = Lists::none()};
    const SectorTracks tracks;
    const MergedTracks merged;
    return Tolerance{read_table(file, io::table_of(clusters)),
                     read_table(file, io::table_of(tracks)), read_peaks(file),
                     read_table(file, io::tables_of(merged)[0])};
  });
}

}  // namespace driftlock::harness
