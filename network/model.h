#pragma once

// Models: networks with their names, and with what their files say of the images that they suit.

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "network/network.h"

namespace cytomill::network {

// Lengths are in the pixels of an image at scale 1.
struct Model {
  std::string name;
  std::string sha256;  // Of its file, in hexadecimal.
  bool is_built_in = false;
  Network network;
  double downsample = 1;     // How many pixels one of the network's is wide.
  double pixel_size_um = 0;  // This and the next are 0 if the file does not say.
  double object_width = 0;   // The diameter of a disk with a usual object's area.
};

// Reads an ONNX file. Refuses one that is malformed, too large or not supported.
Model read_model(std::string name, std::string_view file);

// The models that pipelines can name. Copies share them.
class Models {
 public:
  // Starts with the built-in ones.
  Models();

  // Refuses a name that is in use, or that a pipeline could not spell.
  void add(Model model);
  // Adds each NAME.onnx in a folder. A refusal names the file.
  void add_folder(const std::filesystem::path& folder);

  // Refuses an unknown name.
  [[nodiscard]] const std::shared_ptr<const Model>& find(std::string_view name) const;
  [[nodiscard]] const std::vector<std::shared_ptr<const Model>>& all() const { return models_; }

 private:
  std::vector<std::shared_ptr<const Model>> models_;
};

// Keeps a back end's own form of each model's weights, which it makes on first use. Thread-safe.
template <class Weights>
class WeightCache {
 public:
  const Weights& of(const Model& model, const auto& make) {
    const std::scoped_lock lock(mutex_);
    const auto found = by_hash_.find(model.sha256);
    return (found != by_hash_.end() ? found : by_hash_.emplace(model.sha256, make()).first)->second;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, Weights> by_hash_;
};

}  // namespace cytomill::network
