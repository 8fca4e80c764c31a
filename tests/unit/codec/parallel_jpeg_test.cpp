// The GPU's JPEG decoder against libjpeg-turbo. Each test runs on a GPU, and on the host, where the
// sanitizers see the same bytes go through the same code.

#include <algorithm>
#include <deque>
#include <random>

#include "codec/codec.h"
#include "codec/jpeg/parallel/huffman.h"
#include "codec/jpeg/tiles.h"
#include "sample/smear.h"
#include "tests/unit/support/host_jpeg.h"
#include "tests/unit/support/support.h"

namespace cytomill::test {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

constexpr Subsampling kSubsamplings[] = {{1, 1}, {2, 1}, {1, 2}, {2, 2}};

// A grid of tiles that are all different.
struct Tiles {
  Tiles(const Shape& tile, int columns, int rows, const JpegOptions& options)
      : grid{{tile, options.subsampling}, columns, rows} {
    for (int cell = 0; cell < columns * rows; ++cell)
      files.push_back(encode_jpeg(textured(tile, cell), options));
  }

  [[nodiscard]] std::optional<JpegTiles> gather(std::string_view tables = "") const {
    return gather_jpeg_tiles(grid, tables,
                             std::vector<std::string_view>(files.begin(), files.end()));
  }

  [[nodiscard]] Image decoded_one_by_one() const {
    const Shape& tile = grid.frame.stored;
    Image image =
        draw(grid.area.shape(tile), [&](int, int, int) { return tile.channels == 3 ? 255 : 0; });
    for (int cell = 0; cell < std::ssize(files); ++cell) {
      if (files[cell].empty()) continue;
      paste(decode_jpeg(files[cell], std::pmr::new_delete_resource()),
            {cell % grid.columns * tile.width, cell / grid.columns * tile.height}, image,
            grid.area.corner());
    }
    return image;
  }

  JpegGrid grid;
  std::vector<std::string> files;
};

class ParallelJpeg : public BackendTest, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "gpu") use_backend("gpu");
  }

  void add(std::string file, int orientation = 1) {
    Source& source = sources_.emplace_back(inspect_file(files_.emplace_back(std::move(file))));
    source.orientation = orientation;
    if (swaps_axes(orientation)) std::swap(source.shape.width, source.shape.height);
    expected_.emplace_back([&source] { return decode(source); });
  }

  // As a server receives it: its header, and then pieces of the lengths that `next_length` gives.
  void add_in_pieces(std::string file, const std::function<std::size_t()>& next_length) {
    add(std::move(file));
    Source& source = sources_.back();
    expected_.back() = [whole = source] { return decode(whole); };
    std::string_view rest = as_plain_jpeg(source.bytes).value_or(PlainJpeg{}).scan;
    source.bytes.remove_suffix(rest.size());
    source.rest.bytes = rest.size();
    std::vector<std::string_view>& pieces = pieces_.emplace_back();
    for (; !rest.empty(); rest.remove_prefix(pieces.back().size()))
      pieces.push_back(rest.substr(0, next_length()));
    source.rest.pieces = pieces;
  }

  void add(Tiles tiles, const Rect& area) {
    tiles.grid.area = area;
    std::optional<JpegTiles> gathered = tiles.gather();
    if (!gathered) FAIL() << "the tiles were not gathered";
    sources_.push_back({.shape = area.shape(tiles.grid.frame.stored),
                        .bytes = {},
                        .jpeg_tiles = &tiles_.emplace_back(std::move(*gathered))});
    expected_.emplace_back([tiles] { return tiles.decoded_one_by_one(); });
  }

  // Decodes all that was added as one batch, and says which ones the decoder took. libjpeg-turbo
  // must accept each of those, and give the same pixels.
  std::vector<bool> decode_batch() {
    std::vector<const Source*> batch;
    batch.reserve(sources_.size());
    for (const Source& source : sources_) batch.push_back(&source);
    std::vector<bool> taken;
    for (const std::optional<Image>& image :
         GetParam() == "gpu" ? decode_on_gpu(batch) : decode_as_a_gpu_does(batch)) {
      const std::size_t i = taken.size();
      taken.push_back(image.has_value());
      if (!image) continue;
      EXPECT_TRUE(identical(*image, expected_[i]()))
          << "image " << i << ", " << to_string(sources_[i].shape);
    }
    sources_.clear();
    expected_.clear();
    files_.clear();
    return taken;
  }

 private:
  std::vector<std::optional<Image>> decode_on_gpu(std::span<const Source* const> batch) {
    const std::unique_ptr<BatchDecoder> decoder = backend().make_decoder();
    const std::unique_ptr<Lane> lane = backend().make_lane();
    std::vector<std::optional<Image>> images;
    for (BackendValuePtr& decoded : decoder->decode(batch).images) {
      images.emplace_back();
      if (decoded) images.back() = std::get<Image>(lane->fetch(*lane->load(std::move(decoded))));
    }
    lane->finish();
    return images;
  }

  std::deque<std::string> files_;
  std::deque<std::vector<std::string_view>> pieces_;
  std::deque<JpegTiles> tiles_;
  std::deque<Source> sources_;
  std::vector<std::function<Image()>> expected_;
};

