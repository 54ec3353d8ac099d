#include <driftlock/properties/properties/backend_test.hpp>

#include <driftlock/core/text.hpp>
#include <driftlock/harness/report_formats.hpp>

#include <fmt/core.h>

namespace driftlock::test {

void EveryBackend::SetUp() {
  setenv("RC_PARAMS", "seed=1", 0);
  try {
    std::ignore = module_.emplace(GetParam()).create();
  } catch (const BackendUnavailable& error) {
    GTEST_SKIP() << error.what();
  }
  const harness::Module reference("cpu");
  for (const SimdTarget target : {SimdTarget::kAvx512, SimdTarget::kAvx2, SimdTarget::kNeon,
                                  SimdTarget::kSse4, SimdTarget::kSsse3, SimdTarget::kPortable}) {
    try {
      std::ignore = reference.create({.simd = target});
      simd_targets_.push_back(target);
    } catch (const BackendUnavailable&) {
      continue;  // Not on this processor.
    }
  }
}

void EveryBackend::TearDown() {
  if (HasFailure()) return;
  for (const auto& [kind, coverage] : coverage_) {
    EXPECT_GE(100 * coverage.hits, coverage.percent * coverage.cases)
        << "only " << coverage.hits << " of " << coverage.cases << " cases had " << kind;
  }
}

void EveryBackend::for_all(const std::function<void()>& property) {
  const std::string name = ::testing::UnitTest::GetInstance()->current_test_info()->name();
  // RapidCheck shrinks for as long as a smaller case fails, so once the time is up, none does.
  using Clock = std::chrono::steady_clock;
  Clock::time_point end_of_shrinking = Clock::time_point::max();
  const auto note_failure = [&] {
    end_of_shrinking = std::min(end_of_shrinking, Clock::now() + std::chrono::seconds(20));
  };
  EXPECT_TRUE(rc::check(name, [&] {
    if (Clock::now() > end_of_shrinking) return;
    try {
      property();
    } catch (const rc::detail::CaseResult& result) {
      if (result.type == rc::detail::CaseResult::Type::Failure) note_failure();
      throw;
    } catch (const std::exception&) {
      note_failure();
      throw;
    }
  }));
}

void EveryBackend::cover(const std::string& kind, int percent, bool is_of_kind) {
  Coverage& coverage = coverage_[kind];
  coverage = {percent, coverage.cases + 1, coverage.hits + (is_of_kind ? 1 : 0)};
}

Frame EveryBackend::run(const std::vector<Stage>& stages, Frame frame,
                        const ProcessingSettings& processing) {
  frame.conditions.settings.processing = processing;
  const std::unique_ptr<Backend> backend = module_->create(processing);
  harness::run_stages(*backend, stages, frame);
  require_no_hazard(*backend);
  return frame;
}

void require_no_hazard(Backend& backend) {
  backend.wait();
  for (const Hazard& hazard : backend.hazards()) throw DeviceFault(harness::text_of({hazard}));
}

std::vector<std::string> backends_under_test() {
  const char* const chosen = std::getenv("DRIFTLOCK_BACKENDS");
  const std::vector<std::string_view> names =
      split(chosen != nullptr ? chosen : "cpu,emu,cuda,hip", ',');
  return {names.begin(), names.end()};
}

std::string name_of_backend(const ::testing::TestParamInfo<std::string>& backend) {
  std::string name = std::filesystem::path(backend.param).filename();
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

Frame EveryBackend::run_anyhow(const std::vector<Stage>& stages, Frame frame) {
  return run(stages, std::move(frame), *gen::processing(simd_targets_));
}

Frame EveryBackend::run_reference(const std::vector<Stage>& stages, Frame frame) {
  frame.conditions.settings.processing.trace = true;
  harness::run_stages(*harness::Module("cpu").create(), stages, frame);
  return frame;
}

std::string first_difference(Stage stage, const Frame& expected, const Frame& actual) {
  const harness::Comparison comparison = harness::StageComparer().compare(stage, expected, actual);
  const harness::TableComparison* table = comparison.first_failure();
  if (table == nullptr) return {};
  const harness::Difference& first = *table->first;
  return fmt::format("{} record {} ({}), {}: expected {}, got {}", table->table, first.record,
                     first.address, first.field, first.value_a, first.value_b);
}

INSTANTIATE_TEST_SUITE_P(, EveryBackend, ::testing::ValuesIn(backends_under_test()),
                         name_of_backend);

}  // namespace driftlock::test
