#include <driftlock/core/merging_model.hpp>

#include <cmath>

namespace driftlock {

MergingModel::MergingModel(const Settings& settings)
    : tracking(settings),
      merge(settings.merge),
      fit(settings.fit),
      tube(settings.tube),
      dedx(settings.dedx),
      has_field(std::fabs(settings.run.bz) > 0.1F) {}

}  // namespace driftlock