INSTANTIATE_TEST_SUITE_P(On, ParallelJpeg, ::testing::Values("host", "gpu"),
                         [](const auto& place) { return place.param; });

// Noise at the highest quality has the longest codes, and blocks that end with no end-of-block
// code.
std::vector<std::string> files_of_each_kind() {
  std::mt19937 random(5);
  std::vector<std::string> files;
  for (const int channels : {1, 3}) {
    const Shape shape{Type::kU8, 107, 75, channels};
    const auto stripes = [](int x, int, int) { return 255 * (x / 16 % 2); };
    for (const Image& image : {textured(shape), draw(shape, stripes),
                               draw(shape, [&](int, int, int) { return 255 * (random() % 2); })}) {
      const Subsampling halved = channels == 3 ? Subsampling{2, 2} : Subsampling{};
      for (const JpegOptions& options :
           {JpegOptions{100}, {90, halved}, {5, halved, 1}, {100, halved, 7}})
        files.push_back(encode_jpeg(image, options));
    }
  }
  return files;
}

TEST_P(ParallelJpeg, TakesEverySizeAndSubsamplingInMixedBatches) {
  for (const auto& [width, height] :
       {std::pair{5, 1}, {6, 17}, {32, 32}, {33, 47}, {64, 33}, {49, 64}, {250, 130}}) {
    for (const int quality : {5, 50, 90, 100}) {
      add(encode_jpeg(textured({Type::kU8, width, height, 1}), {quality}));
      for (const Subsampling subsampling : kSubsamplings) {
        add(encode_jpeg(textured({Type::kU8, width, height, 3}),
                        {quality, subsampling, quality == 50 ? 2 : 0}));
      }
    }
  }
  for (std::string& file : files_of_each_kind()) add(std::move(file));
  EXPECT_THAT(decode_batch(), Each(true));
}

// These have more pieces than a group takes, and the last more than one round of sums does.
TEST_P(ParallelJpeg, TakesLongScans) {
  const Image smear = draw_smear(1283, 969);
  for (const JpegOptions& options : {JpegOptions{75, {2, 1}}, {90, {2, 2}, 81}, {90, {2, 2}, 1}})
    add(encode_jpeg(smear, options));
  add(encode_jpeg(Image::zeros({Type::kU8, 2000, 1600, 3}), {90, {2, 2}}));
  const std::string longest = encode_jpeg(smear, {100});
  ASSERT_GT(longest.size(), 4096 * 128);
  add(longest);
  EXPECT_THAT(decode_batch(), Each(true));
}

TEST_P(ParallelJpeg, AppliesEveryOrientation) {
  for (int orientation = 1; orientation <= 8; ++orientation) {
    add(encode_jpeg(textured({Type::kU8, 75, 41, 3}), {90, {2, 1}}), orientation);
    add(encode_jpeg(textured({Type::kU8, 75, 41, 1}), {90}), orientation);
  }
  EXPECT_THAT(decode_batch(), Each(true));
}

TEST_P(ParallelJpeg, DeclinesIrregularFilesAndDecodesTheirNeighbours) {
  const Image smear = draw_smear(200, 150);
  const std::string file = encode_jpeg(smear, {90, {2, 2}, 2});
  std::string misnumbered = file;
  misnumbered[file.find("\xFF\xD1") + 1] = '\xD5';
  add(file);
  add(file.substr(0, file.size() / 2));
  add(misnumbered);
  add(file.substr(0, file.find("\xFF\xD3")) + "\xFF\xD9");
  add(std::string(file).insert(file.size() - 2, "x"));
  add(encode_jpeg(smear, {90, {4, 1}}));
  add(encode_jpeg(textured({Type::kU8, 4, 64, 3}), {90, {2, 2}}));
  add(file + "bytes after the end marker");
  EXPECT_THAT(decode_batch(), ElementsAre(true, false, false, false, false, false, false, true));
}

// With larger quantisation steps, the same codes stand for what no pixels give.
TEST_P(ParallelJpeg, DeclinesCoefficientsOnWhichLibjpegsOwnVersionsDiffer) {
  std::string file = encode_jpeg(textured({Type::kU8, 64, 64, 1}), {100});
  const std::size_t steps = file.find("\xFF\xDB") + 5;
  for (const char step : {'\x02', '\x7F'}) add(file.replace(steps + 1, 63, 63, step));
  EXPECT_THAT(decode_batch(), ElementsAre(true, false));
}

std::string damaged(std::string file, std::mt19937& random) {
  const std::size_t scan = file.find("\xFF\xDA") + 14;
  const std::size_t at = scan + random() % (file.size() - 2 - scan);
  const std::size_t count = std::min<std::size_t>(1 + random() % 200, file.size() - 2 - at);
  const auto flip = [&](std::size_t i) {
    file[i] = static_cast<char>(file[i] ^ 1 << random() % 8);
  };
  switch (random() % 6) {
    case 0: file.replace(at, count, count, '\0'); break;
    case 1: file.erase(at, count); break;
    case 2: file.insert(at, file.substr(at, count)); break;
    case 3: flip(2 + random() % scan); break;
    default: flip(at);
  }
  return file;
}

