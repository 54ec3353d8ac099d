#include <driftlock/core/settings_text.hpp>
#include "property-tests/fuzzing/accepts.hpp"
#include "property-tests/fuzzing/as_file.hpp"
#include "property-tests/fuzzing/parsers.hpp"
#include "src/io/o2/event_writer.hpp"
#include "src/io/o2/side_files.hpp"

#include <cstring>
#include <sstream>

namespace driftlock::fuzzing {
namespace {

namespace o2 = io::o2;

/// These files have megabytes, so the input is a list of patches: an offset, and four bytes to put
/// there. Any bytes after the last patch cut as many from the file.
std::string patched(std::string file, std::string_view patches) {
  for (; patches.size() >= 8; patches.remove_prefix(8)) {
    std::uint32_t at = 0;
    std::memcpy(&at, patches.data(), sizeof at);
    file.replace(at % (file.size() - 3), 4, patches.substr(4, 4));
  }
  file.resize(file.size() - patches.size());
  return file;
}

void parse_side_file(char kind, std::string_view rest) {
  const auto file_of = [](std::string_view bytes) {
    return o2::BinaryFile(as_file("side", bytes));
  };
  Conditions conditions;
  RunSettings& run = conditions.settings.run;
  if (kind == 's') {
    const o2::EventSettings settings = o2::read_event_settings(file_of(rest));
    run.bz = settings.bz_kg;
    run.last_time_bin = settings.last_time_bin.value_or(kAutomaticLastTimeBin);
  } else if (kind == 't') {
    const o2::Transform transform =
        o2::read_transform(file_of(patched(o2::transform_file_for({0, 1}), rest)));
    run.time_origin = transform.time_origin_bins;
    run.drift_per_bin = transform.drift_per_bin_cm;
  } else if (kind == 'g') {
    conditions.calibration.gain_code =
        o2::read_gains(file_of(patched(o2::gain_file_for({}), rest))).codes;
  } else {
    conditions.calibration.dead =
        o2::read_dead_pads(file_of(patched(o2::dead_pad_file_for({}), rest)));
  }
  DRIFTLOCK_CHECK(accepts([&] {
    validate(conditions.settings);
    validate(conditions.calibration);
  }));
}

std::string as_event(const Frame& frame) {
  std::ostringstream out;
  o2::write_event(frame, {.with_clusters = true}, out);
  return out.str();
}

}  // namespace

bool parse_dumps(std::string_view input) {
  if (input.find_first_of("stgd") == 0)
    return accepts([&] { parse_side_file(input[0], input.substr(1)); });
  Frame frame;
  if (!accepts([&] { frame = io::read_dump(as_file("event.0.dump", input)); })) return false;
  // What is read is written so that it reads back. Raw pages have a parser of their own.
  const std::string clean = as_event(frame);
  if (!frame.pages)
    DRIFTLOCK_CHECK(as_event(io::read_dump(as_file("event.0.dump", clean))) == clean);
  return true;
}

}  // namespace driftlock::fuzzing
