#include <array>

#include "codec/jpeg/mosaic.h"
#include "tests/unit/support/support.h"

namespace cytomill::test {
namespace {

using ::testing::ElementsAre;

// A grid of tiles that are all different.
struct Tiles {
  Tiles(const Shape& tile, int columns, int rows, const JpegOptions& options)
      : mosaic{{tile, options.subsampling}, columns, rows} {
    for (int cell = 0; cell < columns * rows; ++cell)
      files.push_back(encode_jpeg(textured(tile, cell), options));
  }

  bool stack(int strips, std::string_view tables = "") {
    const std::vector<std::string_view> views(files.begin(), files.end());
    auto stacked =
        stack_tiles(mosaic.tiling, tables, views, strips, std::pmr::new_delete_resource());
    if (stacked) mosaic.strips = std::move(*stacked);
    return stacked.has_value();
  }

  [[nodiscard]] std::vector<std::vector<int>> cells_by_strip() const {
    std::vector<std::vector<int>> cells;
    cells.reserve(mosaic.strips.size());
    for (const Mosaic::Strip& strip : mosaic.strips) cells.push_back(strip.cells);
    return cells;
  }

  [[nodiscard]] Image decoded_one_by_one() const {
    const Shape& tile = mosaic.tiling.tile;
    Image image =
        draw(mosaic.area.shape(tile), [&](int, int, int) { return tile.channels == 3 ? 255 : 0; });
    for (int cell = 0; cell < std::ssize(files); ++cell) {
      if (files[cell].empty()) continue;
      paste(decode_jpeg(files[cell], std::pmr::new_delete_resource()),
            {cell % mosaic.columns * tile.width, cell / mosaic.columns * tile.height}, image,
            mosaic.area.corner());
    }
    return image;
  }

  Mosaic mosaic;
  std::vector<std::string> files;
};

constexpr Shape kTile{Type::kU8, 48, 32, 3};

TEST(Mosaic, AStripHasItsTilesPixels) {
  for (const auto& [channels, across] : {std::pair{1, 1}, {3, 1}, {3, 2}}) {
    Tiles tiles({Type::kU8, 48, 32, channels}, 1, 19, {80, {across, 1}});
    tiles.mosaic.area = {0, 0, 48, 19 * 32};
    ASSERT_TRUE(tiles.stack(1));
    ASSERT_EQ(tiles.mosaic.strips.size(), 1);
    EXPECT_TRUE(identical(decode_jpeg(tiles.mosaic.strips[0].file, std::pmr::new_delete_resource()),
                          tiles.decoded_one_by_one()));
  }
}

TEST(Mosaic, TilesShareAStripOnlyIfTheyShareTheirHeaders) {
  Tiles tiles(kTile, 3, 3, {80});
  tiles.files[1].clear();
  ASSERT_TRUE(tiles.stack(2));
  EXPECT_THAT(tiles.cells_by_strip(),
              ElementsAre(ElementsAre(0, 2, 3, 4), ElementsAre(5, 6, 7, 8)));
  tiles.files[3] = encode_jpeg(textured(kTile), {50});
  tiles.files[7] = tiles.files[8] = encode_jpeg(textured(kTile), {80, {}, 2});
  ASSERT_TRUE(tiles.stack(2));
  EXPECT_THAT(tiles.cells_by_strip(),
              ElementsAre(ElementsAre(0, 2), ElementsAre(3), ElementsAre(4, 5, 6), ElementsAre(7),
                          ElementsAre(8)));
}

TEST(Mosaic, IsNotMadeIfATileIsCutShortOrIsNotWhatTheFileSays) {
  Tiles tiles(kTile, 3, 1, {80});
  const std::string whole = tiles.files[1];
  for (std::size_t size = 1; size < whole.size(); ++size) {
    tiles.files[1] = whole.substr(0, size);
    ASSERT_FALSE(tiles.stack(1)) << size;
  }
  for (const std::string& other :
       {encode_jpeg(textured({Type::kU8, 48, 48, 3}), {80}),
        encode_jpeg(textured(kTile), {80, {2, 2}}),
        encode_jpeg(textured(kTile.plane(Type::kU8)), {80}), whole + whole,
        std::string(whole).insert(whole.size() - 50, "\xFF\xD0")}) {
    tiles.files[1] = other;
    EXPECT_FALSE(tiles.stack(1));
  }
  tiles.files[1] = whole;
  EXPECT_FALSE(tiles.stack(1, whole));
  EXPECT_TRUE(tiles.stack(1, "\xFF\xD8\xFF\xD9"));
}

class GpuMosaic : public BackendTest {
 protected:
  void SetUp() override { use_jpeg_engines(decoder_); }

  // In one batch with a file, which must not suffer for it.
  void expect_libjpegs_pixels(Tiles& tiles, const Rect& area) {
    tiles.mosaic.area = area;
    ASSERT_TRUE(tiles.stack(backend().mosaic_strips()));
    const Source part{
        .shape = area.shape(tiles.mosaic.tiling.tile), .bytes = {}, .mosaic = &tiles.mosaic};
    const Source file = inspect_jpeg(tiles.files.back());
    ASSERT_TRUE(backend().decodes(part));
    std::vector<BackendValuePtr> images = decoder_->decode(std::array{&part, &file}).images;
    ASSERT_TRUE(images[0] && images[1]);
    const auto lane = backend().make_lane();
    const Data mosaic = lane->fetch(*lane->load(std::move(images[0])));
    const Data alone = lane->fetch(*lane->load(std::move(images[1])));
    lane->finish();
    EXPECT_TRUE(identical(std::get<Image>(mosaic), tiles.decoded_one_by_one()));
    EXPECT_TRUE(identical(std::get<Image>(alone),
                          decode_jpeg(file.bytes, std::pmr::new_delete_resource())));
  }

 private:
  std::unique_ptr<BatchDecoder> decoder_;
};

TEST_F(GpuMosaic, EqualsLibjpegTurboOnEachTileAlone) {
  for (const auto& [channels, subsampling] :
       {std::pair{1, Subsampling{1, 1}}, {3, {1, 1}}, {3, {2, 1}}, {3, {1, 2}}, {3, {2, 2}}}) {
    for (const int restart_interval : {0, 2}) {
      Tiles tiles({Type::kU8, 48, 32, channels}, 9, 8, {85, subsampling, restart_interval});
      tiles.files[0].clear();
      tiles.files[31].clear();
      expect_libjpegs_pixels(tiles, {0, 0, 9 * 48, 8 * 32});
      expect_libjpegs_pixels(tiles, {47, 13, 8 * 48 + 2, 7 * 32 + 1});
    }
  }
}

TEST_F(GpuMosaic, TakesLargeAreasInTheTallestStrips) {
  Tiles tiles({Type::kU8, 32, 1024, 3}, 16 * backend().mosaic_strips() + 1, 1, {90, {2, 2}});
  expect_libjpegs_pixels(tiles, {0, 0, 32 * tiles.mosaic.columns, 1024});
}

}  // namespace
}  // namespace cytomill::test
