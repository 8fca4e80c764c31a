// Holds the estimates of memory against what the heap really hands out. It is a program of its own,
// because it replaces malloc.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include <jpeglib.h>
#include <tiffio.h>
#include <tiffio.hxx>

#include "codec/geojson.h"
#include "codec/memory_estimate.h"
#include "cpu/cpu_backend.h"
#include "cpu_reference/reference_backend.h"
#include "pipeline/execute/execute.h"
#include "pipeline/language/parser.h"
#include "pipeline/recipes/recipes.h"
#include "sample/smear.h"
#include "server/scheduling/memory_estimate.h"
#include "tests/unit/support/heap_meter.h"
#include "tests/unit/support/image_steps.h"

namespace cytomill::test {
namespace {

constexpr int kThreads = 4;

struct Pattern {
  const char* name;
  double (*level)(int x, int y);  // From 0 to 1.
};

double noise(int x, int y) {
  std::uint32_t bits = x * 0x9E3779B1U ^ y * 0x85EBCA77U;
  for (int round = 0; round < 2; ++round) bits = (bits ^ bits >> 15) * 0x2C1B3C6DU;
  return bits * 0x1p-32;
}

// Between them: the most runs, objects, hills, passes and ridges, and the deepest floods.
const std::vector<Pattern> kPatterns = {
    {"noise", noise},
    {"full", [](int, int) { return 1.0; }},
    {"empty", [](int, int) { return 0.0; }},
    {"board", [](int x, int y) { return (x + y) % 2 * 1.0; }},
    {"dots", [](int x, int y) { return (x % 2 + y % 2 == 0 ? 0.5 : 0) + noise(x, y) / 2; }},
    {"stripes", [](int x, int) { return x / 2 % 2 * 1.0; }},
};

// Labels are one for each pixel that is bright enough, and for "noise", for each pixel.
Image draw(const Shape& shape, const Pattern& pattern) {
  Image image = Image::zeros(shape);
  Label count = 0;
  for (int y = 0; y < shape.height; ++y) {
    for (int i = 0; i < shape.width * shape.channels; ++i) {
      const double level = pattern.level(i / shape.channels, y + i % shape.channels * 1000);
      if (shape.type == Type::kMask) {
        if (level > 0.4) image.set(i, y);
      } else if (shape.type == Type::kLabels) {
        if (level > 0.4 || pattern.level == noise) image.row<Label>(y)[i] = ++count;
      } else {
        with_sample_type(shape.type, [&]<class Sample>(Sample) {
          image.row<Sample>(y)[i] =
              static_cast<Sample>(level * (sizeof(Sample) == 2 ? 65535 : 255));
        });
      }
    }
  }
  return image;
}

struct Recorder final : ExecutionHooks {
  void reserve(std::uint64_t bytes) override { most = std::max(most, bytes); }
  std::uint64_t most = 0;
};

struct Usage {
  double estimated;
  double real;
};

class Memory : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!HeapMeter::works()) GTEST_SKIP() << "a sanitizer has replaced malloc already";
  }
};

class MemoryOfRequests : public Memory, public ::testing::WithParamInterface<std::string> {
 protected:
  // From the files to the copy of the reply, as the server does it.
  Usage use_of(const PipelineSyntax& pipeline, const CompileOptions& options,
               const std::vector<Image>& images) {
    std::vector<std::string> files;
    std::vector<Shape> shapes;
    files.reserve(images.size());
    Job job;
    for (const Image& image : images) {
      shapes.push_back(image.shape());
      job.inputs.push_back(
          {"input", inspect_raw(files.emplace_back(encode(image, Format::kRaw)), image.shape())});
    }
    Plan plan = make_plan(
        compile(pipeline, options), shapes,
        [&](std::span<const Step> chain) { return backend_->fused_length(chain); }, {0.3});
    plan.backend = backend_.get();
    job.plan = std::make_shared<const Plan>(std::move(plan));
    for (const Output& output : job.plan->outputs) {
      job.formats.push_back(default_format(job.plan->shapes[output.slot].type));
    }
    Recorder reserved;
    const HeapMeter meter;
    reply_to(job, reserved);
    const auto real = static_cast<double>(meter.peak());
    return {static_cast<double>(estimate_memory(job).host_bytes + reserved.most), real};
  }

