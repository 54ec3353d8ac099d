// The parts of the driver that only some real cards need.

#include "gpu/runtime/block_cache.hpp"
#include "gpu/runtime/trial.hpp"

#include <gtest/gtest.h>

#include <list>

namespace driftlock::test {
namespace {

/// A device's allocator, with a limit.
struct Card {
  gpu::BlockCache cache() {
    return {[this](std::size_t bytes) -> void* {
              ++calls;
              if (bytes > room) return nullptr;
              room -= bytes;
              return &blocks.emplace_back(bytes);
            },
            [this](void* block) {
              room += *static_cast<std::size_t*>(block);
              blocks.remove_if([&](const std::size_t& each) { return &each == block; });
            }};
  }

  std::size_t room = 1 << 20;
  int calls = 0;
  std::list<std::size_t> blocks;
};

TEST(BlockCache, ABlockServesAgainForASimilarSizeAndAllGoBackAtTheEnd) {
  Card card;
  {
    gpu::BlockCache cache = card.cache();
    void* const first = cache.take(100000);
    EXPECT_GE(card.blocks.back(), 100000);
    EXPECT_LE(card.blocks.back(), 112500);
    void* const second = cache.take(100000);
    EXPECT_NE(first, second);
    cache.give_back(first);
    EXPECT_EQ(cache.take(99000), first);
    EXPECT_EQ(card.calls, 2);
    cache.give_back(first);
    cache.give_back(second);
  }
  EXPECT_TRUE(card.blocks.empty());
}

TEST(BlockCache, WhatIsKeptMakesRoomBeforeAnAllocationFails) {
  Card card;
  gpu::BlockCache cache = card.cache();
  cache.give_back(cache.take(700000));
  void* const block = cache.take(500000);
  ASSERT_NE(block, nullptr);
  EXPECT_EQ(cache.take(700000), nullptr);
  cache.give_back(block);
}

TEST(BlockCache, ChangingSizesDoNotMakeItGrowWithoutEnd) {
  Card card{.room = std::size_t{1} << 40};
  gpu::BlockCache cache = card.cache();
  for (std::size_t bytes = 1000000; bytes > 1000; bytes = bytes * 7 / 8) {
    cache.give_back(cache.take(bytes));
    EXPECT_LE((std::size_t{1} << 40) - card.room, 2 * 1125000);
  }
}

TEST(Trial, TellsAnAbortFromAnyOtherEnd) {
  EXPECT_TRUE(gpu::aborts([] { std::abort(); }));
  EXPECT_FALSE(gpu::aborts([] {}));
  EXPECT_FALSE(gpu::aborts([] { _exit(3); }));
}

}  // namespace
}  // namespace driftlock::test
