#pragma once

// Converts between ProcessSlide's messages and the types of slide/.

#include <functional>
#include <string_view>

#include "cytomill/v1/image_processor.pb.h"
#include "server/config.h"
#include "slide/process.h"

namespace cytomill {

// Checks all of a job that does not depend on its file.
slide::Request make_slide_request(const v1::SlideJob& job, const Config& config);

// Hands each reply to `send`, on the thread that made it.
class WireSink final : public slide::ResultSink {
 public:
  explicit WireSink(std::function<void(const v1::SlideResponse&)> send) : send_(std::move(send)) {}

  void begin(const slide::SlideInfo& slide_info) override;
  void progress(const slide::Progress& progress) override;
  void tile(const std::string& name, Point corner, const Image& pixels) override;
  void labels(const std::string& name, const Rect& area, std::span<const Run> runs) override;
  void rows(const std::string& name, const Table& rows) override;
  void geojson(std::string_view text) override;

 private:
  void send_tile(const std::string& name, const Rect& area, std::string deflated);

  std::function<void(const v1::SlideResponse&)> send_;
};

void fill_summary(const slide::Summary& summary, std::string_view backend,
                  v1::ProcessResponse& response);

}  // namespace cytomill
