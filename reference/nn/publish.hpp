#pragma once

// From the networks' outputs to labels and cluster records.

#include <driftlock/core/nn/peaks.hpp>
#include <driftlock/reference/clustering/survey.hpp>

namespace driftlock::reference {

nn::Label label_from_score(float score, float threshold);
nn::Label label_from_scores(ConstSpan<float> scores);

/// The record of one of a peak's estimates, unless it is not finite or a cut drops it.
std::optional<Cluster> publish(const RowTask& task, const SurveyedPeak& surveyed,
                               const nn::Peak& peak, std::size_t which);

}  // namespace driftlock::reference
