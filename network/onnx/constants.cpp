#include "network/onnx/constants.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "core/base/refuse.h"
#include "core/base/text.h"
#include "network/limits.h"

namespace cytomill::network {
namespace {

using onnx::TensorProto;

template <class Number>
double raw_at(const std::string& bytes, std::size_t index) {
  Number number;
  std::memcpy(&number, bytes.data() + index * sizeof(number), sizeof(number));
  return number;
}

}  // namespace

std::string quote_name(std::string_view name) {
  constexpr std::size_t kMoreThanIsQuoted = 100;
  std::string start(name.substr(0, kMoreThanIsQuoted));
  std::ranges::replace_if(start, [](unsigned char byte) { return byte > 0x7F; }, '?');
  return quote(start);
}

Constant::Constant(const TensorProto& tensor) : tensor_(&tensor) {
  const std::string name = quote_name(tensor.name());
  if (tensor.data_location() == TensorProto::EXTERNAL)
    refuse("the data of {} is in another file; save the model as one file", name);
  const bool is_byte = type() == TensorProto::INT8 || type() == TensorProto::UINT8;
  if (!is_byte && type() != TensorProto::FLOAT && type() != TensorProto::INT32)
    refuse("{} must be float, int8, uint8 or int32", name);
  if (tensor.dims_size() > 4) refuse("{} has more than 4 dimensions", name);
  for (const std::int64_t length : tensor.dims()) {
    if (length < 0 || std::cmp_greater(length, kMostWeights) || size_ * length > kMostWeights)
      refuse("{} has a shape that is negative, or past the limit of {} numbers", name,
             kMostWeights);
    size_ *= length;
  }
  const std::size_t listed =
      type() == TensorProto::FLOAT ? tensor.float_data_size() : tensor.int32_data_size();
  if (tensor.has_raw_data() ? tensor.raw_data().size() != size_ * (is_byte ? 1 : 4)
                            : listed != size_) {
    refuse("the data of {} does not match its shape", name);
  }
}

double Constant::operator[](std::size_t index) const {
  const bool is_raw = tensor_->has_raw_data();
  const std::string& raw = tensor_->raw_data();
  const int place = static_cast<int>(index);
  switch (type()) {
    case TensorProto::FLOAT: return is_raw ? raw_at<float>(raw, index) : tensor_->float_data(place);
    case TensorProto::INT32:
      return is_raw ? raw_at<std::int32_t>(raw, index) : tensor_->int32_data(place);
    case TensorProto::INT8:
      return static_cast<std::int8_t>(is_raw ? raw[index] : tensor_->int32_data(place));
    default: return static_cast<std::uint8_t>(is_raw ? raw[index] : tensor_->int32_data(place));
  }
}

const onnx::AttributeProto* find_attribute(const onnx::NodeProto& node, std::string_view name) {
  const auto found = std::ranges::find_if(
      node.attribute(), [&](const onnx::AttributeProto& each) { return each.name() == name; });
  return found != node.attribute().end() ? &*found : nullptr;
}

Integers integers_of(const onnx::NodeProto& node, std::string_view name, Integers usual) {
  constexpr int kMostNumbers = 8;
  const onnx::AttributeProto* attribute = find_attribute(node, name);
  if (attribute == nullptr) return usual;
  if (attribute->ints_size() > kMostNumbers) refuse("{} has too many numbers", name);
  if (attribute->ints().empty()) return {attribute->i()};
  return {attribute->ints().begin(), attribute->ints().end()};
}

std::string text_of(const onnx::NodeProto& node, std::string_view name, const char* usual) {
  const onnx::AttributeProto* attribute = find_attribute(node, name);
  return attribute != nullptr ? attribute->s() : usual;
}

void require_attribute(const onnx::NodeProto& node, std::string_view name, const Integers& usual,
                       const Integers& wanted) {
  const Integers given = integers_of(node, name, usual);
  if (given != wanted) refuse("{} must be {}, not {}", name, wanted, given);
}

}  // namespace cytomill::network
