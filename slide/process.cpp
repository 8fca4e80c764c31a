#include "slide/process.h"

#include <utility>

#include "core/base/cancellation.h"
#include "slide/slide_plan.h"

namespace cytomill::slide {

Summary process(Request request, SpoolFolder& folder, const Bounds& bounds, Host& host,
                Receiver& receiver) {
  const CancellationCheck check = [&host] { host.check(); };
  const CancellationScope scope(&check);
  Commission commission(std::move(request), folder, bounds, host);
  const Slide::Facts& facts = commission.pages.front()->facts();
  // A generous guess at what the passes keep of a pixel, in runs, masks and outlines.
  constexpr std::uint64_t kExpectedBytesPerPixel = 8;
  if (commission.tile != 0)
    folder.await_turn(kExpectedBytesPerPixel * commission.view().area().pixels());
  receiver.begin({facts.format, facts.levels, commission.view().level(), commission.view().area(),
                  commission.pixel_sizes_um.front(), commission.tile, commission.request.overlap,
                  commission.summary.results});
  if (commission.tile == 0) {
    run_in_one_piece(commission, host, receiver);
  } else {
    run_in_tiles(commission, folder, host, receiver);
  }
  return std::move(commission.summary);
}

}  // namespace cytomill::slide
