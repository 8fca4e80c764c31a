#pragma once

// The interface that the gpu, cpu and reference back ends implement. A back end has no threads or
// queues of its own: the server's scheduler gives each lane and each batch decoder a thread.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <memory_resource>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/base/clock.h"
#include "core/image/deflated_mask.h"
#include "core/image/image.h"
#include "core/image/label_runs.h"
#include "core/image/partial.h"
#include "core/image/rect.h"
#include "core/image/source.h"
#include "core/image/table.h"
#include "pipeline/execute/shelf.h"
#include "pipeline/language/program.h"

namespace cytomill {

// An image, mask, label image, table or partial result, wherever its back end keeps it.
class BackendValue {
 public:
  virtual ~BackendValue() = default;
};

using BackendValuePtr = std::unique_ptr<BackendValue>;

// An image that a lane puts together from images on its back end's shelf, which are not masks. It
// is 0 where there are none.
struct Mosaic final : BackendValue {
  struct Piece {
    SharedValue image;
    Rect area;  // Where the whole of that image lies. It overlaps the mosaic, and may reach beyond.
  };

  Shape shape;
  std::vector<Piece> pieces;
};

// An input: decoded by the CPU, decoded by the back end's own BatchDecoder, or a Mosaic.
using Decoded = std::variant<Image, BackendValuePtr>;

// A result that outlasts its request. All but a ShelvedImage are in host memory.
using Data = std::variant<Image, Table, DeflatedMask, LabelRuns, Partial, ShelvedImage>;

// Reads a number that a step chose or counted. Before Lane::finish it may wait for the device.
using LazyValue = std::function<double()>;

struct StageResult {
  BackendValuePtr result;
  std::map<std::string, LazyValue> values{};  // By Step::value_name.
};

// Runs one request at a time, on one thread at a time. Its calls may only queue their work, in
// order; finish() or abandon() ends the request, and waits for all of it. A BackendValue may be
// destroyed as soon as the last call that reads it has returned.
class Lane {
 public:
  virtual ~Lane() = default;

  // Starts timing a stage, and ends the one before. A lane times its own uploads and downloads.
  virtual void begin_stage(const std::string& name) = 0;

  virtual BackendValuePtr load(Decoded input) = 0;
  // Converts a mask to u8 (0 and 255), or a one-channel image to a mask (non-zero is set).
  virtual BackendValuePtr convert(const BackendValue& from, Type to) = 0;
  // Runs one stage. `steps` is one step, or a chain that Backend::fused_length chose. `operands`
  // are those of Stage::operands, in the shapes that it lists, without any table.
  virtual StageResult run(std::span<const Step> steps,
                          std::span<const BackendValue* const> operands) = 0;
  // Brings a result to host memory. The caller must keep the data alive, and not read it, until the
  // request has ended.
  virtual Data fetch(const BackendValue& result) = 0;
  // Fetches a mask that is wanted only as a PNG file, or labels only as a TIFF file. They may
  // therefore come compressed.
  virtual Data fetch_for_file(const BackendValue& result) { return fetch(result); }
  // Copies an image to the back end's shelf, if it has one with room. Only later requests may read
  // it.
  virtual ShelvedImage shelve(const BackendValue& /*result*/) { return {}; }

  virtual std::vector<StageTime> finish() = 0;
  virtual void abandon() noexcept = 0;
};

// Decodes several requests' images at once, straight into the back end's memory. For one thread at
// a time. It must outlive the images that it returns.
class BatchDecoder {
 public:
  struct Batch {
    // One for each source. Null where the decoder declined or failed: the CPU then decodes that
    // image, or says what is wrong with it.
    std::vector<BackendValuePtr> images;
    StageTime time;
  };

  virtual ~BatchDecoder() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  // How many of the `waiting` requests to take. At least 1.
  [[nodiscard]] virtual std::size_t batch_size(std::size_t waiting) const = 0;
  // Returns when the images are complete. It takes only what the CPU would accept, and gives
  // the same pixels.
  virtual Batch decode(std::span<const Source* const> sources) = 0;
};

struct DeviceStatus {
  int index = 0;
  std::string name;
  bool decodes_jpeg = false;
  std::uint64_t budget_bytes = 0;
  std::uint64_t reserved_bytes = 0;  // Held by the pool, whether in use or not.
  std::uint64_t used_bytes = 0;
  std::uint64_t peak_bytes = 0;  // The most that was in use since the pool was last idle.
};

// The most memory that a step holds besides its operands and its result, whatever the pixels are.
// Count a growing array at three times its size, because reallocation holds both buffers. The
// memory tests and the GPU tests check each back end's figures against its allocator.
struct Scratch {
  double bytes = 0;
  // For each object, in a step that calls announce_objects().
  double bytes_per_object = 0;
};

// Where and how a back end keeps a request's results and scratch.
struct MemoryModel {
  // The device memory that its lanes share. 0 if it works in host memory.
  std::uint64_t device_bytes = 0;
  // By what factor its allocator may round a block up.
  double rounding = 1;
  // False if Lane::fetch shares a result's memory with its caller.
  bool copies_outputs = true;
};

// One device, or the host's cores, as something that runs plans. Thread-safe. It must outlive its
// lanes, its decoders and any images in its host memory.
class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  virtual std::unique_ptr<Lane> make_lane() = 0;

  // The scratch memory of a planned step whose arguments are all known.
  [[nodiscard]] virtual Scratch scratch_of(const Step& step) const = 0;
  [[nodiscard]] virtual MemoryModel memory_model() const { return {}; }

  // How many steps at the start of the chain this back end can run as one stage. At least 1.
  [[nodiscard]] virtual std::size_t fused_length(std::span<const Step> /*chain*/) const {
    return 1;
  }

  // Makes a batch decoder, or returns null if the CPU decodes everything for this back end.
  virtual std::unique_ptr<BatchDecoder> make_decoder() { return nullptr; }
  // Whether a source is worth offering to a batch decoder, judging by its header.
  [[nodiscard]] virtual bool decodes(const Source& /*source*/) const { return false; }
  // Whether its batch decoders take a slide's JpegTiles.
  [[nodiscard]] virtual bool decodes_jpeg_tiles() const { return false; }
  // Where the CPU should put the images that it decodes for this back end.
  virtual std::pmr::memory_resource* host_memory() { return std::pmr::new_delete_resource(); }

  // Null for a back end that works in host memory.
  virtual Shelf* shelf() { return nullptr; }

  [[nodiscard]] virtual std::vector<DeviceStatus> devices() const { return {}; }

  // These mark the start and end of a stage that runs on the calling thread, for the back end's
  // profiler.
  virtual void push_profiler_range(const char* /*name*/) const {}
  virtual void pop_profiler_range() const {}
};

}  // namespace cytomill
