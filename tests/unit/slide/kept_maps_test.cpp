// A slide keeps its network's maps where there is room, and its results do not depend on that.

#include <atomic>
#include <cmath>

#include "pipeline/recipes/recipes.h"
#include "server/slides/scheduled_tiles.h"
#include "tests/unit/slide/tiled_runs.h"
#include "tests/unit/support/hooked_backend.h"
#include "tests/unit/support/support.h"

namespace cytomill::test {
namespace {

using ::testing::AllOf;
using ::testing::Gt;
using ::testing::Le;
using Action = HookedBackend::Action;

// The sides are odd, so that no row of a tile or window ends on a boundary that suits vectors.
constexpr int kTile = 117;
constexpr int kTiles = 4 * 2;
constexpr Shape kSlide = {Type::kU8, 451, 203, 3};
constexpr std::uint64_t kTileBytes = 3 * kTile * kTile;

// Rows of nuclei that touch, so that clumps reach further than a tile's first window.
Image dense_tissue(bool is_fluorescent = false) {
  constexpr std::array kNucleus = {70, 40, 120};
  constexpr std::array kTissue = {235, 190, 215};
  return draw(kSlide, [&](int x, int y, int channel) {
    const bool is_nucleus = std::hypot(x % 22 - 11, y % 57 - 30) < 13;
    return (is_nucleus != is_fluorescent ? kNucleus : kTissue).at(channel);
  });
}

std::string recipe(const char* name) {
  return std::string(find_recipe(name).text);
}

const Execution& nuclei_in_one_piece() {
  static const Execution execution = in_one_piece(recipe("nuclei-he"), dense_tissue());
  return execution;
}

void do_nothing(Action, int) {}

using KeptMaps = OnEachBackend;
INSTANTIATE_TEST_SUITE_P(On, KeptMaps, ::testing::ValuesIn(kFastBackends), name_of_parameter);

TEST_P(KeptMaps, SpareTilesInDenseTissueASecondRunOfTheNetwork) {
  const Tiled actual = in_tiles(backend(), recipe("nuclei-he"), dense_tissue(), kTile);
  EXPECT_TRUE(identical(actual.execution, nuclei_in_one_piece()));
  EXPECT_THAT(actual.runs.at("watershed"), AllOf(Gt(kTiles), Le(2 * kTiles)));
  EXPECT_EQ(actual.runs.at("infer"), kTiles);
  for (const DeviceStatus& device : backend().devices()) EXPECT_EQ(device.used_bytes, 0);
}

TEST_P(KeptMaps, ServeTheLaterPassesOfOtherRecipes) {
  for (const char* name : {"ihc", "cells", "nuclei-fluorescence"}) {
    SCOPED_TRACE(name);
    const Image image = dense_tissue(name != std::string("ihc"));
    const Tiled actual = in_tiles(backend(), recipe(name), image, kTile);
    EXPECT_TRUE(identical(actual.execution, in_one_piece(recipe(name), image)));
    EXPECT_GT(std::get<Table>(actual.execution.outputs.back()).rows(), 20);
    EXPECT_EQ(actual.runs.at("infer"), kTiles);
  }
}

TEST_P(KeptMaps, AreNotCopiedIfOnePassIsAllThatReadsThem) {
  const Tiled actual = in_tiles(backend(), "infer model=nuclei-he", dense_tissue(), kTile);
  EXPECT_EQ(actual.runs.at("infer"), kTiles);
  EXPECT_FALSE(actual.runs.contains("crop"));
}

TEST_P(KeptMaps, AreReadWholeIntoAResult) {
  const std::string pipeline =
      "infer model=nuclei-he as maps | stats as s | convert from=maps offset=(s.min)";
  const Tiled actual = in_tiles(backend(), pipeline, dense_tissue(), kTile);
  EXPECT_TRUE(identical(actual.execution, in_one_piece(pipeline, dense_tissue())));
  EXPECT_EQ(actual.runs.at("infer"), kTiles);
}

class KeptMapsOnTheCpu : public BackendTest {
 protected:
  void SetUp() override { use_backend("cpu"); }
};

TEST_F(KeptMapsOnTheCpu, TakeAQuarterOfASmallSpoolAndAreComputedAgainElsewhere) {
  const Tiled actual = in_tiles(backend(), recipe("nuclei-he"), dense_tissue(), kTile,
                                {.spool_bytes = 4 * kSlide.bytes()});
  EXPECT_TRUE(identical(actual.execution, nuclei_in_one_piece()));
  EXPECT_GT(actual.runs.at("infer"), kTiles);
}

TEST_F(KeptMapsOnTheCpu, ChangeNothingWhereClumpsOrThicknessAreBeyondTheOverlap) {
  HookedBackend without_room(do_nothing, 0, 0);
  const Image image = cropped(dense_tissue(), {0, 0, 150, 70});
  for (const std::string& pipeline :
       {recipe("nuclei-he"), std::string("infer model=nuclei-he as maps | channel index=0 | "
                                         "threshold | label | measure intensity=maps")}) {
    const auto run_on = [&](Backend& each) {
      return in_tiles(each, pipeline, image, 76, {.overlap = 2}).execution;
    };
    const Execution actual = run_on(backend());
    EXPECT_THAT(actual.warnings, ::testing::Contains(::testing::HasSubstr("overlap")));
    EXPECT_TRUE(identical(actual, run_on(without_room))) << pipeline;
  }
}

TEST(KeptMapsOnAShelf, AreComputedAgainOnlyWhereItHadNoRoom) {
  std::vector<std::int64_t> runs;
  for (const std::uint64_t bytes : {0 * kTileBytes, 5 * kTileBytes, 8 * kTileBytes}) {
    HookedBackend backend(do_nothing, 0, bytes);
    const Tiled actual = in_tiles(backend, recipe("nuclei-he"), dense_tissue(), kTile);
    EXPECT_TRUE(identical(actual.execution, nuclei_in_one_piece())) << bytes;
    EXPECT_TRUE(backend.shelf()->has_room(bytes));
    runs.push_back(actual.runs.at("infer"));
  }
  EXPECT_THAT(runs, ::testing::ElementsAre(2 * kTiles, Gt(kTiles), kTiles));
}

Execution nuclei_on_a_server(const std::vector<BackendOptions>& devices) {
  Scheduler scheduler({.backends = devices, .max_queue = 10, .max_queue_bytes = 1 << 30});
  const Config config;
  const CallState call;
  std::counting_semaphore<> lanes(1);
  ScheduledTileExecutor executor(config, scheduler, *devices.front().backend, lanes, call);
  return in_tiles(executor, recipe("nuclei-he"), dense_tissue(), kTile).execution;
}

TEST(KeptMapsOnAShelf, GiveWayToARequestThatRunsOutOfMemory) {
  constexpr std::uint64_t kShelfBytes = 100 * kTileBytes;
  // The first fails while maps are being put there, and the second while they are being read.
  for (const int failing : {kTiles / 2, kTiles + 2}) {
    Shelf* shelf = nullptr;
    int finished = 0;
    std::vector<bool> was_empty;  // At the failure, and as the request began again.
    const auto run_out_once = [&](Action action, int) {
      if (action == Action::kWait) ++finished;
      if (action != Action::kAllocate || finished != failing || was_empty.size() == 2) return;
      was_empty.push_back(shelf->has_room(kShelfBytes));
      if (was_empty.size() == 1) throw Error(ErrorCode::kOutOfMemory, "out of memory");
    };
    HookedBackend backend(run_out_once, 0, kShelfBytes);
    shelf = backend.shelf();
    EXPECT_TRUE(identical(nuclei_on_a_server({{&backend}}), nuclei_in_one_piece())) << failing;
    EXPECT_THAT(was_empty, ::testing::ElementsAre(false, true));
    EXPECT_TRUE(shelf->has_room(kShelfBytes));
  }
}

TEST(KeptMapsOnAShelf, AreNotKeptIfTilesGoToSeveralGpus) {
  constexpr std::uint64_t kShelfBytes = 100 * kTileBytes;
  std::vector<Shelf*> shelves;
  std::atomic<bool> stayed_empty = true;
  const auto look = [&](Action, int) {
    for (const Shelf* shelf : shelves) {
      if (!shelf->has_room(kShelfBytes)) stayed_empty = false;
    }
  };
  HookedBackend first(look, 0, kShelfBytes);
  HookedBackend second(look, 1, kShelfBytes);
  shelves = {first.shelf(), second.shelf()};
  EXPECT_TRUE(identical(nuclei_on_a_server({{&first}, {&second}}), nuclei_in_one_piece()));
  EXPECT_TRUE(stayed_empty);
}

}  // namespace
}  // namespace cytomill::test
