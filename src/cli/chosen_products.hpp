#pragma once

#include <driftlock/core/stages.hpp>

#include <set>
#include <string>

namespace driftlock::cli {

/// What `reco --products` asks to be written. Failures throw InputError.
class ChosenProducts {
 public:
  explicit ChosenProducts(const std::string& list);

  /// Leaves out the stages that come after the last one that makes a chosen product.
  void trim(std::vector<Stage>& stages) const;
  /// Refuses a product that the stages do not make, and that `kept` does not hold either.
  void require_available(const std::vector<Stage>& stages, const Frame& kept) const;
  /// Drops all other products. Adds the groups of settings of those that come before a chosen one
  /// to `groups`, as they have shaped it too.
  void filter(Frame& results, std::set<std::string>& groups) const;

  /// Whether the compressed stream is written without the clusters, and so is their only copy.
  [[nodiscard]] bool keeps_only_stream() const {
    return slots_.has(Slot::kEncoded) && !slots_.has(Slot::kClusters);
  }

 private:
  bool has_truth_ = false;
  Slots slots_;
};

}  // namespace driftlock::cli
