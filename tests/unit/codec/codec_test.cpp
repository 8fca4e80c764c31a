#include "codec/codec.h"

#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <random>

#include "codec/exif.h"
#include "codec/jpeg/jpeg.h"
#include "codec/jpeg/parallel/packer.h"
#include "codec/tiff/pyramid_reader.h"
#include "codec/tiff/pyramid_writer.h"
#include "core/base/mapped_file.h"
#include "tests/unit/support/host_jpeg.h"
#include "tests/unit/support/support.h"

namespace cytomill::test {
namespace {

using namespace std::string_literals;
using ::testing::HasSubstr;

constexpr Shape kColour{Type::kU8, 70, 50, 3};

std::string refusal_of(const std::string& file) {
  return refusal([&] { decode(inspect_file(file)); });
}

std::string colour_jpeg(int restart_interval = 0) {
  return encode_jpeg(textured(kColour), {90, {2, 2}, restart_interval});
}

TEST(Png, KeepsEverySample) {
  for (const Type type : {Type::kU8, Type::kU16}) {
    for (const int channels : {1, 3}) {
      const Image image = textured({type, 97, 45, channels});
      const std::string file = encode(image, Format::kPng);
      EXPECT_TRUE(identical(decode(inspect_file(file)), image));
    }
  }
}

TEST(Png, WritesAMaskWithOneBitAPixel) {
  const Image mask = textured({Type::kMask, 37, 9, 1});
  const std::string file = encode(mask, Format::kPng);
  EXPECT_EQ(file.at(24), 1);
  EXPECT_TRUE(identical(
      decode(inspect_file(file)),
      draw({Type::kU8, 37, 9, 1}, [&](int x, int y, int) { return 255 * sample_at(mask, x, y); })));
}

TEST(Png, KeepsMasksOfEveryDensityAndLength) {
  std::mt19937 random(2);
  std::vector<Shape> shapes = {{Type::kMask, 5000, 300, 1}, {Type::kMask, 1, 3000, 1}};
  for (int width = 1; width < 4400; width += 7) shapes.push_back({Type::kMask, width, 1, 1});
  for (const Shape& shape : shapes) {
    for (const double density : {0.0, 0.001, 0.05, 0.5, 0.999, 1.0}) {
      std::bernoulli_distribution is_set(density);
      const Image mask = draw(shape, [&](int, int, int) { return is_set(random); });
      const std::string file = encode(mask, Format::kPng);
      ASSERT_TRUE(
          identical(result_of(reference_backend(), "not | not", decode(inspect_file(file))), mask));
      if (shape.height == 300) {
        EXPECT_LT(file.size(), shape.bytes() * (density == 0.5 ? 1.05 : 0.35)) << density;
      }
    }
  }
}

TEST(Tiff, KeepsEverySample) {
  for (const Type type : {Type::kU8, Type::kU16, Type::kF32}) {
    for (const int channels : {1, 3}) {
      const Image image = textured({type, 397, 245, channels});
      const std::string file = encode(image, Format::kTiff);
      EXPECT_TRUE(identical(decode(inspect_file(file)), image));
    }
  }
}

TEST(Pyramid, HoldsAMaskOfAnyDensityAndItsMeansAtEveryLevel) {
  const std::filesystem::path path = ::testing::TempDir() + "pyramid-of-a-mask.tif";
  constexpr std::array kDensities = {0.0, 0.002, 0.3, 0.998, 1.0};
  std::mt19937 random(3);
  const Image mask = draw({Type::kMask, 5 * 512 + 37, 512 + 5}, [&](int x, int, int) {
    return std::bernoulli_distribution(kDensities.at(x / 512 % 5))(random);
  });
  std::ofstream(path).close();
  TiffPyramidWriter writer(path, mask.shape(), 0.499);
  writer.add(mask, {});
  writer.finish();

  const MappedFile file(path);
  const TiffPyramid pyramid = inspect_pyramid(file.bytes(), 0);
  ASSERT_EQ(pyramid.levels.size(), 4);
  EXPECT_DOUBLE_EQ(pyramid.source.pixel_size_um, 0.499);
  Image expected = result_of(reference_backend(), "convert to=u8", mask);
  for (const TiffLevel& level : pyramid.levels) {
    EXPECT_TRUE(identical(TiffLevelReader(file.bytes(), level)
                              .read(Rect::of(level.shape), std::pmr::new_delete_resource()),
                          expected));
    expected = halved(expected);
  }
  std::filesystem::remove(path);
}

TEST(Raw, PacksMasksFromTheHighestBitAndIgnoresSpareBits) {
  const std::string bytes = "\x80\xFF\x01\x00"s;
  const Image mask = decode(inspect_raw(bytes, {Type::kMask, 9, 2, 1}));
  EXPECT_TRUE(mask.is_set(0, 0) && mask.is_set(8, 0) && mask.is_set(7, 1));
  EXPECT_EQ(encode(mask, Format::kRaw), "\x80\x80\x01\x00"s);
}

TEST(Raw, RefusesWrongLayoutsAndValues) {
  const auto refused = [](const std::string& bytes, const Shape& shape) {
    return refusal([&] { decode(inspect_raw(bytes, shape)); });
  };
  EXPECT_THAT(refused("abc", {Type::kU16, 2, 1, 1}), HasSubstr("take 4 bytes, but 3 were sent"));
  EXPECT_THAT(refused("abcd", {Type::kU8, 1, 1, 4}), HasSubstr("1 or 3 channels, not 4"));
  EXPECT_THAT(refused("a", {Type::kMask, 1, 1, 3}), HasSubstr("1 channel, not 3"));
  EXPECT_THAT(refused("a", {Type::kU8, -1, -1, 1}), HasSubstr("1 or more"));
  EXPECT_THAT(refused("", {Type::kU8, 65536, 65536, 1}), HasSubstr("4294967296 pixels"));
  EXPECT_THAT(refused("", {Type::kU8, 1'000'001, 1, 1}), HasSubstr("1000000 pixels a side"));
  EXPECT_THAT(refused("\0\0\0\0\0\0\xC0\x7F"s, {Type::kF32, 2, 1, 1}), HasSubstr("(1, 0) is NaN"));
  EXPECT_THAT(refused("\0\0\x80\xFF"s, {Type::kF32, 1, 1, 1}), HasSubstr("is infinite"));
}

TEST(Raw, TurnsNegativeZeroPositive) {
  const std::string negative_zero = "\0\0\0\x80"s;
  EXPECT_FALSE(
      std::signbit(sample_at(decode(inspect_raw(negative_zero, {Type::kF32, 1, 1, 1})), 0, 0)));
}

bool is_taken_by_a_gpu(const std::string& file) {
  Source source;
  return refusal([&] { source = inspect_file(file, 1'000'000); }) == "(not refused)" &&
         source.format == Format::kJpeg && decode_as_a_gpu_does(source);
}

TEST(Files, AreRefusedWhereverTheyAreCutShort) {
  for (const std::string& file :
       {colour_jpeg(), colour_jpeg(2), encode(textured(kColour), Format::kPng)}) {
    for (std::size_t size = 8; size < file.size(); ++size) {
      ASSERT_THAT(refusal_of(file.substr(0, size)), HasSubstr("truncated")) << size;
      ASSERT_FALSE(is_taken_by_a_gpu(file.substr(0, size))) << size;
    }
  }
}

TEST(Files, ThatAreNoImageAreRefused) {
  EXPECT_EQ(refusal_of(""), "the file is empty");
  EXPECT_THAT(refusal_of("BMI,weight\n"), HasSubstr("not an image"));
  EXPECT_THAT(refusal_of("RIFF1234WEBPVP8 "), HasSubstr("WebP files cannot be read"));
}

TEST(Files, WithRandomDamageDecodeOrAreRefused) {
  std::mt19937 random(11);
  for (const std::string& whole :
       {colour_jpeg(), colour_jpeg(1), encode(textured(kColour), Format::kPng)}) {
    int refused = 0;
    for (int trial = 0; trial < 1500; ++trial) {
      std::string file = whole;
      for (int i = 0; i < 2; ++i)
        file[random() % (trial % 2 == 0 ? 640 : file.size())] = static_cast<char>(random());
      const std::string outcome = refusal([&] { decode(inspect_file(file, 1'000'000)); });
      ASSERT_NE(outcome, "(another kind of error)");
      refused += outcome == "(not refused)" ? 0 : 1;
      ASSERT_TRUE(!is_taken_by_a_gpu(file) || outcome == "(not refused)") << outcome;
    }
    EXPECT_GT(refused, 300);
  }
}

TEST(Jpeg, ThatClaimsTooManyPixelsIsRefusedFromItsHeader) {
  std::string file = colour_jpeg();
  file.replace(file.find("\xFF\xC0") + 5, 4, "\xC0\x00\xC0\x00"s);
  EXPECT_THAT(refusal([&] { inspect_file(file); }),
              HasSubstr("49152x49152, which is 2415919104 pixels; the limit is 128000000"));
  file.replace(file.find("\xFF\xC0") + 5, 4, "\x10\x00\x10\x00"s);
  EXPECT_FALSE(jpeg::Candidate::of(inspect_jpeg(file)));
  EXPECT_THAT(refusal_of(file), HasSubstr("its data ends before the image does"));
}

TEST(Jpeg, IgnoresPaddingButNotLeftOverData) {
  const std::string file = colour_jpeg();
  const Image clean = decode(inspect_file(file));
  const std::string scan = file.substr(0, file.size() - 2);
  std::string stray_header_bytes = file;
  stray_header_bytes.insert(file.find("\xFF\xC0"), "xyz");
  for (const std::string& padded :
       {file + "trailer", scan + std::string(40, '\0') + "\xFF\xD9", stray_header_bytes}) {
    EXPECT_TRUE(identical(decode(inspect_file(padded)), clean));
  }
  EXPECT_THAT(refusal_of(scan + std::string(40, 'x') + "\xFF\xD9"), HasSubstr("malformed"));
}

TEST(Exif, GivesTheOrientationOrElseOne) {
  const std::string big_endian = "MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0"s;
  EXPECT_EQ(exif_orientation(big_endian), 6);
  EXPECT_EQ(exif_orientation("II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x08\0\0\0"s), 8);
  EXPECT_EQ(exif_orientation(big_endian.substr(0, 19)), 1);
  EXPECT_EQ(exif_orientation("MM\0*\xFF\xFF\xFF\xFF"s), 1);
}

TEST(Encoding, RefusesAFormatThatCannotHoldTheImage) {
  EXPECT_THAT(refusal([] { check_encodable({Type::kF32, 1, 1, 1}, Format::kPng); }),
              HasSubstr("PNG cannot hold f32"));
  EXPECT_THAT(refusal([] { check_encodable({Type::kMask, 1, 1, 1}, Format::kJpeg); }),
              HasSubstr("only u8"));
  EXPECT_THAT(refusal([] { check_encodable({Type::kU8, 70000, 1, 1}, Format::kJpeg); }),
              HasSubstr("65500"));
}

}  // namespace
}  // namespace cytomill::test
