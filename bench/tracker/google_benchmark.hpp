#pragma once

// The JSON that programs on Google Benchmark write.

#include "bench/tracker/result.hpp"

namespace driftlock::bench {

/// Takes what that library writes though JSON forbids it: a bare NaN or Infinity becomes null, a
/// label's bytes that are no text are replaced, and of a key that a counter repeats, the first
/// value counts. Throws InputError.
nlohmann::ordered_json parse_benchmark_json(std::string text);

/// Adds the entries of `benchmarks`, which is a list. Throws InputError.
void read_benchmarks(const nlohmann::ordered_json& benchmarks, Result& result);

/// What `context` tells of the machine and the build.
std::string machine_of(const nlohmann::ordered_json& context);

/// The entries of `benchmarks` that `read_benchmarks` reads back.
nlohmann::ordered_json benchmarks_of(const Result& result);

}  // namespace driftlock::bench
