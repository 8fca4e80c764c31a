#include "slide/output/outliner.h"

#include <map>
#include <utility>

#include "codec/geojson.h"
#include "core/base/refuse.h"
#include "core/image/run_outline.h"

namespace cytomill::slide {
namespace {

void append(const std::vector<Run>& part, std::vector<Run>& whole) {
  if (whole.size() + part.size() > kMaxGeoJsonCorners) {
    refuse("an object has over {} runs of pixels; try a coarser --level", kMaxGeoJsonCorners);
  }
  whole.insert(whole.end(), part.begin(), part.end());
}

}  // namespace

void Outliner::begin_pass(int) {
  const Label count = context_.graph.objects(slot_).count();
  context_.executor.reserve(count * sizeof(Place));
  places_.resize(count);
}

std::optional<Outline> Outliner::add_part(Label object, std::vector<Run> runs) {
  try {
    std::optional<std::vector<Run>> whole =
        merger_.add(context_.graph.objects(slot_), object, std::move(runs), append);
    if (whole) return trace_outline(std::move(*whole), kMaxGeoJsonCorners);
  } catch (const Error& refusal) {
    if (!is_past_limit_.exchange(true)) warning_ = geojson_left_out(refusal);
  }
  return std::nullopt;
}

void Outliner::end_pass(int) {
  if (is_past_limit_) context_.warnings.push_back(warning_);
}

void Outliner::take(TileJob& job) {
  if (is_past_limit_) return;
  const TiledLabels& objects = context_.graph.objects(slot_);
  std::map<Label, std::vector<Run>> parts;
  for (const Run& run : objects.runs_in(job.area)) parts[run.label].push_back(run);
  std::string text;
  std::vector<Place*> written;
  for (auto& [object, runs] : parts) {
    std::optional<Outline> outline = add_part(object, std::move(runs));
    if (!outline) continue;
    transform_.apply(*outline);
    const std::string geometry = geojson_geometry(std::move(*outline), frame_);
    *written.emplace_back(&places_[object - 1]) = {text.size(), geometry.size()};
    text += geometry;
  }
  const std::uint64_t start = file_.append(std::as_bytes(std::span(text)));
  for (Place* place : written) place->offset += start;
}

Feature Outliner::feature(std::size_t row) const {
  std::string text(places_[row].size, '\0');
  file_.read(places_[row].offset, std::as_writable_bytes(std::span(text)));
  return {context_.graph.objects(slot_).label_of(row + 1), std::move(text)};
}

}  // namespace cytomill::slide
