#include <driftlock/properties/stage_test.hpp>

#include "src/base/text.hpp"
#include "src/harness/stand_in.hpp"
#include "src/verify/compare/comparison.hpp"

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

/// The virtual device does no more work once it has refused a kernel.
bool has_ended_the_device(const std::exception& error) {
  return dynamic_cast<const DeviceLost*>(&error) != nullptr ||
         (dynamic_cast<const BackendUnavailable*>(&error) != nullptr &&
          dynamic_cast<const OutOfDeviceMemory*>(&error) == nullptr);
}

}  // namespace

void EveryBackend::SetUp() {
  begin_record({});
  try {
    const std::unique_ptr<Backend> backend = module_.emplace(GetParam()).create();
    if (std::ranges::none_of(stages_, [&](Stage stage) { return backend->provides(stage); }))
      GTEST_SKIP() << "it has none of this suite's stages";
  } catch (const BackendAbsent& error) {
    begin_record(error.what());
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
  std::string cause;
  const auto note_failure = [&](const std::string& text) {
    cause = text;
    failed_input_ = last_input_;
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
    } catch (const rc::detail::CaseResult& result) {
      if (result.type == rc::detail::CaseResult::Type::Failure) note_failure(result.description);
      throw;
    } catch (const std::exception& error) {
      note_failure(error.what());
      // Without the device, every smaller case would fail for no fault of its own.
      if (has_ended_the_device(error)) end_of_shrinking = Clock::time_point::min();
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
      // RapidCheck runs its smallest case once more to describe it, which is too late now.
      if (Clock::now() > end_of_shrinking) {
        FAIL() << cause << "\n\nShrinking was cut short.\n"
               << (failed_input_ ? rc::toString(*failed_input_) : "");
      }
      std::ostringstream message;
      rc::detail::printResultMessage(result, message);
      FAIL() << cause << "\n\n" << message.str();
    }
    cases += parameters.maxSuccess;
    parameters.seed += std::uint64_t{1} << 32;
  } while ((!shortfall().empty() || cases - declined < parameters.maxSuccess) &&
           cases < kMostCases && declined < cases);
  is_generating_ = false;
  if (own_stages_run_.empty()) return;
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

std::unique_ptr<Backend> EveryBackend::create(const std::vector<Stage>& stages, const Frame& input,
                                              const ProcessingSettings& processing) {
  last_input_ = input;
  std::unique_ptr<Backend> own = module_->create(processing);
  for (const Stage stage : stages) {
    if (own->provides(stage)) own_stages_run_.insert(stage);
  }
  if (!own->takes_any_detector() && !is_alice(input.conditions.settings.detector))
    throw Declined("it takes no detector but ALICE's");
  return harness::with_stand_in(std::move(own), processing);
}

std::unique_ptr<Backend> EveryBackend::backend_for(const Frame& input) {
  return create(stages_, input, {});
}

void EveryBackend::unless_declined(const std::function<void()>& work) {
  try {
    work();
  } catch (const Declined& refusal) {
    [&] { GTEST_SKIP() << refusal.what(); }();
    // GoogleTest takes this as the end of a test whose outcome it has been told.
    throw ::testing::AssertionException({::testing::TestPartResult::kSkip, nullptr, 0, ""});
  }
}

Frame EveryBackend::run(const std::vector<Stage>& stages, Frame frame,
                        const ProcessingSettings& processing) {
  frame.conditions.settings.processing = processing;
  const std::unique_ptr<Backend> backend = create(stages, frame, processing);
  const auto work = [&] {
    harness::Runner(*backend).run(stages, frame, {.records_provenance = false});
  };
  try {
    is_generating_ ? work() : unless_declined(work);
  } catch (const InputError&) {
    harness::Runner(*backend).require_no_hazard();  // The way to a refusal must be sound too.
    throw;
  }
  return frame;
}

Frame EveryBackend::run_anyhow(const std::vector<Stage>& stages, Frame frame) {
  return run(stages, std::move(frame), *gen::processing(simd_targets_));
}

Frame run_reference(const std::vector<Stage>& stages, Frame frame) {
  frame.conditions.settings.processing.trace = true;
  harness::Runner(*harness::Module("cpu").create())
      .run(stages, frame, {.records_provenance = false});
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
  const verify::Comparison comparison = verify::StageComparer().compare(stage, expected, actual);
  return is_finding(comparison.verdict) ? text_of(comparison, "expected", "actual") : "";
}

// A user's program has properties in only some of the suites.
#define DRIFTLOCK_ON_EVERY_BACKEND(suite)               \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(suite); \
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
