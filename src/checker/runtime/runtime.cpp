#include "src/checker/runtime/runtime.hpp"

#include "src/checker/emulator/machine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

struct CUstream_st {  // NOLINT(readability-identifier-naming)
  CUstream_st(driftlock::emulator::Device& device, CUstream_st* own_handle, unsigned own_gpu,
              bool blocks)
      : queue(device, own_gpu), handle(own_handle), gpu(own_gpu), is_blocking(blocks) {}

  driftlock::emulator::Stream queue;
  /// A number that is never used again. Null once it is destroyed, though its queued work goes on.
  CUstream_st* handle;
  unsigned gpu;
  /// Whether it takes turns with the default stream.
  bool is_blocking;
};

namespace driftlock::emulator {
namespace {

constexpr std::uintptr_t kLegacyStream = 1;
constexpr std::uintptr_t kPerThreadStream = 2;

thread_local unsigned chosen_gpu = 0;

template <class Handle>
Handle* handle_of(std::uintptr_t number) {
  return reinterpret_cast<Handle*>(number);  // NOLINT(performance-no-int-to-ptr)
}

template <class Pointee>
Pointee* revealed(Pointee* address) {
  return Arena::instance().revealed(address);
}

}  // namespace

Runtime::Runtime(const Schedule& schedule, Checks checks, bool hides_memory, unsigned gpus)
    : device(schedule, checks), hides_memory_(hides_memory), gpus_(gpus) {
  for (unsigned number = 0; number < gpus; ++number) add_stream(number, false);
}

Runtime::~Runtime() = default;

void Runtime::misuse(Status status, const std::string& message) {
  device.report(HazardKind::kInvalidCall, "call", message);
  throw Refusal{status};
}

void Runtime::decline(Status status, const std::string& message) {
  device.report(HazardKind::kInvalidCall, "call", "the call fails: " + message, Severity::kWarning);
  throw Refusal{status};
}

unsigned Runtime::gpu() const { return chosen_gpu % gpus_; }

void Runtime::choose_gpu(int number) {
  if (std::cmp_greater_equal(number, gpus_) || number < 0) throw Refusal{Status::kInvalidDevice};
  chosen_gpu = number;
}

bool Runtime::set_peer_access(unsigned gpu, int peer, bool is_allowed) {
  if (peer < 0 || std::cmp_greater_equal(peer, gpus_) || std::cmp_equal(peer, gpu))
    throw Refusal{Status::kInvalidDevice};
  Gpus& peers = device.machine().peers[gpu];
  const Gpus changed = is_allowed ? peers | Gpus{1} << peer : peers & ~(Gpus{1} << peer);
  return std::exchange(peers, changed) != changed;
}

CUstream_st& Runtime::add_stream(unsigned gpu, bool is_blocking) {
  return *streams_.emplace_back(std::make_unique<CUstream_st>(
      device, handle_of<CUstream_st>(++handles_made_), gpu, is_blocking));
}

CUstream_st* Runtime::create_stream(bool is_blocking) {
  drop_destroyed_streams();
  return add_stream(gpu(), is_blocking).handle;
}

CUstream_st& Runtime::stream_of(CUstream_st* handle) {
  if (handle == nullptr)
    handle = handle_of<CUstream_st>(has_per_thread_default ? kPerThreadStream : kLegacyStream);
  if (handle == handle_of<CUstream_st>(kLegacyStream)) return *streams_[gpu()];
  if (handle == handle_of<CUstream_st>(kPerThreadStream)) {
    CUstream_st*& own = per_thread_[{std::this_thread::get_id(), gpu()}];
    if (own == nullptr) own = create_stream(true);
    handle = own;
  }
  const auto found =
      std::ranges::find(streams_, handle, [](const auto& each) { return each->handle; });
  if (found != streams_.end()) return **found;
  misuse(Status::kInvalidResourceHandle, "the stream was never created, or has been destroyed");
}

CUstream_st* Runtime::unique_handle_of(CUstream_st* stream) { return stream_of(stream).handle; }
unsigned Runtime::gpu_of(CUstream_st* stream) { return stream_of(stream).gpu; }

bool Runtime::is_legacy(CUstream_st* stream) {
  const CUstream_st& chosen = stream_of(stream);
  return &chosen == streams_[chosen.gpu].get();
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
  return stream_of(stream).is_blocking || is_legacy(stream);
}

Stream& Runtime::next_in(CUstream_st* stream) {
  CUstream_st& chosen = stream_of(stream);
  CUstream_st& legacy = *streams_[chosen.gpu];
  if (chosen.is_blocking) chosen.queue.wait(legacy.queue.record());
  if (&chosen != &legacy) return chosen.queue;
  for (const std::unique_ptr<CUstream_st>& other : streams_) {
    if (other->is_blocking && other->gpu == chosen.gpu) chosen.queue.wait(other->queue.record());
  }
  return chosen.queue;
}

Stream& Runtime::next_for_launch(CUstream_st* stream) {
  if (gpu_of(stream) == gpu()) return next_in(stream);
  device.report(
      HazardKind::kInvalidLaunch, "launch",
      fmt::format("the stream is one of GPU {}, but this host thread's current GPU is {}; "
                  "each thread has to call cudaSetDevice",
                  gpu_of(stream), gpu()));
  throw Refusal{Status::kInvalidResourceHandle};
}

void Runtime::synchronize(unsigned gpu) {
  std::vector<Event> ends;
  for (const std::unique_ptr<CUstream_st>& each : streams_) {
    if (each->gpu == gpu) ends.push_back(each->queue.record());
  }
  device.wait_for_all(std::move(ends));
  drop_destroyed_streams();
}

void Runtime::synchronize_all() {
  device.synchronize();
  drop_destroyed_streams();
}

void Runtime::reset() {
  synchronize();
  std::erase_if(allocations_, [&](const auto& entry) {
    if (entry.second == gpu()) device.release(entry.first);
    return entry.second == gpu();
  });
  const CUstream_st* const legacy = streams_[gpu()].get();
  std::erase_if(streams_,
                [&](const auto& each) { return each->gpu == gpu() && each.get() != legacy; });
  std::erase_if(per_thread_, [&](const auto& entry) { return entry.first.second == gpu(); });
  std::erase_if(events_, [&](const auto& entry) { return entry.second.gpu == gpu(); });
  device.machine().peers.erase(gpu());
}

void Runtime::query(const Event& event) {
  if (!device.query(event)) throw Refusal{Status::kNotReady};
}

CUevent_st* Runtime::create_event(bool is_timed) {
  return events_.emplace(handle_of<CUevent_st>(++handles_made_), EventRecord{gpu(), is_timed})
      .first->first;
}

void Runtime::destroy_event(CUevent_st* event) {
  event_of(event);
  events_.erase(event);
}

Runtime::EventRecord& Runtime::event_of(CUevent_st* event) {
  const auto found = events_.find(event);
  if (found != events_.end()) return found->second;
  misuse(Status::kInvalidResourceHandle, "the event was never created, or has been destroyed");
}

void Runtime::record(CUevent_st* event, CUstream_st* stream) {
  if (event_of(event).gpu != gpu_of(stream))
    misuse(Status::kInvalidResourceHandle, "the event and the stream belong to different GPUs");
  event_of(event).recorded = next_in(stream).record();
}

float Runtime::milliseconds_between(CUevent_st* start, CUevent_st* end) {
  for (CUevent_st* const event : {start, end}) {
    if (!event_of(event).is_timed)
      decline(Status::kInvalidResourceHandle, "the event was made without timing");
    if (!recorded_in(event))
      decline(Status::kInvalidResourceHandle, "the event was never recorded");
  }
  if (event_of(start).gpu != event_of(end).gpu)
    decline(Status::kInvalidResourceHandle, "the events belong to different GPUs");
  const std::optional<double> seconds =
      device.seconds_between(recorded_in(start), recorded_in(end));
  if (!seconds) decline(Status::kNotReady, "nothing has waited for the events");
  return static_cast<float>(1000 * *seconds);
}

void* Runtime::allocate(std::size_t bytes, std::string name, Space space) {
  if (bytes == 0 && space == Space::kManaged)
    decline(Status::kInvalidValue, "managed memory cannot have 0 bytes");
  if (bytes == 0) return nullptr;
  try {
    void* const block = device.allocate(bytes, std::move(name), space);
    allocations_.emplace(block, gpu());
    if (space != Space::kGlobal) return block;
    device.machine().memory.allocation_near(block)->home = Gpus{1} << gpu();
    return hides_memory_ ? Arena::instance().hidden(static_cast<std::byte*>(block)) : block;
  } catch (const std::bad_alloc&) {
    throw Refusal{Status::kMemoryAllocation};
  }
}

void* Runtime::reserve(std::size_t bytes) {
  void* const block = allocate(bytes, "reserved addresses", Space::kGlobal);
  if (block == nullptr) throw Refusal{Status::kInvalidValue};
  device.machine().memory.allocation_near(revealed(block))->home = kAllGpus;
  mark_sub_buffer(block, 0, "nothing");
  return block;
}

void* Runtime::allocate_in(std::size_t bytes, std::string name, CUstream_st* stream) {
  Stream& queue = next_in(stream);
  void* const block = allocate(bytes, std::move(name), Space::kGlobal);
  if (block == nullptr) return block;
  device.machine().memory.allocation_near(revealed(block))->home = Gpus{1} << gpu_of(stream);
  queue.provide(revealed(block));
  return block;
}

void Runtime::release(void* block, bool is_pinned) {
  if (block == nullptr) return;
  const Space space = space_of(block);
  if (space == Space::kGlobal) {
    synchronize(gpu_holding(block));
  } else {
    synchronize_all();
  }
  if (space != Space::kPageable && (space == Space::kPinned) != is_pinned) {
    misuse(Status::kInvalidValue,
           fmt::format("pinned memory is freed with {}, and only that",
                       device.machine().is_amd ? "hipHostFree" : "cudaFreeHost"));
  }
  if (!device.release(revealed(block))) throw Refusal{Status::kInvalidValue};
  allocations_.erase(revealed(block));
}

std::span<std::byte> Runtime::block_around(const void* address) {
  const Buffer* const buffer = device.machine().memory.buffer_near(revealed(address));
  if (buffer == nullptr || buffer->freed.time != 0 || !lies_in(revealed(address), buffer->memory))
    return {};
  return {
      static_cast<std::byte*>(const_cast<void*>(address)) - buffer->offset_of(revealed(address)),
      buffer->memory.size()};
}

unsigned Runtime::gpu_holding(const void* address) {
  const Buffer* const buffer = device.machine().memory.buffer_near(revealed(address));
  return buffer != nullptr ? std::countr_zero(buffer->home) : 0;
}

void Runtime::register_memory(void* begin, std::size_t bytes) {
  if (begin == nullptr || bytes == 0 || Arena::instance().contains(revealed(begin)))
    decline(Status::kInvalidValue, "only the host's own memory can be registered");
  if (!device.machine().memory.register_memory({static_cast<std::byte*>(begin), bytes}))
    decline(Status::kHostMemoryAlreadyRegistered, "the memory is registered already");
}

void Runtime::unregister_memory(const void* begin) {
  synchronize_all();
  if (!device.machine().memory.unregister_memory(begin))
    decline(Status::kHostMemoryNotRegistered, "no registered memory starts here");
}

std::size_t& Runtime::most_heap_bytes() { return device.machine().memory.most_heap_bytes; }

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
  if (const Buffer* const buffer = device.machine().memory.allocation_near(revealed(address));
      buffer != nullptr && buffer->is_on_heap)
    decline(Status::kInvalidValue,
            subject + " was allocated in a kernel, and only kernels may use it");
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
  if (rows.height > 1 && rows.width > std::min(rows.to_pitch, rows.from_pitch))
    decline(Status::kInvalidPitchValue, "the rows of a copy are wider than their pitch");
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

void Runtime::copy_now(void* to, const void* from, Rows rows, Direction direction) {
  const bool is_staged = space_of(from) == Space::kPageable && !is_host_visible(space_of(to));
  if (is_staged) next_in(nullptr).synchronize();
  copy(to, from, rows, direction, nullptr);
  if (!is_staged && (is_host_visible(space_of(to)) || is_host_visible(space_of(from))))
    next_in(nullptr).synchronize();
}

void Runtime::fill_now(void* to, int byte, Rows rows) {
  fill(to, byte, rows, nullptr);
  if (rows.width > 0 && is_host_visible(space_of(to))) next_in(nullptr).synchronize();
}

}  // namespace driftlock::emulator
