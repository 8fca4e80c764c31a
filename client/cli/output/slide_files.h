#pragma once

#include <deque>
#include <functional>
#include <future>
#include <map>
#include <string>
#include <vector>

#include "client/cli/files.h"
#include "client/cli/output/results_folder.h"
#include "client/cli/output/slide_image.h"
#include "cytomill/v1/image_processor.pb.h"

namespace cytomill::cli {

// The files of one slide, written as its replies come. None has its name until finish().
class SlideFiles {
 public:
  SlideFiles(v1::SlideInfo info, const v1::ProcessRequest& request, ResultsFolder& folder,
             const InputFile& input);

  // Takes a reply with a tile, rows or GeoJSON.
  void add(v1::SlideResponse response);
  // Completes the files and commits them. It gives the summary's tables their columns of labels and
  // of classes, so that its objects can be counted and its classes listed.
  void finish(v1::ProcessResponse& summary, double start_ms);

 private:
  struct Csv {
    PartialFile* file = nullptr;
    v1::Column labels;
    std::vector<v1::Column> classes;     // The columns of classes, without their cells.
    std::shared_future<void> last_rows;  // The task whose text the next one's must follow.
  };

  PartialFile& start_file(const std::string& ending) {
    return folder_.start_file(input_, ending, files_);
  }
  void start_tiles();
  void add_rows(v1::Table rows);
  // Runs the work on a thread of its own, because one thread can neither compress a pyramid nor
  // print a table as fast as a server sends it.
  void start(std::function<void()> work);
  void await_tasks(std::size_t leaving);

  v1::SlideInfo info_;
  ResultsFolder& folder_;
  const InputFile& input_;
  std::deque<PartialFile> files_;
  std::map<std::string, SlideImage> images_;
  std::map<std::string, Csv> tables_;
  PartialFile* geojson_ = nullptr;
  std::vector<v1::ResultTile> tiles_;  // Those that no task has yet.
  std::int64_t tile_pixels_ = 0;
  std::deque<std::shared_future<void>> tasks_;  // Last, so that they end before their images do.
};

}  // namespace cytomill::cli
