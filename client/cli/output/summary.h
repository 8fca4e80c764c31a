#pragma once

// summary.csv, which has a row for each input. docs/results.md gives its columns.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cytomill/v1/image_processor.pb.h"

namespace cytomill::cli {

inline constexpr const char* kSummaryName = "summary.csv";

// An image's size and type. Only fields of one kind are compared for blur.
struct KindOfImage {
  int width = 0;
  int height = 0;
  int channels = 0;
  std::string type;

  auto operator<=>(const KindOfImage&) const = default;
};

struct SummaryRow {
  void add_warning(const std::string& warning);
  // With no blur, the field is blank.
  void set_quality(std::optional<double> blur, KindOfImage kind);

  std::string file;
  std::string stem;
  std::string status;  // "ok" or "error".
  std::optional<std::int64_t> objects{};
  double ms = 0;
  std::string message{};
  std::optional<double> blur_px{};
  std::string flag{};  // "blank", "blurred" or empty.
  KindOfImage kind_of_image{};
};

std::optional<std::int64_t> count_objects(const v1::ProcessResponse& response);

// Flags the fields above `max_blur_px` or, without it, those that are very blurred or much more so
// than their fellows.
void flag_blurred(std::vector<SummaryRow>& rows, std::optional<double> max_blur_px);

std::string summary_csv(const std::vector<SummaryRow>& rows);

// Whether the folder has a summary.csv with our columns, and so is a results folder.
bool has_summary(const std::filesystem::path& folder);
// Each row's first six cells, of which `objects` is left out. Empty if the folder has no summary.
std::vector<SummaryRow> read_summary(const std::filesystem::path& folder);

}  // namespace cytomill::cli
