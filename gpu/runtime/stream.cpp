#include "gpu/runtime/stream.h"

#include <nvtx3/nvToolsExt.h>

#include <cstring>
#include <utility>

#include "gpu/runtime/device.h"

namespace cytomill::gpu {

Stream::Stream(Device& device) : device_(device) {
  device.make_current();
  stream_ = make_stream();
  waited_for_ = make_event();
  stop_ = std::make_unique<StopFlag>();
}

int Stream::multiprocessors() const {
  return device_.multiprocessors();
}

DeviceBuffer Stream::allocate(std::size_t bytes) {
  return {bytes, device_.pool(), get()};
}

DeviceImagePtr Stream::allocate(const Shape& shape) {
  return std::make_unique<DeviceImage>(shape, allocate(shape.bytes()));
}

DeviceBuffer Stream::allocate_zeros(std::size_t bytes) {
  DeviceBuffer buffer = allocate(bytes);
  check(cudaMemsetAsync(buffer.as<void>(), 0, bytes, get()), "clearing GPU memory");
  return buffer;
}

DeviceImagePtr Stream::allocate_zeros(const Shape& shape) {
  return std::make_unique<DeviceImage>(shape, allocate_zeros(shape.bytes()));
}

DeviceImagePtr Stream::upload(Image image) {
  const auto held = std::make_shared<Image>(std::move(image));
  in_transit_.push_back(held);
  DeviceImagePtr result = allocate(held->shape());
  begin_stage("upload");
  check(cudaMemcpyAsync(result->buffer.as<void>(), held->data(), held->shape().bytes(),
                        cudaMemcpyHostToDevice, get()),
        "uploading an image");
  return result;
}

Image Stream::download(const DeviceImage& image) {
  Image result(image.shape, device_.pinned_memory());
  begin_stage("download");
  check(cudaMemcpyAsync(result.data(), image.buffer.as<void>(), image.shape.bytes(),
                        cudaMemcpyDeviceToHost, get()),
        "downloading a result");
  return result;
}

std::shared_ptr<void> Stream::hold_pinned(std::size_t bytes) {
  return in_transit_.emplace_back(std::allocate_shared_for_overwrite<std::max_align_t[]>(
      std::pmr::polymorphic_allocator<>(device_.pinned_memory()),
      divide_up(bytes, sizeof(std::max_align_t))));
}

DeviceBuffer Stream::upload(std::span<const std::byte> constants) {
  std::byte* copy = pinned(constants.size());
  std::memcpy(copy, constants.data(), constants.size());
  DeviceBuffer buffer = allocate(constants.size());
  check(cudaMemcpyAsync(buffer.as<void>(), copy, constants.size(), cudaMemcpyHostToDevice, get()),
        "uploading a step's constants");
  return buffer;
}

const DeviceWeights& Stream::weights_of(const network::Model& model) {
  return device_.weights().of(model, [&] { return DeviceWeights(model.network, get()); });
}

std::function<const void*()> Stream::read_back(const void* on_device, std::size_t bytes) {
  const std::shared_ptr<void> value = hold_pinned(bytes);
  check(cudaMemcpyAsync(value.get(), on_device, bytes, cudaMemcpyDeviceToHost, get()),
        "reading a value back");
  return [this, value, waits = waits_] {
    if (waits == waits_) wait();
    return value.get();
  };
}

void Stream::pace(double work) {
  if (queued_work_ > 0 && queued_work_ + work > kMostQueuedWork) {
    wait();
    check_cancellation();
  }
  queued_work_ += work;
}

const std::uint32_t* Stream::stop_flag() {
  const CancellationCheck* check = CancellationScope::current();
  if (check != nullptr && !std::exchange(is_watched_, true))
    device_.stop_watcher().watch(*stop_, *check);
  return stop_->address();
}

void Stream::begin_stage(const std::string& name) {
  if (stage_names_.empty()) {
    device_.make_current();
    anchor_ = device_.clock().anchor();
  } else if (stage_names_.back() == name) {
    return;
  }
  record_start();
  stage_names_.push_back(name);
  if (stage_names_.size() > 1) {
    nvtxRangePop();
  } else {
    ++device_.busy_streams();
  }
  nvtxRangePushA(name.c_str());
}

std::vector<StageTime> Stream::finish() {
  wait();
  std::vector<StageTime> stages;
  for (std::size_t i = 0; i < stage_names_.size(); ++i) {
    const double start_ms =
        i == 0 ? anchor_->time_of(starts_[0].get()) : stages.back().start_ms + stages.back().ms;
    const OwnedEvent& end = i + 1 < stage_names_.size() ? starts_[i + 1] : waited_for_;
    stages.push_back({stage_names_[i], start_ms, elapsed_ms(starts_[i].get(), end.get())});
  }
  end_run();
  return stages;
}

void Stream::abandon() noexcept {
  stop_->set(true);
  cudaStreamSynchronize(get());
  cudaGetLastError();
  end_run();
}

void Stream::record_start() {
  const std::size_t index = stage_names_.size();
  if (index == starts_.size()) starts_.push_back(make_event(cudaEventDefault));
  check(cudaEventRecord(starts_[index].get(), get()), "timing a stage");
}

// Waking a thread takes longer than most kernels do. So while the GPU has little to do, and cores
// are likely to be free, a wait starts by spinning.
void Stream::wait() {
  constexpr int kMostBusyStreams = 2;
  constexpr double kLongestSpinMs = 2;
  check(cudaEventRecord(waited_for_.get(), get()), "running the pipeline");
  cudaError_t status = cudaErrorNotReady;
  for (const double end_ms = now_ms() + kLongestSpinMs;
       status == cudaErrorNotReady && device_.busy_streams() <= kMostBusyStreams &&
       now_ms() < end_ms;) {
    status = cudaEventQuery(waited_for_.get());
  }
  cudaGetLastError();
  if (status == cudaErrorNotReady) status = cudaEventSynchronize(waited_for_.get());
  check(status, "running the pipeline");
  ++waits_;
  queued_work_ = 0;
  if (stop_->is_raised()) check_cancellation();
}

void Stream::end_run() noexcept {
  if (!stage_names_.empty()) {
    nvtxRangePop();
    --device_.busy_streams();
  }
  if (std::exchange(is_watched_, false)) device_.stop_watcher().forget(*stop_);
  stop_->set(false);
  queued_work_ = 0;
  stage_names_.clear();
  in_transit_.clear();
  device_.pool().mark_idle(get());
  ++waits_;
}

}  // namespace cytomill::gpu
