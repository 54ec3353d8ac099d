#include "src/checker/emulator/runtime.hpp"

#include "src/checker/races/arena.hpp"

#include <algorithm>
#include <utility>

struct CUstream_st {  // NOLINT(readability-identifier-naming)
  CUstream_st(driftlock::emulator::Device& device, CUstream_st* own_handle, bool blocks)
      : queue(device), handle(own_handle), is_blocking(blocks) {}

  driftlock::emulator::Stream queue;
  /// A number that is never used again. Null once it is destroyed, though its queued work goes on.
  CUstream_st* handle;
  /// Whether it takes turns with the default stream.
  bool is_blocking;
};

namespace driftlock::emulator {
namespace {

constexpr std::uintptr_t kLegacyStream = 1;
constexpr std::uintptr_t kPerThreadStream = 2;

template <class Handle>
Handle* handle_of(std::uintptr_t number) {
  return reinterpret_cast<Handle*>(number);  // NOLINT(performance-no-int-to-ptr)
}

template <class Pointee>
Pointee* revealed(Pointee* address) {
  return Arena::instance().revealed(address);
}

}  // namespace

Runtime::Runtime(const Schedule& schedule, Checks checks, bool hides_memory)
    : device(schedule, checks), hides_memory_(hides_memory) {
  streams_.push_back(
      std::make_unique<CUstream_st>(device, handle_of<CUstream_st>(kLegacyStream), false));
}

Runtime::~Runtime() = default;

void Runtime::misuse(Status status, const std::string& message) {
  device.report(HazardKind::kInvalidCall, "call", message);
  throw Refusal{status};
}

CUstream_st* Runtime::create_stream(bool is_blocking) {
  drop_destroyed_streams();
  auto* const handle = handle_of<CUstream_st>(++handles_made_);
  streams_.push_back(std::make_unique<CUstream_st>(device, handle, is_blocking));
  return handle;
}

CUstream_st& Runtime::stream_of(CUstream_st* handle) {
  if (handle == nullptr) return *streams_[0];
  if (handle == handle_of<CUstream_st>(kPerThreadStream)) {
    CUstream_st*& own = per_thread_[std::this_thread::get_id()];
    if (own == nullptr) own = create_stream(true);
    handle = own;
  }
  const auto found =
      std::ranges::find(streams_, handle, [](const auto& each) { return each->handle; });
  if (found != streams_.end()) return **found;
  misuse(Status::kInvalidResourceHandle, "the stream was never created, or has been destroyed");
}

void Runtime::destroy_stream(CUstream_st* stream) {
  if (reinterpret_cast<std::uintptr_t>(stream) <= kPerThreadStream)
    misuse(Status::kInvalidResourceHandle, "a default stream cannot be destroyed");
  stream_of(stream).handle = nullptr;
}

void Runtime::drop_destroyed_streams() {
  std::erase_if(streams_, [](const std::unique_ptr<CUstream_st>& each) {
    return each->handle == nullptr && each->queue.is_known_to_be_done();
  });
}

bool Runtime::is_blocking(CUstream_st* stream) {
  const CUstream_st& chosen = stream_of(stream);
  return chosen.is_blocking || &chosen == streams_[0].get();
}

Stream& Runtime::next_in(CUstream_st* stream) {
  CUstream_st& chosen = stream_of(stream);
  if (chosen.is_blocking) chosen.queue.wait(streams_[0]->queue.record());
  if (&chosen != streams_[0].get()) return chosen.queue;
  for (const std::unique_ptr<CUstream_st>& other : streams_) {
    if (other->is_blocking) chosen.queue.wait(other->queue.record());
  }
  return chosen.queue;
}

void Runtime::synchronize() {
  device.synchronize();
  drop_destroyed_streams();
}

void Runtime::reset() {
  device.synchronize();
  for (void* const block : std::exchange(allocations_, {})) device.release(block);
  streams_.resize(1);
  per_thread_.clear();
  events_.clear();
}

void Runtime::query(const Event& event) {
  if (!device.query(event)) throw Refusal{Status::kNotReady};
}

CUevent_st* Runtime::create_event() {
  return events_.try_emplace(handle_of<CUevent_st>(++handles_made_)).first->first;
}

void Runtime::destroy_event(CUevent_st* event) {
  recorded_in(event);
  events_.erase(event);
}

Event& Runtime::recorded_in(CUevent_st* event) {
  const auto found = events_.find(event);
  if (found != events_.end()) return found->second;
  misuse(Status::kInvalidResourceHandle, "the event was never created, or has been destroyed");
}

void* Runtime::allocate(std::size_t bytes, std::string name, Space space) {
  try {
    void* const block = device.allocate(bytes, std::move(name), space);
    allocations_.insert(block);
    return hides_memory_ && space == Space::kGlobal
               ? Arena::instance().hidden(static_cast<std::byte*>(block))
               : block;
  } catch (const std::bad_alloc&) {
    throw Refusal{Status::kMemoryAllocation};
  }
}

void Runtime::release(void* block, bool is_pinned) {
  if (block == nullptr) return;
  synchronize();
  const Space space = space_of(block);
  if (space != Space::kPageable && (space == Space::kPinned) != is_pinned)
    misuse(Status::kInvalidValue, "pinned memory is freed with cudaFreeHost, and only that");
  allocations_.erase(revealed(block));
  if (!device.release(revealed(block))) throw Refusal{Status::kInvalidValue};
}

void Runtime::release_in(void* block, CUstream_st* stream) {
  if (block == nullptr) return;
  next_in(stream).release(revealed(block));
  allocations_.erase(revealed(block));
}

Space Runtime::space_of(const void* address) const { return device.space_of(revealed(address)); }

void Runtime::rename(const void* block, std::string name) {
  device.rename(revealed(block), std::move(name));
}

void Runtime::mark_sub_buffer(const void* begin, std::size_t bytes, std::string name) {
  if (!device.carve(revealed(begin), bytes, std::move(name)))
    misuse(Status::kInvalidValue, "the sub-buffer does not lie within an allocation");
}

void Runtime::release_sub_buffer(const void* begin) {
  if (!device.release_carved(revealed(begin)))
    misuse(Status::kInvalidValue, "no sub-buffer starts here");
}

void Runtime::check_direction(const void* address, bool on_device, Direction direction,
                              const char* end) {
  const std::string subject = std::string("the copy's ") + end;
  if (address == nullptr) misuse(Status::kInvalidValue, subject + " is null");
  const Space space = space_of(address);
  if (direction == Direction::kAny || space != (on_device ? Space::kPageable : Space::kGlobal))
    return;
  misuse(Status::kInvalidValue, subject + (on_device ? " is not" : " is") +
                                    " device memory, against the direction that is given");
}

void Runtime::copy(void* to, const void* from, Rows rows, Direction direction,
                   CUstream_st* stream) {
  using enum Direction;
  if (rows.width == 0 || rows.height == 0) return;
  check_direction(to, direction == kHostToDevice || direction == kDeviceToDevice, direction,
                  "destination");
  check_direction(from, direction == kDeviceToHost || direction == kDeviceToDevice, direction,
                  "source");
  Stream& queue = next_in(stream);
  for (std::size_t row = 0; row < rows.height; ++row) {
    if (!queue.copy(static_cast<char*>(revealed(to)) + row * rows.to_pitch,
                    static_cast<const char*>(revealed(from)) + row * rows.from_pitch, rows.width))
      throw Refusal{Status::kInvalidValue};
  }
}

void Runtime::fill(void* to, int byte, Rows rows, CUstream_st* stream) {
  Stream& queue = next_in(stream);
  for (std::size_t row = 0; row < rows.height; ++row) {
    if (!queue.fill(static_cast<char*>(revealed(to)) + row * rows.to_pitch, byte, rows.width))
      throw Refusal{Status::kInvalidValue};
  }
}

void Runtime::wait_if_host_is_involved(const void* a, const void* b, CUstream_st* stream) {
  if (is_host_visible(space_of(a)) || is_host_visible(space_of(b))) next_in(stream).synchronize();
}

}  // namespace driftlock::emulator
