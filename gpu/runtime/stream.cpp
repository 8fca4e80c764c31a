#include "gpu/runtime/stream.h"

#include <nvtx3/nvToolsExt.h>

#include <cstring>
#include <utility>

#include "gpu/runtime/device.h"

namespace cytomill::gpu {
namespace {

constexpr std::size_t kMailboxBytes = 512 << 10;
// Larger copies go to the GPU's copy engines, which is worth a call of their own.
constexpr std::size_t kMostKernelCopyBytes = 128 << 10;
constexpr std::size_t kMostReadings = 256;

Device& made_current(Device& device) {
  device.make_current();
  return device;
}

}  // namespace

Stream::Stream(Device& device, std::size_t workspace_bytes)
    : device_(made_current(device)),
      stream_(make_stream()),
      waited_for_(make_event()),
      launches_(stream_.get()),
      memory_(device.pool(), stream_.get(), launches_, workspace_bytes),
      mailbox_block_(make_pinned<std::byte>(kMailboxBytes)),
      mailbox_({mailbox_block_.get(), kMailboxBytes}),
      new_readings_(make_pinned<std::uint64_t>(kMostReadings)),
      stop_(std::make_unique<StopFlag>()) {}

cudaStream_t Stream::get() const {
  launches().flush();
  return stream_.get();
}

int Stream::multiprocessors() const {
  return device_.multiprocessors();
}

DeviceBuffer Stream::allocate(std::size_t bytes) {
  return {bytes, memory_};
}

DeviceImagePtr Stream::allocate(const Shape& shape) {
  return std::make_unique<DeviceImage>(shape, allocate(shape.bytes()));
}

DeviceBuffer Stream::allocate_zeros(std::size_t bytes) {
  DeviceBuffer buffer = allocate(bytes);
  copy({buffer.as<void>(), nullptr, bytes});
  return buffer;
}

DeviceImagePtr Stream::allocate_zeros(const Shape& shape) {
  return std::make_unique<DeviceImage>(shape, allocate_zeros(shape.bytes()));
}

std::shared_ptr<void> Stream::hold(std::size_t bytes) {
  Arena* memory = bytes <= kMostKernelCopyBytes ? &mailbox_ : device_.pinned_memory();
  std::shared_ptr<void> held(memory->allocate(bytes),
                             [memory, bytes](void* block) { memory->deallocate(block, bytes); });
  keep_until_end(held);
  return held;
}

bool Stream::is_pinned(const void* address) const {
  return mailbox_.holds(address) || device_.pinned_memory()->holds(address);
}

void Stream::transfer(void* to, const void* from, std::size_t bytes, cudaMemcpyKind direction) {
  const bool is_upload = direction == cudaMemcpyHostToDevice;
  if (bytes <= kMostKernelCopyBytes && is_pinned(is_upload ? from : to)) {
    copy({to, from, bytes});
  } else {
    check(cudaMemcpyAsync(to, from, bytes, direction, get()),
          is_upload ? "copying to the GPU" : "copying from the GPU");
  }
}

DeviceImagePtr Stream::upload(Image image) {
  const auto held = std::make_shared<Image>(std::move(image));
  keep_until_end(held);
  DeviceImagePtr result = allocate(held->shape());
  begin_stage("upload");
  transfer(result->buffer.as<void>(), held->data(), held->shape().bytes(), cudaMemcpyHostToDevice);
  return result;
}

DeviceBuffer Stream::upload(std::span<const std::byte> constants) {
  std::byte* staged = staging(constants.size());
  std::memcpy(staged, constants.data(), constants.size());
  DeviceBuffer buffer = allocate(constants.size());
  transfer(buffer.as<void>(), staged, constants.size(), cudaMemcpyHostToDevice);
  return buffer;
}

std::optional<Image> Stream::image_within_reach(const Shape& shape) {
  Image image(shape, device_.pinned_memory());
  if (!is_pinned(image.data())) return std::nullopt;
  return image;
}

Image Stream::download(const DeviceImage& image) {
  Image result(image.shape, device_.pinned_memory());
  begin_stage("download");
  transfer(result.data(), image.buffer.as<void>(), image.shape.bytes(), cudaMemcpyDeviceToHost);
  return result;
}

Image Stream::download_used_part(const DeviceImage& buffer) {
  std::optional<Image> result = image_within_reach(buffer.shape);
  if (!result) return download(buffer);
  begin_stage("download");
  copy({.to = result->data(),
        .from = buffer.buffer.as<void>(),
        .row_bytes = buffer.shape.bytes(),
        .is_counted = true});
  return std::move(*result);
}

const DeviceWeights& Stream::weights_of(const network::Model& model) {
  return device_.weights().of(model, [&] { return DeviceWeights(model.network, get()); });
}

std::function<const void*()> Stream::read_back(const void* on_device, std::size_t bytes) {
  const std::shared_ptr<void> value = hold(bytes);
  transfer(value.get(), on_device, bytes, cudaMemcpyDeviceToHost);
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
  } else if (stage_names_.back() == name) {
    return;
  }
  if (stage_names_.size() - starts_.size() == kMostReadings - 1) wait();
  read_clock();
  stage_names_.push_back(name);
  if (stage_names_.size() > 1) {
    nvtxRangePop();
  } else {
    ++device_.busy_streams();
  }
  nvtxRangePushA(name.c_str());
}

std::vector<StageTime> Stream::finish() {
  device_.make_current();
  if (!is_idle_) wait();
  const DeviceClock::Anchor anchor = device_.clock().anchor();
  std::vector<StageTime> stages;
  for (std::size_t i = 0; i < stage_names_.size(); ++i) {
    const double start_ms = anchor.time_of(starts_[i]);
    const double end_ms = anchor.time_of(i + 1 < starts_.size() ? starts_[i + 1] : end_);
    stages.push_back({stage_names_[i], start_ms, end_ms - start_ms});
  }
  end_run();
  return stages;
}

void Stream::abandon() noexcept {
  launches_.drop();
  stop_->set(true);
  cudaStreamSynchronize(stream_.get());
  cudaGetLastError();
  end_run();
}

void Stream::read_clock() {
  queue_clock_reading(launches(), new_readings_.get() + stage_names_.size() - starts_.size());
}

// Waking a thread takes longer than most kernels do. So while the GPU has little to do, and cores
// are likely to be free, a wait starts by spinning.
void Stream::wait() {
  constexpr int kMostBusyStreams = 2;
  constexpr double kLongestSpinMs = 2;
  read_clock();
  check(cudaEventRecord(waited_for_.get(), get()), "running the pipeline");
  memory_.release_held();
  cudaError_t status = cudaErrorNotReady;
  for (const double end_ms = now_ms() + kLongestSpinMs;
       status == cudaErrorNotReady && device_.busy_streams() <= kMostBusyStreams &&
       now_ms() < end_ms;) {
    status = cudaEventQuery(waited_for_.get());
  }
  cudaGetLastError();
  if (status == cudaErrorNotReady) status = cudaEventSynchronize(waited_for_.get());
  check(status, "running the pipeline");
  const std::uint64_t* reading = new_readings_.get();
  while (starts_.size() < stage_names_.size()) starts_.push_back(*reading++);
  end_ = *reading;
  is_idle_ = true;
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
  starts_.clear();
  in_transit_.clear();
  is_idle_ = true;
  memory_.release_held();
  device_.pool().mark_idle(stream_.get());
  ++waits_;
}

}  // namespace cytomill::gpu
