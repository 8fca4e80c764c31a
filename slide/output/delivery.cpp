#include "slide/output/delivery.h"

#include <algorithm>
#include <utility>

#include "codec/geojson.h"

namespace cytomill::slide {
namespace {

class Sender final : public TileReducer {
 public:
  Sender(TilingContext& context, Slot slot, ResultSink& sink, std::string name)
      : TileReducer(context, slot), sink_(sink), name_(std::move(name)) {}

  void begin_pass(int) override {
    if (step().shape.type != Type::kLabels) wanted_ = {slot_};
  }

  void take(TileJob& job) override {
    if (!wanted_.empty()) {
      send_pixels(sink_, name_, job.image(slot_), job.window, job.area);
      return;
    }
    const TiledLabels& objects = context_.graph.objects(slot_);
    for_each_square(job.area, result_tile_side(Type::kLabels), [&](const Rect& part) {
      std::vector<Run> runs = objects.runs_in(part);
      for (Run& run : runs) run.label = objects.label_of(run.label);
      sink_.labels(name_, part, runs);
    });
  }

  [[nodiscard]] const char* stage() const override { return "encode"; }

 private:
  ResultSink& sink_;
  std::string name_;
};

}  // namespace

void send_pixels(ResultSink& sink, const std::string& name, const Image& pixels, const Rect& window,
                 const Rect& area) {
  for_each_square(area, result_tile_side(pixels.type()), [&](const Rect& part) {
    sink.tile(name, part.corner(), cropped(pixels, part.seen_from(window)));
  });
}

void send_table(ResultSink& sink, const std::string& name, const Table& table) {
  constexpr std::size_t kRowsAtOnce = 8192;
  const std::size_t rows = table.rows();
  // A table with no rows still has its columns.
  for (std::size_t first = 0; first < std::max<std::size_t>(rows, 1); first += kRowsAtOnce) {
    Table part;
    for (const Column& column : table.columns) {
      std::visit(
          [&]<class Cells>(const Cells& cells) {
            part.columns.push_back(
                {column.name,
                 Cells(cells.begin() + first, cells.begin() + std::min(first + kRowsAtOnce, rows)),
                 column.unit, column.role, column.classes});
          },
          column.cells);
    }
    sink.rows(name, part);
  }
}

void send_geojson(ResultSink& sink, std::size_t rows,
                  const std::function<Feature(std::size_t)>& feature_of,
                  const Table* measurements) {
  constexpr std::size_t kBytesAtOnce = 1 << 20;
  std::string text(kGeoJsonStart);
  for (std::size_t row = 0; row < rows; ++row) {
    const Feature feature = feature_of(row);
    append_feature(text, row, feature.label, feature.geometry, measurements);
    std::size_t sent = 0;
    for (; text.size() - sent >= kBytesAtOnce; sent += kBytesAtOnce) {
      sink.geojson(std::string_view(text).substr(sent, kBytesAtOnce));
    }
    text.erase(0, sent);
  }
  sink.geojson(text.append(kGeoJsonEnd));
}

TileReducerPtr make_sender(TilingContext& context, Slot slot, ResultSink& sink, std::string name) {
  return std::make_unique<Sender>(context, slot, sink, std::move(name));
}

}  // namespace cytomill::slide
