#include <fmt/ranges.h>
#include <onnx/onnx_pb.h>
#include <openssl/sha.h>

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "core/base/refuse.h"
#include "network/limits.h"
#include "network/model.h"
#include "network/onnx/constants.h"
#include "network/onnx/graph.h"

namespace cytomill::network {
namespace {

std::string sha256_of(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

// Leaves `number` as it is if the file has no such entry.
void read_metadata(const onnx::ModelProto& file, std::string_view key, double low, double high,
                   double& number) {
  for (const onnx::StringStringEntryProto& entry : file.metadata_props()) {
    if (entry.key() != key) continue;
    const std::string& text = entry.value();
    const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (failure != std::errc{} || end != text.data() + text.size() || std::isnan(number) ||
        number < low || number > high) {
      refuse("{} must be a number from {} to {}, not {}", key, low, high, quote_name(text));
    }
  }
}

}  // namespace

Model read_model(std::string name, std::string_view file) {
  if (file.size() > kMostFileBytes)
    refuse("it has {} bytes; the limit is {}", file.size(), kMostFileBytes);
  onnx::ModelProto parsed;
  if (!parsed.ParseFromArray(file.data(), static_cast<int>(file.size())) || !parsed.has_graph())
    refuse("it is not an ONNX file, or is damaged or cut short");
  Model model{std::move(name), sha256_of(file), false, read_graph(parsed.graph())};
  read_metadata(parsed, "cytomill.downsample", 1, 16, model.downsample);
  read_metadata(parsed, "cytomill.pixel_size_um", 0.001, 1000, model.pixel_size_um);
  read_metadata(parsed, "cytomill.object_width", 1, 10'000, model.object_width);
  return model;
}

}  // namespace cytomill::network
