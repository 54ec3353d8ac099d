#include "bench/tracker/worker.hpp"

#include <driftlock/base/errors.hpp>

#include <fmt/core.h>

#include <utility>

namespace driftlock::bench {

Worker::Worker(std::vector<std::string> command, double timeout_seconds)
    : program_(command.front()),
      timeout_seconds_(timeout_seconds),
      dialogue_(std::move(command), timeout_seconds) {
  greeting_ = receive("as it started");
  if (greeting_["protocol"] != 1)
    throw InputError(program_ + " is of a later release; use that release's driftlock");
}

void Worker::ask(const nlohmann::ordered_json& request) {
  request_ = request.dump();
  dialogue_.send(request_);
}

nlohmann::ordered_json Worker::receive(const std::string& task) {
  const ChildResult line = dialogue_.receive();
  if (line.timed_out) {
    throw InputError(fmt::format("{} took more than {} s {}; --timeout allows more", program_,
                                 timeout_seconds_, task));
  }
  if (!line.failure.empty())
    throw InputError(fmt::format("{} {} {}", program_, line.failure, task));
  auto reply = nlohmann::ordered_json::parse(line.output, nullptr, false);
  if (!reply.is_object()) throw InputError(fmt::format("{} gave no JSON {}", program_, task));
  return reply;
}

}  // namespace driftlock::bench
