#include "src/base/team.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <latch>
#include <thread>

namespace driftlock {
namespace {

/// Returns only if `threads` calls of a loop's body are under way at once.
void meet(Team& team, int threads) {
  std::latch all_here(threads);
  team.run([&] { for_each_index(threads, [&](std::uint32_t) { all_here.arrive_and_wait(); }); });
}

TEST(Team, AllItsThreadsWorkInEachRunAndInAForkedChild) {
  Team team(3);
  ASSERT_EQ(team.size(), 3);
  for (int run = 0; run < 20; ++run) meet(team, 3);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    meet(team, 3);
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Team, ARunMayHoldAnother) {
  Team team(2);
  const auto inner = [&] {
    meet(team, 2);
    return 7;
  };
  EXPECT_EQ(team.result_of(inner), 7);
}

TEST(Team, AnErrorInOneLoopCutsNoOtherShort) {
  std::latch has_begun(1);
  std::atomic<int> done = 0;
  const auto fail_or_loop = [&](std::uint32_t which) {
    if (which == 0) {
      has_begun.wait();
      throw std::bad_alloc();
    }
    has_begun.count_down();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    for_each_index(1000, [&](std::uint32_t) { ++done; });
  };
  EXPECT_THROW(Team(2).run([&] { for_each_index(2, fail_or_loop); }), std::bad_alloc);
  EXPECT_EQ(done, 1000);
}

TEST(Team, AllItsThreadsStopWithTheirJob) {
  const auto stop = std::make_shared<StopFlag>(false);
  const auto ended = std::make_shared<std::promise<void>>();
  std::latch all_here(3);
  const auto spin = [&](std::uint32_t) {
    all_here.count_down();
    while (true) checkpoint();
  };
  start_job(
      stop, [&] { Team(3).run([&] { for_each_index(3, spin); }); },
      [ended](const std::exception_ptr& error) { ended->set_exception(error); });
  all_here.wait();
  *stop = true;
  EXPECT_THROW(ended->get_future().get(), Interrupted);
}

}  // namespace
}  // namespace driftlock
