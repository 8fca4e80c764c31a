#pragma once

// Requests that send a file without copying it.

#include <array>
#include <memory>
#include <string>
#include <string_view>

#include "cytomill/v1/image_processor.pb.h"

namespace cytomill {

// Bytes that stay valid and unchanged for as long as `owner` lives.
struct SharedBytes {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
};

SharedBytes share(std::string bytes);

// A request in its wire form, which can be sent any number of times. Neither copying nor sending it
// copies its image.
class PackedRequest {
 public:
  // Implicit, so that any call takes a plain request, at the cost of one copy.
  // NOLINTNEXTLINE(google-explicit-constructor)
  PackedRequest(const v1::ProcessRequest& request);
  // With `file` as the first input's encoded bytes.
  PackedRequest(v1::ProcessRequest request, SharedBytes file);

  [[nodiscard]] const std::string& id() const { return id_; }
  // The message's bytes, in three pieces that follow one another.
  [[nodiscard]] const std::array<SharedBytes, 3>& pieces() const { return pieces_; }

 private:
  std::string id_;
  std::array<SharedBytes, 3> pieces_;
};

}  // namespace cytomill
