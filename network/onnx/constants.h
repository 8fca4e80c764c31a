#pragma once

// Reads the constants and attributes of an ONNX graph, and refuses those that are malformed.

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cytomill::network {

using Integers = std::vector<std::int64_t>;

// Quotes a name for a message. A file's names may be any bytes, so only ASCII is kept.
std::string quote_name(std::string_view name);

// A constant tensor of float, int8, uint8 or int32. It borrows its message.
class Constant {
 public:
  explicit Constant(const onnx::TensorProto& tensor);

  [[nodiscard]] int type() const { return tensor_->data_type(); }
  [[nodiscard]] Integers dimensions() const {
    return {tensor_->dims().begin(), tensor_->dims().end()};
  }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] double operator[](std::size_t index) const;

 private:
  const onnx::TensorProto* tensor_;
  std::size_t size_ = 1;
};

// Null if the node does not have that attribute.
const onnx::AttributeProto* find_attribute(const onnx::NodeProto& node, std::string_view name);

// Each of these gives `usual` for an attribute that the node does not have.
Integers integers_of(const onnx::NodeProto& node, std::string_view name, Integers usual);
std::string text_of(const onnx::NodeProto& node, std::string_view name, const char* usual);

// Refuses the node unless that attribute, or its usual value, is the wanted one.
void require_attribute(const onnx::NodeProto& node, std::string_view name, const Integers& usual,
                       const Integers& wanted);

}  // namespace cytomill::network