  void expect_bounded(const std::string& text, const Shape& shape, const Pattern& pattern) {
    CompileOptions options;
    std::vector<Image> images;
    images.push_back(draw(shape, pattern));
    const std::string listed = text.substr(std::min(text.find("intensity=["), text.size()));
    const auto add_input = [&](const std::string& name, const Shape& own, const Pattern& look) {
      if (text.find("=" + name) == std::string::npos && listed.find(name) == std::string::npos)
        return;
      options.inputs.push_back(name);
      images.push_back(draw(own, look));
    };
    add_input("other", shape.plane(Type::kU16), pattern);
    add_input("color", {Type::kF32, shape.width, shape.height, 3}, pattern);
    add_input("map", shape.plane(Type::kU8), pattern);
    add_input("inks", {Type::kU8, shape.width, shape.height, 3}, pattern);
    add_input("seeds", shape.plane(Type::kLabels), pattern);
    const Usage usage = use_of(parse_pipeline(text), options, images);
    EXPECT_LE(usage.real, usage.estimated)
        << text.substr(0, 80) << " on " << to_string(shape) << ", " << pattern.name;
  }

 private:
  void reply_to(const Job& job, ExecutionHooks& hooks) {
    std::vector<Decoded> inputs;
    inputs.reserve(job.inputs.size());
    for (const JobInput& input : job.inputs) {
      inputs.emplace_back(decode(input.source, backend_->host_memory()));
    }
    const Execution result = execute(*job.plan, std::move(inputs), *backend_->make_lane(), hooks);
    std::vector<std::string> files;
    std::vector<Table> tables;
    for (std::size_t i = 0; i < job.formats.size(); ++i) {
      if (const auto* image = std::get_if<Image>(&result.outputs[i])) {
        files.push_back(encode(*image, job.formats[i]));
      } else {
        tables.insert(tables.end(), 2, std::get<Table>(result.outputs[i]));
      }
    }
    const std::vector<std::string> sent = files;
  }

  std::unique_ptr<Backend> backend_ = GetParam() == "cpu"
                                          ? make_cpu_backend({.threads = kThreads, .kept_bytes = 0})
                                          : make_reference_backend();
};

// A reply's encoding would hide a step's scratch, so only a little of the result is returned.
std::string with_small_reply(const StepSpec& step, const std::string& example) {
  std::string text = step.name + " " + example;
  if (step.family == "statistics" || step.name == "measure") return text;
  const bool gives_labels = step.name == "label" || step.name == "watershed" ||
                            step.name == "grow" || step.name == "subtract_labels" ||
                            step.name == "filter" || step.family == "regions";
  return text + (gives_labels ? " | not" : "") + " | crop width=1 height=1";
}

TEST_P(MemoryOfRequests, EveryExampleStaysWithinItsEstimate) {
  for (const StepSpec& step : image_steps()) {
    // For the others, noise is the worst, or the pixels make no difference.
    const bool depends_on_pixels = step.family == "segmentation" || step.family == "regions" ||
                                   step.name == "overlay" || step.name == "canny";
    std::size_t turn = 0;
    for (const std::string& example : step.examples) {
      // Every type where there are few examples, and else each in turn.
      const std::vector<Type>& types = step.accepts.types;
      for (std::size_t i = 0; i < divide_up(types.size(), step.examples.size()); ++i) {
        const Type type = types[turn++ % types.size()];
        const bool is_plane = step.accepts.one_channel || type == Type::kMask;
        // Just over a power of two, where an array that grows has the most room to spare.
        const Shape shape{type, 365, 363, is_plane ? 1 : 3};
        for (const Pattern& pattern :
             std::span(kPatterns).first(depends_on_pixels ? kPatterns.size() : 1)) {
          expect_bounded(with_small_reply(step, example), shape, pattern);
        }
      }
    }
  }
}

TEST_P(MemoryOfRequests, EveryExampleThatReadsTablesStaysWithinItsEstimate) {
  for (const StepSpec& step : steps_that_read_tables()) {
    for (const std::string& example : step.examples) {
      expect_bounded(kExampleTables + step.name + " " + example, {Type::kLabels, 365, 363, 1},
                     kPatterns[0]);
    }
  }
}

