#pragma once

// The parts of a frame's provenance as text and as tables.

#include "src/io/table.hpp"

namespace driftlock::io {

using ModelHashes = decltype(Provenance::model_hashes);

/// Of each model's ONNX bytes, as `xxhsum -H2` prints them.
ModelHashes hashes_of(const nn::Models& models);
/// `classifier=HASH;single=HASH`, for the roles that have one.
std::string text_of(const ModelHashes& hashes);

/// Adds the losses of the `compress` settings. `dropped` says how many clusters were rejected.
void record_lossy_modes(Conditions& conditions, const std::string& dropped);

Table table_of(const std::vector<MaskedPad>& pads);

}  // namespace driftlock::io
