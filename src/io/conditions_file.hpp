#pragma once

// CSV and raw pages have no room for conditions, so a timeframe file without products holds them,
// beside the data. It names the data's hash. Failures throw InputError, naming the file.

#include <driftlock/base/files/output_file.hpp>
#include <driftlock/core/frame.hpp>

namespace driftlock::io {

/// Stands for the product in a loss of the field's shape or of a part of the calibration.
inline constexpr const char* kOfConditions = "conditions";

/// `digits.csv.conditions.h5` for `digits.csv`, also after that was compressed.
std::filesystem::path conditions_path_of(const std::filesystem::path& data);

/// The file of conditions for the frame's pages, or else its digits, or else its clusters. It
/// also gets the settings of `more_groups`. It is for programs under test, so it is not compressed.
void write_conditions(const Frame& frame, const OutputFile& output,
                      const std::vector<std::string>& more_groups = {});
/// That file, compressed, for data with a `description` of its own. The frame has only the data's
/// clusters.
void write_conditions_as(const std::string& description, const Frame& frame,
                         const OutputFile& output);
/// For `data`, to which the frame's digits or else its clusters have been written as CSV. The two
/// files are committed together. A pipe or a device gets none.
void write_conditions_beside_csv(const Frame& frame, OutputFile& data);
/// The same for raw pages.
void write_conditions_beside_pages(const Conditions& conditions, OutputFile& data);

/// The detector by which to read the CSV file `data`: that of the file beside it, or else the one
/// that `given` tells, or else ALICE's.
DetectorSettings detector_of_csv(const std::filesystem::path& data,
                                 const std::function<DetectorSettings()>& given);

/// The detector that a file of any kind tells of, itself or by the file beside it. Nothing does so
/// for CSV without conditions, or for HDF5 without settings.
std::optional<DetectorSettings> stated_detector(const std::filesystem::path& path);

/// `frame` is what `data` holds, as read for `detector`. If no file lies beside it, or one that was
/// written for other data, its conditions are unknown.
Frame with_conditions_beside(Frame frame, const std::filesystem::path& data,
                             const DetectorSettings& detector);

/// Of the data that the file beside `data` was written for. It is empty if there is no such file.
std::string description_beside(const std::filesystem::path& data);
/// The doubt about a file beside `data` that has another description.
std::string outdated_conditions(const std::filesystem::path& file,
                                const std::filesystem::path& data);

/// Whether the file beside `data` was written for digits.
bool has_digits_by_its_conditions(const std::filesystem::path& data);

/// Takes the detector, the `run` settings and the calibration that are lacking from the timeframe
/// file or dump `source`, which must not contradict the others.
void take_conditions_from(const std::filesystem::path& source, Conditions& conditions);

}  // namespace driftlock::io
