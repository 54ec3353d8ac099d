// What a configuration makes of where its values came from.

#include <driftlock/reco/configuration.hpp>

#include <fmt/core.h>

namespace driftlock::reco {

bool Configuration::was_chosen(std::string_view key) const {
  const std::string origin = origin_of(key);
  return origin != "default" && origin != "frame";
}

Conditions Configuration::conditions() const {
  return {static_cast<const Settings&>(*this), maps, models, provenance};
}

void Configuration::prefer_lossless() {
  const bool has_charge_bits = was_chosen("compress.chargeBits");
  const bool has_width_bits = was_chosen("compress.widthBits");
  if (!was_chosen("compress.modes")) {
    if (has_charge_bits || has_width_bits) {
      compress.modes |= kModeTruncation;
      if (!has_charge_bits) compress.charge_bits = 0;
      if (!has_width_bits) compress.width_bits = 0;
    }
    if ((!has_charge_bits && !has_width_bits) || compress.charge_bits + compress.width_bits == 0)
      compress.modes &= ~kModeTruncation;
  }
  if (!was_chosen("compress.reject")) compress.reject = was_chosen("compress.rejectQ") ? 1 : 0;
}

void Configuration::refuse_idle_settings(const harness::Work& work) const {
  const std::vector<SettingDescription> all = driftlock::describe(*this);
  const std::vector<SettingDescription> before = driftlock::describe(first_);
  for (std::size_t i = 0; i < all.size(); ++i) {
    const SettingDescription& each = all[i];
    if (each.value == before[i].value) continue;
    const std::string origin = origin_of(each.key);
    if (origin.starts_with("detector ")) continue;  // It brings settings for every kind of work.
    const bool is_from_file = origin.starts_with("file ");
    // A file may name a key with its default, or list them all.
    if ((is_from_file || origin == "default") && each.value == each.default_value) continue;
    const std::optional<std::string> reason = harness::why_idle(each, *this, work);
    if (!reason) continue;
    throw InputError(fmt::format("{}{}={} would have no effect, as {}",
                                 is_from_file ? origin.substr(origin.find(' ') + 1) + ": " : "",
                                 each.key, each.value, *reason));
  }
}

}  // namespace driftlock::reco
