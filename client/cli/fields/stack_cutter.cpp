#include "client/cli/fields/stack_cutter.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "codec/codec.h"
#include "codec/raw.h"
#include "codec/tiff/reader.h"
#include "core/app/machine.h"
#include "core/base/refuse.h"
#include "core/math/pixel.h"
#include "proto/conversions.h"

namespace cytomill::cli {
namespace {

constexpr int kMostReaders = 8;
constexpr std::size_t kMostIdle = 64;

PlaneChoice choice_of(const v1::Input& input) {
  PlaneChoice choice{.channel = input.channel()};
  if (input.has_page()) choice.page = input.page();
  if (input.has_z()) choice.z = input.z();
  if (input.has_t()) choice.t = input.t();
  if (input.has_projection()) {
    choice.projection =
        input.projection() == v1::PROJECTION_MAX ? Projection::kMax : Projection::kMean;
  }
  return choice;
}

// Whether the page that was last inspected decodes to the numbers that it stores. Any other would
// give different labels as raw pixels.
bool has_plain_samples(TiffFile& file) {
  const auto tag = [&](int number, std::uint16_t usual) {
    return file.tag<std::uint16_t>(number, usual);
  };
  const int bits = tag(TIFFTAG_BITSPERSAMPLE, 1);
  const int format = tag(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  const int photometric = tag(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  return (photometric == PHOTOMETRIC_MINISBLACK || photometric == PHOTOMETRIC_RGB) &&
         (format == SAMPLEFORMAT_UINT ? bits == 8 || bits == 16
                                      : format == SAMPLEFORMAT_IEEEFP && bits == 32);
}

// How the pipeline reads an input.
struct Uses {
  bool as_image;
  bool as_labels;
};

enum class Reading : std::uint8_t { kImage, kLabels, kByTheServer };

// How to read `page`, which is the one that was last inspected, so that its raw pixels give the
// results that its file would.
Reading reading_of(const Source& page, TiffFile& file, Uses uses, bool picks_colour,
                   Projection projection) {
  if (page.orientation != 1 || (picks_colour && page.shape.channels != 3))
    return Reading::kByTheServer;
  if (!uses.as_labels) return Reading::kImage;
  // The server takes any raw pixels of one channel for labels, but a file only if it stores them.
  if (!page.can_be_labels || picks_colour || projection == Projection::kMean)
    return page.shape.channels == 3 && !picks_colour ? Reading::kImage : Reading::kByTheServer;
  if (!uses.as_image) return Reading::kLabels;
  return has_plain_samples(file) ? Reading::kImage : Reading::kByTheServer;
}

void set_pixels(v1::Input& input, const Image& image) {
  v1::RawImage& raw = *input.mutable_raw();
  raw.set_width(image.width());
  raw.set_height(image.height());
  raw.set_channels(image.shape().channels);
  raw.set_type(to_wire(image.type()));
  raw.set_data(encode_raw(image));
  input.clear_page();
  input.clear_channel();
  input.clear_slices();
  input.clear_t();
}

// The outlines of a later slice or time point say which that is, at the end of each geometry.
std::string with_plane(const std::string& geojson, StackPosition position) {
  constexpr std::string_view kGeometryEnd = R"(},"properties":)";
  const std::string plane =
      fmt::format(R"(,"plane":{{"c":-1,"z":{},"t":{}}})", position.z, position.t);
  std::string text;
  std::size_t done = 0;
  for (std::size_t end = 0; (end = geojson.find(kGeometryEnd, done + 1)) != std::string::npos;) {
    text.append(geojson, done, end - done) += plane;
    done = end;
  }
  return text.append(geojson, done);
}

}  // namespace

void CutRequest::restore(v1::ProcessResponse& response) const {
  v1::InputInfo& info = response.mutable_inputs()->at(0);
  info.set_decoder(std::string(decoder_name(first.format)));
  info.set_page(first.page);
  info.set_pages(first.pages);
  std::vector<std::string> all = warnings;
  all.insert(all.end(), response.warnings().begin(), response.warnings().end());
  response.mutable_warnings()->Assign(all.begin(), all.end());
  if (first.position.z != 0 || first.position.t != 0)
    response.set_geojson(with_plane(response.geojson(), first.position));
}

StackCutter::StackCutter(const v1::DescribeResponse& offer)
    : image_inputs_(offer.image_inputs().begin(), offer.image_inputs().end()),
      label_inputs_(offer.label_inputs().begin(), offer.label_inputs().end()),
      max_pixels_(offer.limits().max_pixels()),
      max_message_bytes_(offer.limits().max_message_bytes()),
      readers_(std::min(kMostReaders, usable_cores())) {}

std::unique_ptr<OpenStack> StackCutter::take(const std::string& path) {
  {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(idle_, path, &OpenStack::path);
    if (found != idle_.end()) {
      std::unique_ptr<OpenStack> stack = std::move(*found);
      idle_.erase(found);
      return stack;
    }
  }
  return std::make_unique<OpenStack>(path);
}

void StackCutter::give_back(std::unique_ptr<OpenStack> stack) {
  stack->release_pages();
  const std::scoped_lock lock(mutex_);
  idle_.push_front(std::move(stack));
  if (idle_.size() > kMostIdle) idle_.pop_back();
}

std::optional<Source> StackCutter::cut_input(v1::Input& input, const FieldInput& own) {
  const Uses uses{image_inputs_.contains(own.name), label_inputs_.contains(own.name)};
  const PlaneChoice choice = choice_of(input);
  ReadOptions options;
  if (input.has_nan_value()) options.nan_value = to_sample<float>(input.nan_value());
  std::optional<Source> first;
  std::optional<std::pair<Shape, Reading>> first_kind;  // Every page must be of this kind.
  std::optional<Projector> projector;
  for (const FieldFile& each : own.files) {
    const auto put_back = [this](OpenStack* stack) {
      give_back(std::unique_ptr<OpenStack>(stack));
    };
    const std::unique_ptr<OpenStack, decltype(put_back)> stack(take(each.path).release(), put_back);
    if (!stack->is_plain_tiff()) return std::nullopt;
    const ChosenPages chosen = stack->choose(choice, own.files.size() > 1);
    for (const int page : chosen.pages) {
      Source source = stack->file().inspect(page);
      const std::pair kind(source.shape, reading_of(source, stack->file().tiff()->file(), uses,
                                                    chosen.colour.has_value(), choice.projection));
      if (kind.second == Reading::kByTheServer || kind != first_kind.value_or(kind) ||
          std::cmp_greater(source.shape.pixels(), max_pixels_))
        return std::nullopt;
      first_kind = kind;
      options.as_labels = kind.second == Reading::kLabels;
      source.read_with(options);
      if (!projector) {
        first = source;
        first->bytes = {};
        first->warnings.insert(first->warnings.end(), chosen.warnings.begin(),
                               chosen.warnings.end());
        projector.emplace(chosen.colour ? source.shape.plane(source.shape.type) : source.shape,
                          choice.projection, std::pmr::new_delete_resource());
      }
      projector->add(stack->file().decode(source, std::pmr::new_delete_resource()), chosen.colour);
      if (chosen.pages.size() > 1) stack->release_pages();
    }
  }
  if (!first || !projector) return std::nullopt;
  set_pixels(input, projector->finish());
  if (input.pixel_size_um() == 0) input.set_pixel_size_um(first->pixel_size_um);
  return first;
}

std::optional<CutRequest> StackCutter::cut(const v1::ProcessRequest& request,
                                           const FieldParts& parts) {
  readers_.acquire();
  const auto release = [](std::counting_semaphore<>* readers) { readers->release(); };
  const std::unique_ptr<std::counting_semaphore<>, decltype(release)> turn(&readers_, release);
  CutRequest made{request};
  std::uint64_t bytes = 0;
  for (int i = 0; i < request.inputs_size(); ++i) {
    v1::Input& input = *made.request.mutable_inputs(i);
    const FieldInput& own = parts.inputs.at(i);
    if (!own.is_of_stack && !input.has_page()) {
      input.clear_source();
      bytes += own.files.front().size;
      continue;
    }
    const std::optional<Source> source =
        in_context([&] { return own.name; }, [&] { return cut_input(input, own); });
    if (!source) return std::nullopt;
    if (i == 0) made.first = *source;
    for (const std::string& warning : source->warnings)
      made.warnings.push_back(fmt::format("{}: {}", own.name, warning));
    bytes += input.raw().data().size();
  }
  if (bytes + request.ByteSizeLong() > max_message_bytes_) return std::nullopt;
  return made;
}

}  // namespace cytomill::cli
