#pragma once

// Steps 3 and 6 of docs/neural.md: from the networks' outputs to labels and cluster records.

#include <driftlock/core/nn/peaks.hpp>
#include "reference/clustering/survey.hpp"

namespace driftlock::reference {

/// Step 3, label, for a classifier with one output and for one with several.
nn::Label label_from_score(float score, float threshold);
nn::Label label_from_scores(ConstSpan<float> scores);

/// Step 6, publishing. It returns the record of the peak's estimate number `which`, unless that is
/// not finite or a cut drops it.
std::optional<Cluster> publish(const RowTask& task, const SurveyedPeak& surveyed,
                               const nn::Peak& peak, std::size_t which);

}  // namespace driftlock::reference
