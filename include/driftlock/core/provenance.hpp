#pragma once

#include <driftlock/core/nn/network.hpp>

#include <string>
#include <vector>

namespace driftlock {

/// A pad that the noisy-pad check has kept from holding peaks, from one time bin to the frame's
/// end.
struct MaskedPad {
  std::uint32_t sector, row, pad;
  std::uint32_t first_time_bin;

  bool operator==(const MaskedPad&) const = default;
};

/// Something that was dropped or changed on the way to a product.
struct Loss {
  std::string product;  ///< "digits", "clusters" or "compressed".
  std::string text;     ///< One line, for people.

  bool operator==(const Loss&) const = default;
};

/// What is known of how a frame's data came about, beyond its settings. Back ends do not read it.
struct Provenance {
  /// What nothing has told: groups of settings, `calibration`, and each key of `run` as KEY=VALUE,
  /// with the value that stands in for it. core/knowledge.hpp reads and changes this list.
  std::vector<std::string> unknown;
  /// If there was a file of conditions that could not be trusted: why not.
  std::string doubt;
  /// By nn::Role, of the networks that made the clusters. Empty for a role that had none.
  std::array<std::string, nn::kRoleNames.size()> model_hashes;
  std::vector<Loss> losses;
  std::vector<MaskedPad> masked_pads;
};

}  // namespace driftlock
