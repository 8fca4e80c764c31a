#pragma once

// How work is divided among threads, and where its memory comes from.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "core/base/cancellation.h"
#include "core/image/image.h"
#include "cpu/cpu_backend.h"
#include "cpu/network/convolution.h"
#include "cpu/runtime/block_pool.h"

namespace cytomill::cpu {

// A band is one thread's share of an image's rows, or of other numbered things.
struct Band {
  int index;
  int first;
  int end;
};

// The threads and memory that all lanes share. Thread-safe.
class Workspace {
 public:
  // Held while a lane computes. Such lanes divide the threads evenly, so a lone request gets all of
  // them, and on a busy server each request stays on its lane's own thread.
  class Claim {
   public:
    explicit Claim(Workspace& workspace) : claims_(workspace.claims_) { ++claims_; }
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim() { --claims_; }

   private:
    std::atomic<int>& claims_;
  };

  using BandWork = std::function<void(Band)>;

  explicit Workspace(const CpuOptions& options);
  ~Workspace();

  std::pmr::memory_resource* memory() { return &pool_; }
  Convolver& convolver() { return convolver_; }
  // The pixels start undefined.
  Image image(const Shape& shape) { return Image(shape, &pool_); }
  Image zeros(const Shape& shape) { return Image::zeros(shape, &pool_); }

  // Splits `length` rows, or other items, into bands. `pixels` is their total size. A band also
  // reads `halo` items on each side, so a wide halo makes for fewer bands. The division varies with
  // the load, so no result may depend on it.
  [[nodiscard]] std::vector<Band> bands(int length, std::int64_t pixels, int halo = 0) const;
  [[nodiscard]] std::vector<Band> bands(const Shape& shape, int halo = 0) const {
    return bands(shape.height, shape.pixels(), halo);
  }

  // Runs `work` on every band, and returns when all are done. It passes on an exception, and the
  // helping threads share this one's check for cancellation.
  void for_each(std::span<const Band> bands, const BandWork& work);

  template <class Work>
  void for_each_row(const Shape& shape, const Work& work) {
    for_each(bands(shape), [&](Band band) {
      for (int y = band.first; y < band.end; ++y) {
        cancellation_point(shape.width);
        work(y);
      }
    });
  }

 private:
  struct Threads;

  int thread_count_;
  std::int64_t least_band_pixels_;
  std::atomic<int> claims_ = 0;
  std::unique_ptr<Threads> threads_;
  BlockPool pool_;
  Convolver convolver_;
};

// An array of plain values in a workspace's memory. They start undefined.
template <class T>
class Buffer {
 public:
  Buffer(Workspace& workspace, std::size_t size)
      : items_(static_cast<T*>(workspace.memory()->allocate(size * sizeof(T), alignof(T))),
               Release{workspace.memory(), size}) {}

  [[nodiscard]] std::size_t size() const { return items_.get_deleter().size; }
  [[nodiscard]] T* data() const { return items_.get(); }
  [[nodiscard]] T* begin() const { return data(); }
  [[nodiscard]] T* end() const { return data() + size(); }
  T& operator[](std::size_t index) const { return data()[index]; }

 private:
  struct Release {
    std::pmr::memory_resource* memory;
    std::size_t size;
    void operator()(T* items) const { memory->deallocate(items, size * sizeof(T), alignof(T)); }
  };

  std::unique_ptr<T, Release> items_;
};

}  // namespace cytomill::cpu
