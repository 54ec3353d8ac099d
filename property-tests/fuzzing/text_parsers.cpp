#include <driftlock/core/settings_text.hpp>
#include <driftlock/reco/configuration.hpp>
#include "property-tests/fuzzing/accepts.hpp"
#include "property-tests/fuzzing/as_file.hpp"
#include "property-tests/fuzzing/parsers.hpp"
#include "src/io/calibration_tables.hpp"
#include "src/io/csv/csv_tables.hpp"
#include "src/io/particles/particle_files.hpp"

#include <sstream>

namespace driftlock::fuzzing {
namespace {

std::string as_csv(const Frame& frame) {
  std::ostringstream out;
  io::write_csv(
      frame.digits ? io::table_of(frame.digits->host()) : io::table_of(frame.clusters->host()),
      out);
  return out.str();
}

/// What is read is written so that it reads back.
bool parse_frame(const std::filesystem::path& path) {
  Frame frame;
  if (!accepts([&] { frame = io::read_csv_frame(path); })) return false;
  const std::string clean = as_csv(frame);
  DRIFTLOCK_CHECK(as_csv(io::read_csv_frame(as_file("clean.csv", clean))) == clean);
  return true;
}

/// A refusal changes nothing, and what is accepted can be printed so that it reads back.
template <class Apply>
bool parse_into_settings(Apply apply) {
  using Bytes = std::array<std::byte, sizeof(Settings)>;
  reco::Configuration configuration;
  const Settings& settings = configuration;
  const auto before = std::bit_cast<Bytes>(settings);
  const bool accepted = accepts([&] { apply(configuration); });
  if (std::bit_cast<Bytes>(settings) == before) return accepted;
  const std::string changes = overrides_between({}, settings);
  DRIFTLOCK_CHECK(accepted || changes.empty());
  Settings again;
  apply_overrides(again, changes);
  DRIFTLOCK_CHECK(overrides_between(settings, again).empty());
  return accepted;
}

}  // namespace

bool parse_csv(std::string_view input) {
  const std::filesystem::path path = as_file("input.csv", input);
  // Each reader is slow to start, so one is chosen by a word that its header must have.
  const auto has = [&](std::string_view word) {
    return input.find(word) != std::string_view::npos;
  };
  if (has("eta")) return accepts([&] { io::read_truth_csv(path, path); });
  if (has("gain")) return accepts([&] { io::read_calibration_csv(path); });
  if (has("node")) return accepts([&] { io::read_distortion_csv(path); });
  if (has("q_over")) return accepts([&] { io::read_tracks_csv(path, 100); });
  if (has("pdg") || has("HepMC")) return accepts([&] { io::read_events(path, true); });
  return parse_frame(path);
}

bool parse_settings(std::string_view input) {
  const std::filesystem::path path =
      as_file(input.starts_with('{') ? "input.json" : "input.ini", input);
  const bool as_overrides = parse_into_settings([&](Settings& s) { apply_overrides(s, input); });
  return parse_into_settings([&](reco::Configuration& c) { c.load(path); }) || as_overrides;
}

}  // namespace driftlock::fuzzing
