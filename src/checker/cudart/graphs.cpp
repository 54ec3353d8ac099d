#include "src/checker/cudart/state.hpp"

#include <algorithm>

namespace driftlock::cudart {

CUgraphExec_st* Graphs::create(const CUgraph_st& original) {
  auto graph = std::make_unique<CUgraphExec_st>(CUgraphExec_st{original, {}});
  CUgraphExec_st* const handle = graph.get();
  graphs_[handle] = std::move(graph);
  return handle;
}

CUgraphExec_st& Graphs::find(Device& device, const CUgraph_st* graph) {
  const auto found = graphs_.find(graph);
  if (found == graphs_.end())
    device.misuse(Status::kInvalidValue, "the graph was never created, or has been destroyed");
  return *found->second;
}

void Graphs::destroy(Device& device, const CUgraph_st* graph) {
  if (graph == nullptr) device.decline(Status::kInvalidValue, "the graph is null");
  graphs_.erase(&find(device, graph));
}

cudaGraphNode_t Graphs::add(CUgraph_st& graph, cudaGraphNodeType type, Work work, Nodes before) {
  graph.nodes.push_back({type, std::move(work), graph.nodes.size(), std::move(before)});
  return &graph.nodes.back();
}

std::vector<const CUgraphNode_st*> Graphs::in_order(const CUgraph_st& graph) {
  std::vector<std::vector<const CUgraphNode_st*>> followers(graph.nodes.size());
  std::vector<std::size_t> missing;
  std::vector<const CUgraphNode_st*> order;
  for (const CUgraphNode_st& node : graph.nodes) {
    missing.push_back(node.before.size());
    if (node.before.empty()) order.push_back(&node);
    for (const std::size_t earlier : node.before) followers.at(earlier).push_back(&node);
  }
  for (std::size_t i = 0; i < order.size(); ++i) {
    for (const CUgraphNode_st* const next : followers[order[i]->number]) {
      if (--missing[next->number] == 0) order.push_back(next);
    }
  }
  return order;
}

void Graphs::launch(State& state, const CUgraph_st& graph, cudaStream_t stream) {
  Device& device = state.device();
  stream = device.unique_handle_of(stream);
  const emulator::Event start = device.next_in(stream).record();
  // Each node goes on in the stream of one that it waits for, if no other node has done so.
  std::vector<cudaStream_t> stream_after(graph.nodes.size());
  std::vector<emulator::Event> ends(graph.nodes.size());
  std::vector<cudaStream_t> branches;
  bool is_first = true;
  for (const CUgraphNode_st* const node : in_order(graph)) {
    cudaStream_t own = std::exchange(is_first, false) ? stream : nullptr;
    for (const std::size_t earlier : node->before) {
      if (own == nullptr) own = std::exchange(stream_after[earlier], nullptr);
    }
    if (own == nullptr) own = branches.emplace_back(device.create_stream(false));
    device.next_in(own).wait(start);
    for (const std::size_t earlier : node->before) device.next_in(own).wait(ends[earlier]);
    if (node->work) node->work(state, own);
    stream_after[node->number] = own;
    ends[node->number] = device.next_in(own).record();
  }
  for (cudaStream_t branch : branches) {
    device.next_in(stream).wait(device.next_in(branch).record());
    device.destroy_stream(branch);
  }
}

void Graphs::spoil(Device& device, Capture& capture, cudaError_t error, const char* message) {
  capture.is_spoilt = true;
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): Status names only some numbers.
  device.misuse(static_cast<Status>(error), message);
}

void Graphs::begin_capture(Device& device, cudaStream_t stream, cudaStreamCaptureMode mode) {
  if (device.is_legacy(stream))
    device.misuse(Status::kStreamCaptureUnsupported,
                  "the legacy default stream cannot be captured");
  if (capture_of(device, stream) != nullptr)
    device.misuse(Status::kIllegalState, "the stream is being captured already");
  stream = device.unique_handle_of(stream);
  captures_.push_back({create(),
                       stream,
                       mode,
                       std::this_thread::get_id(),
                       ++captures_begun_,
                       false,
                       {{stream, {}}},
                       {}});
}

