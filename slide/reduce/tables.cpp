// The steps that read tables. They need no pass of their own, because memory holds whole tables,
// and the list of every object.

#include <utility>

#include "slide/reduce/tile_reducer.h"
#include "slide/store/painting.h"

namespace cytomill::slide {
namespace {

class TableReader final : public TileReducer {
 public:
  using TileReducer::TileReducer;

  [[nodiscard]] int passes() const override { return 0; }

  void end_pass(int) override {
    if (step().spec->derive != nullptr) {
      derive_table();
      return;
    }
    const std::vector<ObjectEntry> entries =
        step().spec->look_up(step(), context_.graph[step().operands.back().slot].table);
    if (step().shape.type == Type::kLabels)
      keep(ObjectLookup::in(entries));
    else
      paint(ObjectLookup::in(entries));
  }

 private:
  void derive_table() {
    std::vector<const Table*> operands;
    for (const Operand& operand : step().operands)
      operands.push_back(&context_.graph[operand.slot].table);
    context_.executor.reserve(step().spec->table(step()).columns.size() * sizeof(double) *
                              (step().tabulates_objects() ? operands.front()->rows() : 1));
    DerivedTable derived = step().spec->derive(step(), operands);
    node().table = std::move(derived.table);
    for (const auto& [key, value] : derived.values) report(key, value);
  }

  void keep(const ObjectLookup& lookup) {
    const TiledLabels& objects = context_.graph.objects(input());
    std::vector<std::uint8_t> is_kept(objects.count() + 1);
    for (Label object = 1; object <= objects.count(); ++object)
      is_kept[object] = lookup.of(objects.label_of(object));
    const auto kept = objects.filtered(is_kept, true);
    node().pixels = kept;
    report("count", kept->count());
  }

  void paint(const ObjectLookup& lookup) {
    const TiledLabels& objects = context_.graph.objects(input());
    const auto painting = std::make_shared<Painting>(objects, step().shape);
    for (Label object = 1; object <= objects.count(); ++object) {
      paint_entry(lookup.of(objects.label_of(object)), step().shape.channels == 3,
                  &painting->palette[object * painting->pixel_bytes], 0);
    }
    node().pixels = painting;
  }
};

}  // namespace

const ReducerFactory make_table_reducer = construct<TableReader>;

}  // namespace cytomill::slide
