#pragma once

// Which of a frame's settings are facts, and which are only defaults that stand in for them.

#include <driftlock/core/backend.hpp>
#include <driftlock/core/settings_text.hpp>

namespace driftlock {

/// The entry of Provenance::unknown for maps that the data had, and that can no longer be trusted.
inline constexpr const char* kUnknownCalibration = "calibration";

/// The provenance of data that came with no settings at all.
Provenance nothing_known();

/// `name` is a key such as `run.bz`, or a whole group.
void declare_known(Provenance& provenance, std::string_view name);

/// The settings that something has told. A value that a program has changed is one of them. Setting
/// a member to its default cannot be seen, so a program that sets `run.lastTimeBin` answers for the
/// whole of `run`.
std::vector<SettingDescription> known_settings(const Conditions& conditions);

/// Those keys of the field, the drift and the read-out mode that are not known.
std::vector<std::string> missing_conditions(const Conditions& conditions);

/// Replaces an automatic `run.lastTimeBin`, which does not make the read-out mode known.
void settle_last_time_bin(Conditions& conditions, int last_time_bin);

/// Throws InputError, naming the options that help, if the data had maps that were not taken.
void require_calibration(const Conditions& conditions);
/// The same, and also if the field, the drift or the read-out mode is not known. `work` needs them.
void require_conditions(const Conditions& conditions, std::string_view work);
/// Whether the frame's file or its simulation has told its detector. CSV alone does not.
bool knows_its_detector(const Conditions& conditions);

/// Gives the conditions that detector. Throws InputError if they know that they have another.
void take_detector(const DetectorSettings& detector, Conditions& conditions);

/// Throws InputError for any detector but ALICE's. `reason` is a clause that ends with its name.
void require_alice(const DetectorSettings& detector, std::string_view reason);
inline constexpr const char* kPagesNeedAlice = "raw pages follow the cabling of ALICE's detector";
inline constexpr const char* kDumpsNeedAlice = "O2's dumps hold only data of ALICE's detector";

/// Whichever of `require_calibration` and `require_conditions` the stage needs. It also refuses raw
/// pages and the shipped networks for any detector but ALICE's.
void require_conditions(const Conditions& conditions, Stage stage);

}  // namespace driftlock
