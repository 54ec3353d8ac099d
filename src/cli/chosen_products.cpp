#include "src/cli/chosen_products.hpp"

#include <driftlock/core/settings_text.hpp>
#include <driftlock/io/frame_file.hpp>
#include "src/base/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace driftlock::cli {
namespace {

struct NamedProduct {
  std::string_view name;
  Slots slots;  ///< The forms that it can have.
};

constexpr auto kNamedProducts =
    std::to_array<NamedProduct>({{"clusters", {Slot::kClusters}},
                                 {"sector-tracks", {Slot::kSectorTracks}},
                                 {"sector-output", {Slot::kSectorOutput}},
                                 {"tracks", {Slot::kTracks}},
                                 {"compressed", {Slot::kCompressed, Slot::kEncoded}}});

}  // namespace

ChosenProducts::ChosenProducts(const std::string& list) {
  for (const std::string_view word : split(list, ',')) {
    const auto* const found = std::ranges::find(kNamedProducts, word, &NamedProduct::name);
    if (found != kNamedProducts.end()) {
      slots_.insert(found->slots);
    } else if (word == "truth") {
      has_truth_ = true;
    } else {
      std::vector<std::string_view> names;
      std::ranges::transform(kNamedProducts, std::back_inserter(names), &NamedProduct::name);
      throw InputError(fmt::format("--products: {} is not a product; expected {} or truth",
                                   quoted_excerpt(word), fmt::join(names, ", ")));
    }
  }
  if (slots_ == Slots{}) throw InputError("--products needs a result beside the truth");
}

void ChosenProducts::trim(std::vector<Stage>& stages) const {
  while (!stages.empty() && !slots_.has(row_of(stages.back()).gives)) stages.pop_back();
  if (stages.empty()) throw InputError("--products names nothing that is still to be made");
  // The sector output is a by-product, which no later stage reads.
  if (!slots_.has(Slot::kSectorOutput)) std::erase(stages, Stage::kSectorOutput);
}

void ChosenProducts::require_available(const std::vector<Stage>& stages, const Frame& kept) const {
  if (has_truth_ && !kept.truth) throw InputError("--products names the truth, and it has none");
  Slots available = filled_slots(kept);
  for (const Stage stage : stages) available.insert(row_of(stage).gives);
  if (available.has(Slot::kDecoded)) available.insert(Slot::kCompressed);
  for (const auto& [name, slots] : kNamedProducts) {
    if (slots_.has_any_of(slots) && !available.has_any_of(slots))
      throw InputError(
          fmt::format("--products names {}, which these stages neither make nor keep", name));
  }
}

void ChosenProducts::filter(Frame& results, std::set<std::string>& groups) const {
  if (!has_truth_) results.truth.reset();
  Slots so_far;
  Slots origins;
  for (const NamedProduct& product : kNamedProducts) {
    so_far.insert(product.slots);
    if (slots_.has_any_of(product.slots)) origins = so_far;
  }
  keep_only(origins, results);
  for (const SettingDescription& setting : describe({})) {
    if (io::has_shaped(setting.group, results)) groups.insert(setting.group);
  }
  keep_only(slots_, results);
}

}  // namespace driftlock::cli
