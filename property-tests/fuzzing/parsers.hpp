#pragma once

// Each of our parsers as a function of any bytes. It returns whether they were accepted, and aborts
// if what it accepted is not sound. Only an InputError counts as a refusal or, for PTX,
// BackendUnavailable.

#include <map>
#include <string>
#include <string_view>

namespace driftlock::fuzzing {

using Parser = bool(std::string_view input);

/// Every reader of CSV, and that of HepMC text.
Parser parse_csv;
/// As INI, as JSON and as `--set` text.
Parser parse_settings;
Parser parse_pages;
/// Entropy-coded or plain compressed clusters. The checksum is made to fit.
Parser parse_streams;
Parser parse_sectors;
/// An event of O2. If the first byte is `s`, the rest is settings.dump. If it is `t`, `g` or `d`,
/// the rest patches a sound file of the transform, the gains or the dead pads.
Parser parse_dumps;
Parser parse_models;
/// The text of a module, each of whose kernels is then decoded.
Parser parse_ptx;

/// By the name of their folder in fixtures/fuzzing.
inline std::map<std::string, Parser*> parsers() {
  return {{"csv", parse_csv},         {"settings", parse_settings}, {"pages", parse_pages},
          {"streams", parse_streams}, {"sectors", parse_sectors},   {"models", parse_models},
          {"ptx", parse_ptx},         {"dumps", parse_dumps}};
}

}  // namespace driftlock::fuzzing
