#include <driftlock/core/merging_model.hpp>

#include <cmath>

namespace driftlock {
namespace {

/// A field this weak counts as none, as in sector tracking, which takes the value from O2.
constexpr float kNegligibleMergingFieldKg = 0.1F;

}  // namespace

MergingModel::MergingModel(const Settings& settings)
    : tracking(settings),
      merge(settings.merge),
      fit(settings.fit),
      tube(settings.tube),
      dedx(settings.dedx),
      has_field(std::fabs(settings.run.bz) > kNegligibleMergingFieldKg) {}

}  // namespace driftlock
