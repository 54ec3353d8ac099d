#pragma once

#include <driftlock/core/frame.hpp>
#include "src/base/interruption.hpp"

namespace driftlock::python {

/// A call that is under way. Its work never touches Python, which waits for it in Python code. So
/// signal handlers run at once and may call anything, and the interpreter may end at any time.
class Job {
 public:
  explicit Job(std::function<Frame()> work);
  ~Job() { stop(); }
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  /// A descriptor that becomes readable when the work has ended.
  [[nodiscard]] int descriptor() const;
  void stop();
  /// Once the work has ended: its frame, or what it threw.
  Frame result();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// For the moment when the interpreter has ended, and the process is about to.
void end_jobs();

}  // namespace driftlock::python
