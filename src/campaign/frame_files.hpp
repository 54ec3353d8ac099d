#pragma once

// Campaigns that keep a timeframe file for each frame.

#include <driftlock/base/files/output_file.hpp>
#include "src/campaign/campaign.hpp"

namespace driftlock::campaign {

std::filesystem::path frame_path(const std::filesystem::path& folder, int frame);

/// Lets `write` fill the frame's file and return its counts. Returns the frame's record.
Json write_frame_file(const Campaign& campaign, int frame,
                      const std::function<Json(io::OutputFile& file)>& write);

/// Whether the frame's file is still the one that `record` describes.
bool has_intact_file(const Campaign& campaign, int frame, const Json& record);

/// The frames in the folder of an earlier campaign, as the input of another.
class StoredFrames {
 public:
  /// Takes the first `count` frames, or else all. Throws InputError unless they are all finished.
  StoredFrames(std::filesystem::path folder, std::optional<int> count);

  [[nodiscard]] int count() const { return count_; }
  /// What the earlier campaign's frames were made from.
  [[nodiscard]] const Json& identity() const { return identity_; }
  /// Throws InputError if the file is not the one that the campaign wrote.
  [[nodiscard]] std::filesystem::path path(int frame) const;

 private:
  std::filesystem::path folder_;
  Json identity_;
  std::map<int, std::uintmax_t> bytes_;
  int count_ = 0;
};

}  // namespace driftlock::campaign