TEST_P(ParallelJpeg, TakesTheSameFilesHoweverTheyAreCutIntoPieces) {
  std::mt19937 random(7);
  for (const std::string& whole : files_of_each_kind()) {
    for (const std::string& file :
         {whole, whole.substr(0, whole.size() - 1), whole.substr(0, whole.size() - 40)}) {
      add(file);
      for (const std::size_t longest : {1, 2, 300})
        add_in_pieces(file, [&] { return 1 + random() % longest; });
      const std::vector<bool> taken = decode_batch();
      EXPECT_THAT(taken, ::testing::Each(taken.front()));
      EXPECT_TRUE(file == whole || !taken.front());
    }
  }
}

TEST_P(ParallelJpeg, TakesADamagedFileOnlyIfLibjpegGivesTheSamePixels) {
  constexpr int kCopies = 150;
  std::mt19937 random(6);
  std::vector<bool> taken;
  for (const std::string& whole : files_of_each_kind()) {
    for (int copy = 0; copy < kCopies; ++copy) {
      const std::string file = damaged(whole, random);
      try {
        inspect_file(file, 1 << 20);
      } catch (const Error&) {
        continue;  // The server refuses it before any decoder sees it.
      }
      add(file);
    }
    std::ranges::copy(decode_batch(), std::back_inserter(taken));
  }
  EXPECT_GT(std::ranges::count(taken, true), 500);
  EXPECT_GT(std::ranges::count(taken, false), 2000);
}

TEST_P(ParallelJpeg, GivesEachTileThePixelsThatItHasAlone) {
  for (const auto& [channels, subsampling] :
       {std::pair{1, Subsampling{1, 1}}, {3, {1, 1}}, {3, {2, 1}}, {3, {1, 2}}, {3, {2, 2}}}) {
    for (const int restart_interval : {0, 2}) {
      const Shape tile{Type::kU8, 48, 32, channels};
      Tiles tiles(tile, 5, 4, {85, subsampling, restart_interval});
      tiles.files[0].clear();
      tiles.files[11].clear();
      tiles.files[7] = encode_jpeg(textured(tile), {50, subsampling});
      add(tiles, {0, 0, 5 * 48, 4 * 32});
      add(tiles.files[1]);
      add(tiles, {47, 13, 4 * 48 + 2, 3 * 32 + 1});
      add(tiles, {6, 0, 5 * 48, 4 * 32});
    }
  }
  EXPECT_THAT(decode_batch(), Each(true));
}

TEST_P(ParallelJpeg, DrawsBlankTilesAndDeclinesAnAreaWithADamagedOne) {
  Tiles tiles({Type::kU8, 48, 32, 3}, 2, 1, {80});
  tiles.files[1].erase(tiles.files[1].size() - 60, 20);
  add(tiles, {0, 0, 96, 32});
  EXPECT_THAT(decode_batch(), ElementsAre(false));
  tiles.files = {"", ""};
  add(tiles, {0, 0, 96, 32});
  EXPECT_THAT(decode_batch(), ElementsAre(true));
}

TEST(JpegTiles, AreNotGatheredIfOneIsNotWhatTheFileSays) {
  constexpr Shape kTile{Type::kU8, 48, 32, 3};
  Tiles tiles(kTile, 3, 1, {80});
  const std::string whole = tiles.files[1];
  EXPECT_FALSE(tiles.gather(whole));
  EXPECT_TRUE(tiles.gather("\xFF\xD8\xFF\xD9"));
  EXPECT_FALSE(tiles.gather("\xFF\xD8stray\xFF\xD9"));
  // libtiff refuses a sequential scan that claims to leave out low bits.
  std::string approximate = whole;
  approximate[whole.find("\xFF\xDA") + 13] = 1;
  for (const std::string& other :
       {encode_jpeg(textured({Type::kU8, 48, 48, 3}), {80}),
        encode_jpeg(textured(kTile), {80, {2, 2}}),
        encode_jpeg(textured(kTile.plane(Type::kU8)), {80}), whole.substr(0, 100), approximate}) {
    tiles.files[1] = other;
    EXPECT_FALSE(tiles.gather());
  }
}

TEST(JpegCodes, HaveNoLookupIfMoreAreStatedThanFit) {
  const auto has_lookup = [](const std::array<std::uint8_t, 16>& counts) {
    return jpeg::make_lookup({counts}, jpeg::CodeKind::kAc).has_value();
  };
  EXPECT_TRUE(has_lookup({1, 1}));
  EXPECT_FALSE(has_lookup({1, 2}));
  EXPECT_FALSE(has_lookup({255}));
  EXPECT_FALSE(has_lookup({1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 200, 200}));
}

}  // namespace
}  // namespace cytomill::test
