// A back end whose substages are the reference's. SUBSTAGES lists those that it has, and is all of
// them by default. OVERRIDES changes settings for them alone, which makes them wrong.

#include <driftlock/core/settings_text.hpp>
#include <driftlock/core/stages.hpp>
#include <driftlock/harness/modules.hpp>
#include "src/base/text.hpp"

#include <cstdlib>

namespace driftlock::test {
namespace {

class Substages final : public Backend {
 public:
  explicit Substages(const ProcessingSettings& processing)
      : reference_(harness::Module("cpu").create(processing)) {}

  [[nodiscard]] std::string device() const override { return "the reference's substages"; }
  [[nodiscard]] std::vector<Stage> own_substages() const override {
    std::vector<Stage> substages;
    if (const char* const names = std::getenv("SUBSTAGES")) {
      for (const std::string_view name : split(names, ',')) substages.push_back(stage_called(name));
    } else {
      for (const StageRow& row : substage_table()) substages.push_back(row.stage);
    }
    return substages;
  }

  void run_substage(Stage substage, Frame& frame) override {
    const Settings kept = frame.conditions.settings;
    if (const char* const overrides = std::getenv("OVERRIDES"))
      apply_overrides(frame.conditions.settings, overrides);
    reference_->run_substage(substage, frame);
    frame.conditions.settings = kept;
  }

 private:
  std::unique_ptr<Backend> reference_;
};

std::unique_ptr<Backend> create(const ProcessingSettings& processing) {
  return std::make_unique<Substages>(processing);
}

}  // namespace
}  // namespace driftlock::test

DRIFTLOCK_MODULE(.summary = "The reference, one substage at a time",
                 .create = driftlock::test::create)
