// GoogleTest ends with success when it has skipped every test. A program of properties ends as
// every other verdict does.

#include <driftlock/properties/stage_test.hpp>

#include <unistd.h>

#include <csignal>
#include <cstdio>

namespace {

/// Not safe in a signal handler, strictly. At worst the input is not saved.
void report_crash(int signal) {
  alarm(10);
  std::printf("\nThe back end has crashed (%s).\n%s\n", strsignal(signal),
              driftlock::test::EveryBackend::evidence_of_current_test().c_str());
  std::fflush(stdout);
  _exit(driftlock::kFinding);
}

}  // namespace

int main(int argc, char** argv) try {
  ::testing::InitGoogleTest(&argc, argv);
  setenv("RC_PARAMS", "seed=1", 0);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT})
    std::signal(signal, report_crash);
  if (RUN_ALL_TESTS() != 0) return driftlock::kFinding;
  if (GTEST_FLAG_GET(list_tests)) return driftlock::kSuccess;
  const driftlock::report::Checklist checklist = driftlock::test::EveryBackend::checklist();
  for (const std::string& reason : checklist.reasons(driftlock::report::Check::Outcome::kUnchecked))
    std::printf("NOT CHECKED: %s\n", reason.c_str());
  return checklist.status();
} catch (const std::exception& error) {
  std::printf("NOT CHECKED: %s\n", error.what());
  return driftlock::kUnchecked;
}
