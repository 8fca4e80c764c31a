#include "client/cli/output/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <map>
#include <ranges>
#include <utility>

#include "client/cli/files.h"
#include "client/cli/output/csv.h"
#include "proto/conversions.h"

namespace cytomill::cli {
namespace {

constexpr const char* kHeader = "file,stem,status,objects,ms,message,flag,blur_px\n";
constexpr double kNeverBlurredPx = 3;
constexpr double kAlwaysBlurredPx = 7;
constexpr double kBlurredOverTypical = 1.7;

}  // namespace

void SummaryRow::add_warning(const std::string& warning) {
  message += (message.empty() ? "" : "; ") + warning;
}

void SummaryRow::set_quality(std::optional<double> blur, KindOfImage kind) {
  if (!blur) flag = "blank";
  blur_px = blur;
  kind_of_image = std::move(kind);
}

std::optional<std::int64_t> count_objects(const v1::ProcessResponse& response) {
  std::optional<std::int64_t> count;
  // From the weakest evidence to the strongest.
  if (response.values().contains("labels.count")) {
    count = static_cast<std::int64_t>(response.values().at("labels.count"));
  }
  for (const v1::Image& image : response.images()) {
    if (image.type() == v1::PIXEL_TYPE_LABELS) count = image.object_count();
  }
  for (const v1::Table& table : response.tables()) {
    if (label_column(table) == nullptr) continue;
    count = row_count(table);
    if (table.name() == "objects") break;
  }
  return count;
}

void flag_blurred(std::vector<SummaryRow>& rows, std::optional<double> max_blur_px) {
  std::map<KindOfImage, std::vector<double>> blurs;
  for (const SummaryRow& row : rows) {
    if (row.blur_px) blurs[row.kind_of_image].push_back(*row.blur_px);
  }
  for (auto& [kind, fellows] : blurs) std::ranges::sort(fellows);
  for (SummaryRow& row : rows) {
    if (!row.blur_px) continue;
    const std::vector<double>& fellows = blurs[row.kind_of_image];
    // The lower median, so that the worse of two fields can be flagged.
    const double typical = fellows[(fellows.size() - 1) / 2];
    const double usual_limit =
        std::clamp(kBlurredOverTypical * typical, kNeverBlurredPx, kAlwaysBlurredPx);
    if (*row.blur_px > max_blur_px.value_or(usual_limit)) row.flag = "blurred";
  }
}

std::string summary_csv(const std::vector<SummaryRow>& rows) {
  std::string csv = kHeader;
  for (const SummaryRow& row : rows) {
    csv += fmt::format("{},{},{},{},{:.3f},{},{},{}\n", csv_text(row.file), csv_text(row.stem),
                       row.status, row.objects ? std::to_string(*row.objects) : "", row.ms,
                       csv_text(row.message), row.flag,
                       row.blur_px ? fmt::format("{:.2f}", *row.blur_px) : "");
  }
  return csv;
}

bool has_summary(const std::filesystem::path& folder) {
  std::error_code missing;
  if (!std::filesystem::is_regular_file(folder / kSummaryName, missing)) return false;
  std::string start(128, '\0');
  std::ifstream file(folder / kSummaryName, std::ios::binary);
  start.resize(file.read(start.data(), std::ssize(start)).gcount());
  const auto rows = read_csv(start);
  return !rows.empty() && rows.front() == read_csv(kHeader).front();
}

std::vector<SummaryRow> read_summary(const std::filesystem::path& folder) {
  std::vector<SummaryRow> rows;
  if (!has_summary(folder)) return rows;
  const auto lines = read_csv(read_file(folder / kSummaryName));
  for (const std::vector<std::string>& cells : lines | std::views::drop(1)) {
    if (cells.size() != lines.front().size()) continue;
    SummaryRow& row = rows.emplace_back(
        SummaryRow{.file = cells[0], .stem = cells[1], .status = cells[2], .message = cells[5]});
    std::from_chars(cells[4].data(), cells[4].data() + cells[4].size(), row.ms);
  }
  return rows;
}

}  // namespace cytomill::cli