TEST_P(MemoryOfRequests, ThinImagesStayWithinTheirEstimates) {
  for (const char* text :
       {"gaussian sigma=9", "mean radius=40 iterations=3", "median radius=2", "sobel | canny",
        "tophat shape=disk radius=9 iterations=2", "threshold method=adaptive floor=auto",
        "resize scale=0.9", "resize scale=1.5", "color to=lab | stain name=dab", "distance",
        "fill_holes", "peaks height=1 mask=other", "watershed markers=seeds", "focus", "normalize",
        "regions | merge_regions image=color | measure intensity=color"}) {
    for (const auto& [width, height] : {std::pair{70'000, 1}, {1, 70'000}, {50'000, 4}}) {
      const int channels = std::string_view(text).starts_with("color") ? 3 : 1;
      expect_bounded(text, {Type::kF32, width, height, channels}, kPatterns[0]);
    }
  }
  // In long rows, the cpu back end forgets more of the passes that it has seen.
  expect_bounded("peaks height=1", {Type::kF32, 20'000, 27, 1}, kPatterns[4]);
}

// The cpu back end holds the Fourier transforms of these rows.
TEST_P(MemoryOfRequests, LargeKernelsOfWholeSamplesStayWithinTheirEstimates) {
  std::string text = "convolve kernel=[";
  for (int cell = 1; cell <= 33 * 33; ++cell) text += cell % 33 == 0 ? "0.3;" : "0.3 ";
  for (const Shape& shape : {Shape{Type::kU8, 365, 363, 3}, Shape{Type::kU16, 200, 1400, 1},
                             Shape{Type::kU8, 50'000, 4, 1}}) {
    expect_bounded(text + "] | crop width=1 height=1", shape, kPatterns[0]);
  }
}

TEST_P(MemoryOfRequests, RuntimeArgumentsAndManyOutputsStayWithinTheirEstimates) {
  for (const char* text :
       {"stats as s | gaussian from=input sigma=(s.mean/3) | crop width=1 height=1",
        "stats as s | mean from=input iterations=(s.mean/40) | crop width=1 height=1",
        "gamma value=2 as a | sobel as b | invert as c\noutput input, a, b, c, step3",
        "threshold | label connectivity=4 as all | measure as a\n"
        "measure from=all intensity=color as b\noutput a, b, step4"}) {
    for (const Type type : {Type::kU8, Type::kF32}) {
      for (const int pattern : {0, 3})
        expect_bounded(text, {type, 600, 500, 1}, kPatterns[pattern]);
    }
  }
}

TEST_P(MemoryOfRequests, RecipesStayWithinEstimatesThatAreNotFarTooHigh) {
  for (const Recipe& recipe : recipes()) {
    CompileOptions options;
    if (recipe.name == "cutout") options.overrides = {{"x", "200"}, {"y", "200"}};
    std::vector<Image> images;
    images.push_back(draw_smear(1200, 900));
    const Usage usage = use_of(recipe.pipeline, options, images);
    EXPECT_LE(usage.real, usage.estimated) << recipe.name;
    EXPECT_LE(usage.estimated, 3 * usage.real) << recipe.name;
    RecordProperty(recipe.name, std::to_string(usage.estimated / usage.real));
    for (const int pattern : {0, 3}) {
      images[0] = draw({Type::kU8, 365, 363, 3}, kPatterns[pattern]);
      const Usage hard = use_of(recipe.pipeline, options, images);
      EXPECT_LE(hard.real, hard.estimated) << recipe.name << ", " << kPatterns[pattern].name;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Backends, MemoryOfRequests, ::testing::Values("reference", "cpu"),
                         [](const auto& named) { return named.param; });

TEST_F(Memory, TheMeterSeesMallocAndNew) {
  const HeapMeter meter;
  const Image image({Type::kU8, 1000, 1000, 1});
  EXPECT_NEAR(meter.peak(), image.shape().bytes(), 8192);
  const std::string text(3'000'000, 'x');
  EXPECT_NEAR(meter.peak(), image.shape().bytes() + text.size(), 16384);
}

void expect_decoding_bounded(const std::string& file, int orientation = 1) {
  Source source = inspect_file(file);
  source.orientation = orientation;
  const std::uint64_t estimate = source.shape.bytes() + decoding_bytes(source);
  const HeapMeter meter;
  decode(source);
  EXPECT_LE(meter.peak(), estimate) << decoder_name(source.format) << to_string(source.shape);
  EXPECT_LE(estimate, 4 * meter.peak()) << decoder_name(source.format) << to_string(source.shape);
}

TEST_F(Memory, EncodersAndDecodersStayWithinTheirEstimates) {
  for (const Shape& shape :
       {Shape{Type::kU8, 1100, 960, 3}, Shape{Type::kU8, 60'000, 17, 1},
        Shape{Type::kU16, 700, 900, 1}, Shape{Type::kF32, 200'000, 2, 3},
        Shape{Type::kMask, 3000, 3000, 1}, Shape{Type::kLabels, 600, 500, 1}}) {
    const Image image = draw(shape, kPatterns[0]);
    for (const Format format : {Format::kRaw, Format::kPng, Format::kTiff, Format::kJpeg}) {
      if (format == Format::kJpeg && shape.type != Type::kU8) continue;
      if (format == Format::kPng && default_format(shape.type) != Format::kPng) continue;
      constexpr std::uint64_t kHeapOverhead = 8192;
      const EncodingBytes estimate = encoding_bytes(shape, format);
      const HeapMeter meter;
      const std::string file = encode(image, format, 100);
      EXPECT_LE(meter.peak(), estimate.peak + kHeapOverhead) << to_string(shape);
      EXPECT_LE(file.size(), estimate.file) << to_string(shape);
      EXPECT_LE(file.capacity(), estimate.kept) << to_string(shape);
      if (format == Format::kRaw) continue;
      expect_decoding_bounded(file);
      expect_decoding_bounded(file, 3);
    }
  }
}

std::string progressive_jpeg(const Image& image, int chroma_step) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct info{};
  info.err = jpeg_std_error(&errors);
  jpeg_create_compress(&info);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&info, &bytes, &size);
  info.image_width = image.width();
  info.image_height = image.height();
  info.input_components = 3;
  info.in_color_space = JCS_RGB;
  jpeg_set_defaults(&info);
  info.comp_info[0].h_samp_factor = info.comp_info[0].v_samp_factor = chroma_step;
  jpeg_simple_progression(&info);
  jpeg_start_compress(&info, TRUE);
  for (int y = 0; y < image.height(); ++y) {
    auto* row = const_cast<JSAMPLE*>(image.row<JSAMPLE>(y));
    jpeg_write_scanlines(&info, &row, 1);
  }
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  std::string file(bytes, bytes + size);
  std::free(bytes);
  return file;
}

std::string one_strip_tiff(Image image, int compression, int photometric) {
  std::ostringstream file;
  TIFF* tiff = TIFFStreamOpen("test", &file);
  for (const auto& [tag, value] : {std::pair{TIFFTAG_IMAGEWIDTH, image.width()},
                                   {TIFFTAG_IMAGELENGTH, image.height()},
                                   {TIFFTAG_ROWSPERSTRIP, image.height()},
                                   {TIFFTAG_SAMPLESPERPIXEL, 3},
                                   {TIFFTAG_BITSPERSAMPLE, 8},
                                   {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG},
                                   {TIFFTAG_COMPRESSION, compression},
                                   {TIFFTAG_PHOTOMETRIC, photometric}}) {
    TIFFSetField(tiff, tag, value);
  }
  for (int y = 0; y < image.height(); ++y) TIFFWriteScanline(tiff, image.row<char>(y), y, 0);
  TIFFClose(tiff);
  return std::move(file).str();
}

TEST_F(Memory, FilesThatAreHeldWholeStayWithinTheirEstimates) {
  const Image image = draw({Type::kU8, 1100, 960, 3}, kPatterns[0]);
  for (const int chroma_step : {1, 2})
    expect_decoding_bounded(progressive_jpeg(image, chroma_step));
  for (const int compression : {COMPRESSION_LZW, COMPRESSION_ADOBE_DEFLATE, COMPRESSION_JPEG}) {
    expect_decoding_bounded(one_strip_tiff(image.clone(), compression, PHOTOMETRIC_RGB));
  }
  expect_decoding_bounded(one_strip_tiff(image.clone(), COMPRESSION_LZW, PHOTOMETRIC_CIELAB));
}

TEST_F(Memory, OutlinesStayWithinTheirEstimates) {
  for (const Type type : {Type::kMask, Type::kLabels}) {
    for (const Pattern& pattern : kPatterns) {
      const Image objects = draw({type, 260, 255, 1}, pattern);
      const std::vector<double> cells(objects.shape().pixels(), -1.2345678901234567e-100);
      const Table table{{{"major_axis_um", cells}, {"touches_border", cells}}};
      for (const Table* measurements : {&table, static_cast<const Table*>(nullptr)}) {
        const HeapMeter meter;
        const std::vector<std::string> with_copy(1, encode_geojson(objects, measurements));
        EXPECT_LE(meter.peak(), geojson_bytes(objects, measurements)) << pattern.name;
      }
    }
  }
}

}  // namespace
}  // namespace cytomill::test
