#include <driftlock/properties/properties/backend_test.hpp>

#include <driftlock/core/text.hpp>
#include <driftlock/harness/report_formats.hpp>

#include <fmt/core.h>

#include <sstream>

namespace driftlock::test {
namespace {

/// Ours, or the names and paths in DRIFTLOCK_BACKENDS, separated by commas.
std::vector<std::string> backends_under_test() {
  const char* const chosen = std::getenv("DRIFTLOCK_BACKENDS");
  const std::vector<std::string_view> names =
      split(chosen != nullptr ? chosen : "cpu,emu,ptx,cuda,hip", ',');
  return {names.begin(), names.end()};
}

std::string name_of_backend(const ::testing::TestParamInfo<std::string>& backend) {
  std::string name = std::filesystem::path(backend.param).filename();
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

}  // namespace

void EveryBackend::SetUp() {
  setenv("RC_PARAMS", "seed=1", 0);
  try {
    harness::require_stages(*module_.emplace(GetParam()).create(), stages_);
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

std::string EveryBackend::shortfall() const {
  for (const auto& [kind, coverage] : coverage_) {
    if (100 * coverage.hits < coverage.percent * coverage.cases)
      return fmt::format("only {} of {} cases had {}", coverage.hits, coverage.cases, kind);
  }
  return {};
}

void EveryBackend::for_all(const std::function<void()>& property) {
  const ::testing::TestInfo& test = *::testing::UnitTest::GetInstance()->current_test_info();
  const std::string name = fmt::format("{}.{}", test.test_suite_name(), test.name());
  // RapidCheck shrinks for as long as a smaller case fails, so once the time is up, none does.
  using Clock = std::chrono::steady_clock;
  Clock::time_point end_of_shrinking = Clock::time_point::max();
  const auto note_failure = [&] {
    end_of_shrinking = std::min(end_of_shrinking, Clock::now() + std::chrono::seconds(20));
  };
  int declined = 0;
  std::string reason;
  const auto one_case = [&] {
    if (Clock::now() > end_of_shrinking) return;
    const auto covered = coverage_;
    try {
      property();
    } catch (const Declined& refusal) {
      coverage_ = covered;
      reason = refusal.what();
      ++declined;
    } catch (const OutOfDeviceMemory&) {
      note_failure();
      throw;
    } catch (const BackendUnavailable&) {
      end_of_shrinking = Clock::time_point::min();  // The virtual device refuses all further work.
      throw;
    } catch (const rc::detail::CaseResult& result) {
      if (result.type == rc::detail::CaseResult::Type::Failure) note_failure();
      throw;
    } catch (const DeviceLost&) {
      end_of_shrinking =
          Clock::time_point::min();  // Every smaller case would fail, for no fault of its own.
      throw;
    } catch (const std::exception&) {
      note_failure();
      throw;
    }
  };

  constexpr int kMostCases = 1000;
  rc::detail::TestParams parameters = rc::detail::configuration().testParams;
  int cases = 0;
  is_generating_ = true;
  do {
    const rc::detail::TestResult result =
        rc::detail::checkTestable(one_case, rc::detail::TestMetadata{name, name}, parameters);
    if (!result.is<rc::detail::SuccessResult>()) {
      std::ostringstream message;
      rc::detail::printResultMessage(result, message);
      FAIL() << message.str();
    }
    cases += parameters.maxSuccess;
    parameters.seed += std::uint64_t{1} << 32;
  } while ((!shortfall().empty() || cases - declined < parameters.maxSuccess) &&
           cases < kMostCases && declined < cases);
  is_generating_ = false;
  if (declined == cases) GTEST_SKIP() << "all cases were declined: " << reason;
  const std::string account =
      fmt::format("{} held in {} cases{}", name, cases - declined,
                  declined > 0 ? fmt::format(", and {} were declined ({})", declined, reason) : "");
  if (declined > 0 && !shortfall().empty()) GTEST_SKIP() << account << ", so " << shortfall();
  EXPECT_EQ(shortfall(), "");
  fmt::print("{}\n", account);
}

void EveryBackend::cover(const std::string& kind, int percent, bool is_of_kind) {
  Coverage& coverage = coverage_[kind];
  coverage = {percent, coverage.cases + 1, coverage.hits + (is_of_kind ? 1 : 0)};
}

Frame EveryBackend::run(const std::vector<Stage>& stages, Frame frame,
                        const ProcessingSettings& processing) {
  frame.conditions.settings.processing = processing;
  const std::unique_ptr<Backend> backend = module_->create(processing);
  try {
    harness::run_stages(*backend, stages, frame);
  } catch (const InputError&) {
    require_no_hazard(*backend);  // The way to a refusal must be sound too.
    throw;
  } catch (const Declined& refusal) {
    if (is_generating_) throw;
    [&] { GTEST_SKIP() << refusal.what(); }();
    // GoogleTest takes this as the end of a test whose outcome it has been told.
    throw ::testing::AssertionException({::testing::TestPartResult::kSkip, nullptr, 0, ""});
  }
  require_no_hazard(*backend);
  return frame;
}

void require_no_hazard(Backend& backend) {
  backend.wait();
  for (const Hazard& hazard : backend.hazards()) throw DeviceFault(harness::text_of({hazard}));
}

Frame EveryBackend::run_anyhow(const std::vector<Stage>& stages, Frame frame) {
  return run(stages, std::move(frame), *gen::processing(simd_targets_));
}

Frame run_reference(const std::vector<Stage>& stages, Frame frame) {
  frame.conditions.settings.processing.trace = true;
  harness::run_stages(*harness::Module("cpu").create(), stages, frame);
  return frame;
}

std::string outcome_of(const std::function<std::string()>& action) {
  try {
    return action();
  } catch (const InputError& error) {
    return error.what();
  }
}

std::string first_difference(Stage stage, const Frame& expected, const Frame& actual) {
  const harness::Comparison comparison = harness::StageComparer().compare(stage, expected, actual);
  const harness::TableComparison* table = comparison.first_failure();
  if (table == nullptr) return {};
  const harness::Difference& first = *table->first;
  return fmt::format("{} record {} ({}), {}: expected {}, got {}", table->table, first.record,
                     first.address, first.field, first.value_a, first.value_b);
}

#define DRIFTLOCK_ON_EVERY_BACKEND(suite) \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::ValuesIn(backends_under_test()), name_of_backend)
DRIFTLOCK_ON_EVERY_BACKEND(Unpacking);
DRIFTLOCK_ON_EVERY_BACKEND(Clustering);
DRIFTLOCK_ON_EVERY_BACKEND(Neural);
DRIFTLOCK_ON_EVERY_BACKEND(Tracking);
DRIFTLOCK_ON_EVERY_BACKEND(SectorBuffers);
DRIFTLOCK_ON_EVERY_BACKEND(Merging);
DRIFTLOCK_ON_EVERY_BACKEND(Codec);
DRIFTLOCK_ON_EVERY_BACKEND(Chain);

}  // namespace driftlock::test
