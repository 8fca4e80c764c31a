#include "client/cli/request_options.h"

#include <fmt/core.h>
#include <grpcpp/support/status_code_enum.h>
#include <iconv.h>

#include <cstdio>
#include <filesystem>
#include <system_error>

#include "client/cli/files.h"

namespace cytomill::cli {
namespace {

// Protobuf's strings hold only UTF-8.
std::string checked_text(std::string text, const std::string& source) {
  std::string copy(text.size(), '\0');
  char* from = text.data();
  char* to = copy.data();
  std::size_t unread = text.size();
  std::size_t room = copy.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-8");
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  if (unread > 0) {
    throw UsageError(fmt::format("{} is not UTF-8 text (at byte {}); save it as UTF-8", source,
                                 text.size() - unread));
  }
  return text;
}

// A recipe's name has no dot or slash. A file of that name in this folder takes its place.
bool names_a_file(const std::string& recipe) {
  return recipe.find_first_of("./") != std::string::npos ||
         std::filesystem::is_regular_file(recipe);
}

void set_source(const RequestOptions& options, v1::Pipeline& pipeline) {
  if (options.pipeline.empty() == options.recipe.empty()) {
    throw UsageError("give either --pipeline TEXT or --recipe NAME");
  }
  if (!options.pipeline.empty()) {
    pipeline.set_text(checked_text(options.pipeline, "--pipeline"));
  } else if (!names_a_file(options.recipe)) {
    pipeline.set_recipe(checked_text(options.recipe, "--recipe"));
  } else {
    try {
      pipeline.set_text(checked_text(read_file(options.recipe), options.recipe));
    } catch (const std::system_error& error) {
      throw UsageError(error.what());
    }
  }
}

std::string trimmed(const std::string& text) {
  const std::size_t first = text.find_first_not_of(' ');
  return first == std::string::npos ? ""
                                    : text.substr(first, text.find_last_not_of(' ') + 1 - first);
}

}  // namespace

v1::ProcessRequest make_request(const RequestOptions& options) {
  v1::ProcessRequest request;
  set_source(options, *request.mutable_pipeline());
  for (const std::string& setting : options.settings) {
    const std::size_t equals = checked_text(setting, "--set").find('=');
    if (equals == std::string::npos) {
      throw UsageError(fmt::format("--set takes NAME=VALUE, not '{}'", setting));
    }
    (*request.mutable_pipeline()->mutable_parameters())[trimmed(setting.substr(0, equals))] =
        setting.substr(equals + 1);
  }
  for (const std::string& name : options.keep)
    request.add_keep(trimmed(checked_text(name, "--keep")));
  for (const std::string& name : options.only)
    request.add_only(trimmed(checked_text(name, "--only")));
  request.set_backend(options.backend);
  return request;
}

v1::DescribeResponse check_request(Client& client, const std::string& address,
                                   const v1::ProcessRequest& request) {
  v1::DescribeRequest question;
  *question.mutable_check() = request;
  try {
    return client.describe(question);
  } catch (const RpcError& error) {
    if (error.code() == grpc::INVALID_ARGUMENT) throw UsageError(error.what());
    if (error.code() == grpc::FAILED_PRECONDITION) throw;
    throw std::runtime_error(fmt::format("no server answers at {}: {}", address, error.what()));
  }
}

int report_failure(const char* program, const std::function<int()>& body) noexcept {
  try {
    return body();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", program, error.what());
    return dynamic_cast<const UsageError*>(&error) != nullptr ? 2 : 1;
  }
}

}  // namespace cytomill::cli