cudaGraph_t Graphs::end_capture(Device& device, cudaStream_t stream) {
  const Capture* const found = capture_of(device, stream);
  if (found == nullptr || found->origin != device.unique_handle_of(stream))
    device.misuse(Status::kIllegalState, "no capture has begun in this stream");
  Capture ended = *found;
  captures_.remove_if([&](const Capture& each) { return each.id == ended.id; });
  if (ended.is_spoilt) State::fail(cudaErrorStreamCaptureInvalidated);
  // A node comes after those that it waits for, so one pass finds all that the origin has joined.
  Nodes joined = ended.streams[ended.origin];
  std::for_each(ended.graph->nodes.rbegin(), ended.graph->nodes.rend(), [&](const auto& node) {
    if (joined.contains(node.number)) joined.insert(node.before.begin(), node.before.end());
  });
  for (const auto& [other, last] : ended.streams) {
    if (!std::ranges::includes(joined, last))
      spoil(device, ended, cudaErrorStreamCaptureUnjoined,
            "the capture ends before its stream has waited for one that it forked");
  }
  return ended.graph;
}

Graphs::Capture* Graphs::capture_of(Device& device, cudaStream_t stream) {
  for (Capture& each : captures_) {
    if (each.streams.contains(device.unique_handle_of(stream))) return &each;
  }
  return nullptr;
}

bool Graphs::capture(Device& device, cudaStream_t stream, cudaGraphNodeType type,
                     const Work& work) {
  Capture* const own = capture_of(device, stream);
  if (own == nullptr) {
    forbid_waiting(device, stream);
    return false;
  }
  if (own->is_spoilt) State::fail(cudaErrorStreamCaptureInvalidated);
  Nodes& last = own->streams[device.unique_handle_of(stream)];
  last = {add(*own->graph, type, work, last)->number};
  return true;
}

bool Graphs::capture_record(Device& device, cudaStream_t stream, cudaEvent_t event) {
  for (Capture& each : captures_) each.events.erase(event);
  Capture* const own = capture_of(device, stream);
  if (own != nullptr) own->events[event] = own->streams[device.unique_handle_of(stream)];
  return own != nullptr;
}

bool Graphs::capture_wait(Device& device, cudaStream_t stream, cudaEvent_t event) {
  Capture* const own = capture_of(device, stream);
  for (Capture& each : captures_) {
    if (!each.events.contains(event)) continue;
    if (own != nullptr && own != &each)
      spoil(device, each, cudaErrorStreamCaptureMerge,
            "a stream waits for an event of another capture");
    each.streams[device.unique_handle_of(stream)].insert(each.events[event].begin(),
                                                         each.events[event].end());
    return true;
  }
  if (own != nullptr && device.recorded_in(event))
    spoil(device, *own, cudaErrorStreamCaptureIsolation,
          "a captured stream waits for work outside the capture");
  return own != nullptr;
}

void Graphs::forbid_waiting(Device& device, std::optional<cudaStream_t> stream) {
  for (Capture& each : captures_) {
    if (stream ? capture_of(device, *stream) == &each : device.gpu_of(each.origin) == device.gpu())
      spoil(device, each, cudaErrorStreamCaptureUnsupported,
            "the host waits for a stream that is being captured");
    if (stream && device.is_legacy(*stream) && device.gpu_of(each.origin) == device.gpu() &&
        device.is_blocking(each.origin))
      spoil(device, each, cudaErrorStreamCaptureImplicit,
            "the legacy default stream is used while a blocking stream is being captured");
  }
}

void Graphs::forbid_unsafe_call(Device& device) {
  for (Capture& each : captures_) {
    const bool is_own = each.thread == std::this_thread::get_id();
    const bool forbids = is_own ? each.mode != cudaStreamCaptureModeRelaxed &&
                                      thread_mode() != cudaStreamCaptureModeRelaxed
                                : each.mode == cudaStreamCaptureModeGlobal &&
                                      thread_mode() == cudaStreamCaptureModeGlobal;
    if (forbids)
      spoil(device, each, cudaErrorStreamCaptureUnsupported,
            "memory is allocated or freed while a stream is being captured");
  }
}

cudaStreamCaptureMode& Graphs::thread_mode() {
  thread_local cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  return mode;
}

}  // namespace driftlock::cudart
