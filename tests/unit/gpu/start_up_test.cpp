// What can be checked of the GPU back end on a machine that only compiles it.

#include <array>

#include "codec/codec.h"
#include "codec/jpeg/jpeg.h"
#include "gpu/gpu_backend.h"
#include "gpu/self_test.h"
#include "tests/unit/support/hooked_backend.h"
#include "tests/unit/support/support.h"

namespace cytomill::test {
namespace {

TEST(CudaBuild, HasAKernelForEveryStep) {
  expect_catalogued(gpu_step_names(), true);
}

// Decodes a coarser copy of each file.
class WrongDecoder final : public BatchDecoder {
 public:
  explicit WrongDecoder(Backend& backend) : right_(backend.make_decoder()) {}

  [[nodiscard]] std::string_view name() const override { return "wrong"; }
  [[nodiscard]] std::size_t batch_size(std::size_t) const override { return 1; }
  Batch decode(std::span<const Source* const> sources) override {
    const std::string file = encode_jpeg(cytomill::decode(*sources[0]), {60, {1, 1}});
    const Source coarser = inspect_file(file);
    return right_->decode(std::array{&coarser});
  }

 private:
  std::unique_ptr<BatchDecoder> right_;
};

TEST(CudaBuild, TakesWrongJpegPixelsForAFault) {
  HookedBackend backend([](HookedBackend::Action, int) {});
  WrongDecoder decoder(backend);
  EXPECT_THAT(gpu::find_decoder_fault(decoder, *backend.make_lane()),
              ::testing::HasSubstr("pixels differ"));
}

}  // namespace
}  // namespace cytomill::test
