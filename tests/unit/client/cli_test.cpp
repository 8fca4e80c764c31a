#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/cli/output/csv.h"
#include "client/cli/output/results.h"
#include "client/cli/output/stage_totals.h"
#include "client/cli/output/summary.h"

namespace cytomill::cli {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;

v1::ProcessResponse with_objects(const std::vector<double>& areas) {
  v1::ProcessResponse response;
  response.add_inputs()->set_type(v1::PIXEL_TYPE_U16);
  v1::Table& table = *response.add_tables();
  table.set_name("objects");
  table.add_columns()->set_name("label");
  table.mutable_columns(0)->set_role("label");
  table.add_columns()->set_name("area");
  for (const double area : areas) {
    table.mutable_columns(1)->mutable_numbers()->add_values(area);
    table.mutable_columns(0)->mutable_integers()->add_values(
        table.columns(1).numbers().values_size());
  }
  return response;
}

TEST(Results, WritesTablesAsCsvThatReadsBackExactly) {
  v1::ProcessResponse response = with_objects({0.1 + 0.2, -3});
  EXPECT_EQ(count_objects(response), 2);
  EXPECT_THAT(result_files(response),
              ElementsAre(FieldsAre(".objects.csv", "label,area\n1,0.30000000000000004\n2,-3\n")));
  response = with_objects({});
  EXPECT_EQ(result_files(response)[0].contents, "label,area\n");
}

TEST(Results, StayInTheirFolder) {
  v1::ProcessResponse response = with_objects({});
  response.add_images()->set_name("/../../elsewhere");
  EXPECT_THROW(result_files(response), std::runtime_error);
}

TEST(Results, KeepUsersTextAsTextInTheSummary) {
  EXPECT_EQ(summary_csv({{"=1+1.jpg", "=1+1", "error", {}, 1.5, "a, \"b\"\nc"},
                         {"x.png", "x", "ok", 7, 2, "", 8.126, "blurred"}}),
            "file,stem,status,objects,ms,message,flag,blur_px\n"
            "'=1+1.jpg,'=1+1,error,,1.500,\"a, \"\"b\"\"\nc\",,\n"
            "x.png,x,ok,7,2.000,,blurred,8.13\n");
}

TEST(Results, HaveNoFormulaWhicheverSeparatorASpreadsheetExpects) {
  EXPECT_EQ(csv_text(" +1"), "' +1");
  EXPECT_EQ(csv_text("\uFF1D1"), "'\uFF1D1");
  EXPECT_EQ(csv_text("a;=1\t@b\n-c"), "\"a;'=1\t'@b\n'-c\"");
  EXPECT_EQ(csv_text("day-1 a=b.jpg"), "day-1 a=b.jpg");
}

TEST(Results, TextReadsBackFromCsvAsItWas) {
  const std::vector<std::string> cells = {"=1", "a;=1\t@b\n-c", "", "\"x\", y\r\n", "'tis"};
  std::string line;
  for (const std::string& cell : cells) line += csv_text(cell) + ',';
  line.pop_back();
  EXPECT_THAT(read_csv("\uFEFF" + line + "\r\n\r\n" + line), ElementsAre(cells, cells));
}

std::vector<std::string> flags_for(const std::vector<std::pair<std::string, double>>& fields,
                                   std::optional<double> max_blur_px = {}) {
  std::vector<SummaryRow> rows;
  for (const auto& [kind, blur_px] : fields) {
    SummaryRow& row = rows.emplace_back();
    row.blur_px = blur_px;
    row.kind_of_image.type = kind;
  }
  flag_blurred(rows, max_blur_px);
  std::vector<std::string> flags(rows.size());
  std::ranges::transform(rows, flags.begin(), &SummaryRow::flag);
  return flags;
}

TEST(Summary, FlagsFieldsThatAreBlurredBesideTheirFellows) {
  EXPECT_THAT(flags_for({{"a", 3}, {"a", 6}, {"b", 6}}), ElementsAre("", "blurred", ""));
  EXPECT_THAT(flags_for({{"a", 0.5}, {"a", 2.5}}), ElementsAre("", ""));
  EXPECT_THAT(flags_for({{"a", 8}, {"a", 9}}), ElementsAre("blurred", "blurred"));
  EXPECT_THAT(flags_for({{"a", 3}, {"a", 8}, {"a", 11}}, 10), ElementsAre("", "", "blurred"));
}

TEST(StageTotals, AveragesOverAllRequestsInTheOrderOfTheirPath) {
  StageTotals totals;
  for (const auto& names :
       {std::vector{"decode", "canny"}, std::vector{"decode", "upload", "canny"}}) {
    v1::ProcessResponse response;
    for (const char* name : names) {
      v1::Stage& stage = *response.add_stages();
      stage.set_name(name);
      stage.set_ms(4);
    }
    totals.add(response);
  }
  EXPECT_THAT(totals.means(),
              ElementsAre(FieldsAre("decode", 4), FieldsAre("upload", 2), FieldsAre("canny", 4)));
}

}  // namespace
}  // namespace cytomill::cli
