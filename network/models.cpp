#include <algorithm>
#include <regex>
#include <set>
#include <system_error>
#include <utility>

#include "core/base/mapped_file.h"
#include "core/base/refuse.h"
#include "core/base/text.h"
#include "network/built_in.h"
#include "network/limits.h"
#include "network/model.h"

namespace cytomill::network {
namespace {

std::vector<std::shared_ptr<const Model>> read_built_in_models() {
  std::vector<std::shared_ptr<const Model>> models;
  for (const auto& [name, file] : built_in_files()) {
    Model model = read_model(name, file);
    model.is_built_in = true;
    models.push_back(std::make_shared<Model>(std::move(model)));
  }
  return models;
}

Model read_model_file(const std::filesystem::path& path) {
  try {
    if (std::filesystem::file_size(path) == 0) refuse("the file is empty");
    return read_model(lowercase(path.stem().string()), MappedFile(path).bytes());
  } catch (const std::system_error& error) {
    refuse("it cannot be read: {}", error.code().message());
  }
}

}  // namespace

Models::Models() {
  static const std::vector<std::shared_ptr<const Model>> built_in = read_built_in_models();
  models_ = built_in;
}

void Models::add(Model model) {
  if (!std::regex_match(model.name, std::regex("[a-z_][a-z0-9_-]{0,63}"))) {
    refuse(
        "a model's name must start with a letter, and have up to 64 letters, digits, hyphens and "
        "underscores");
  }
  for (const std::shared_ptr<const Model>& other : models_) {
    if (other->name != model.name) continue;
    refuse("there is already a {}model called {}; rename the file",
           other->is_built_in ? "built-in " : "", model.name);
  }
  if (models_.size() == kMostModels) refuse("the limit is {} models", kMostModels);
  models_.push_back(std::make_shared<Model>(std::move(model)));
}

void Models::add_folder(const std::filesystem::path& folder) {
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::filesystem::path& path = entry.path();
    // A copy from a Mac leaves a hidden ._NAME.onnx beside each file.
    if (lowercase(path.extension().string()) == ".onnx" && path.filename().string()[0] != '.')
      files.insert(path);
  }
  for (const std::filesystem::path& path : files) {
    in_context([&] { return "the model " + quote(path.filename().string()); },
               [&] { add(read_model_file(path)); });
  }
}

const std::shared_ptr<const Model>& Models::find(std::string_view name) const {
  std::vector<std::string> known;
  for (const std::shared_ptr<const Model>& model : models_) {
    if (model->name == lowercase(name)) return model;
    known.push_back(model->name);
  }
  refuse("there is no model called {}{}; --models adds others", quote(name),
         spelling_advice(name, known));
}

}  // namespace cytomill::network
