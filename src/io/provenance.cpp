#include "src/io/provenance.hpp"

#include <fmt/format.h>
#include <xxhash.h>

namespace driftlock::io {
namespace {

template <class T>
Field field_of(const char* name, const char* unit, const std::vector<MaskedPad>& pads,
               std::uint32_t MaskedPad::*member) {
  return {name, unit, [&pads, member]() -> Values {
            HostArray<T> values;
            for (const MaskedPad& pad : pads) values.push_back(static_cast<T>(pad.*member));
            return values;
          }};
}

}  // namespace

ModelHashes hashes_of(const nn::Models& models) {
  ModelHashes hashes;
  for (std::size_t role = 0; role < models.size(); ++role) {
    if (!models[role]) continue;
    const std::string& onnx = models[role]->onnx;
    const XXH128_hash_t hash = XXH3_128bits(onnx.data(), onnx.size());
    hashes[role] = fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
  }
  return hashes;
}

std::string text_of(const ModelHashes& hashes) {
  std::vector<std::string> items;
  for (std::size_t role = 0; role < hashes.size(); ++role) {
    if (!hashes[role].empty())
      items.push_back(fmt::format("{}={}", nn::kRoleNames[role], hashes[role]));
  }
  return fmt::format("{}", fmt::join(items, ";"));
}

void record_lossy_modes(Conditions& conditions, const std::string& dropped) {
  const CompressSettings& compress = conditions.settings.compress;
  const auto add = [&](const std::string& text) {
    conditions.provenance.losses.push_back({"compressed", text});
  };
  if (compress.reject > 0)
    add(fmt::format("compress.reject={} dropped {}", compress.reject, dropped));
  if ((compress.modes & kModeTruncation) == 0) return;
  if (compress.charge_bits > 0)
    add(fmt::format("compression cut the charges to {} significant bits", compress.charge_bits));
  if (compress.width_bits > 0)
    add(fmt::format("compression cut the widths to {} significant bits", compress.width_bits));
}

Table table_of(const std::vector<MaskedPad>& pads) {
  return {"masked_pads",
          pads.size(),
          {field_of<std::uint8_t>("sector", "", pads, &MaskedPad::sector),
           field_of<std::uint8_t>("row", "", pads, &MaskedPad::row),
           field_of<std::uint8_t>("pad", "", pads, &MaskedPad::pad),
           field_of<std::uint32_t>("first_time", "time bin", pads, &MaskedPad::first_time_bin)},
          3};
}

}  // namespace driftlock::io
