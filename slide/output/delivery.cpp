#include "slide/output/delivery.h"

#include <algorithm>
#include <utility>

#include "codec/geojson.h"

namespace cytomill::slide {
namespace {

class Sender final : public Gatherer {
 public:
  Sender(Context& context, Slot slot, Receiver& receiver, std::string name)
      : Gatherer(context, slot), receiver_(receiver), name_(std::move(name)) {}

  Needs begin_pass(int) override {
    return step().shape.type == Type::kLabels ? Needs{} : Needs{{slot_}};
  }

  void take(const TilePixels& pixels) override {
    if (!pixels.images.empty()) {
      send_pixels(receiver_, name_, *pixels.images.front(), pixels.window, pixels.area);
      return;
    }
    // A square at a time, which stays in the cache.
    const Objects& objects = context_.graph.objects(slot_);
    for_each_square(pixels.area, result_tile_side(Type::kLabels), [&](const Rect& part) {
      receiver_.tile(name_, part.corner(),
                     objects.read_with_labels(part, context_.workspace.memory()));
    });
  }

  [[nodiscard]] const char* stage() const override { return "encode"; }

 private:
  Receiver& receiver_;
  std::string name_;
};

}  // namespace

void send_pixels(Receiver& receiver, const std::string& name, const Image& pixels,
                 const Rect& window, const Rect& area) {
  for_each_square(area, result_tile_side(pixels.type()), [&](const Rect& part) {
    receiver.tile(name, part.corner(), cropped(pixels, part.seen_from(window)));
  });
}

void send_table(Receiver& receiver, const std::string& name, const Table& table) {
  constexpr std::size_t kRowsAtOnce = 8192;
  const std::size_t rows = table.rows();
  // A table with no rows still has its columns.
  for (std::size_t first = 0; first < std::max<std::size_t>(rows, 1); first += kRowsAtOnce) {
    Table part;
    for (const Column& column : table.columns) {
      std::visit(
          [&]<class Cells>(const Cells& cells) {
            part.columns.push_back(
                {column.name, Cells(cells.begin() + first,
                                    cells.begin() + std::min(first + kRowsAtOnce, rows))});
          },
          column.cells);
    }
    receiver.rows(name, part);
  }
}

void send_geojson(Receiver& receiver, std::size_t rows,
                  const std::function<Feature(std::size_t)>& feature_of,
                  const Table* measurements) {
  constexpr std::size_t kBytesAtOnce = 1 << 20;
  std::string text(kGeoJsonStart);
  for (std::size_t row = 0; row < rows; ++row) {
    const Feature feature = feature_of(row);
    append_feature(text, row, feature.label, feature.geometry, measurements);
    std::size_t sent = 0;
    for (; text.size() - sent >= kBytesAtOnce; sent += kBytesAtOnce) {
      receiver.geojson(std::string_view(text).substr(sent, kBytesAtOnce));
    }
    text.erase(0, sent);
  }
  receiver.geojson(text.append(kGeoJsonEnd));
}

GathererPtr gather_for_sending(Context& context, Slot slot, Receiver& receiver, std::string name) {
  return std::make_unique<Sender>(context, slot, receiver, std::move(name));
}

}  // namespace cytomill::slide
