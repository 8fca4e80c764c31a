#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>

#include "server/scheduling/admission.h"

namespace cytomill {

enum class Rpc : std::uint8_t { kProcess, kProcessStream, kProcessSlide, kDescribe };

inline constexpr std::array kRpcNames = {"Process", "ProcessStream", "ProcessSlide", "Describe"};

inline const char* rpc_name(Rpc rpc) {
  return kRpcNames.at(static_cast<std::size_t>(rpc));
}

// What the server needs to know of the gRPC call that carries a request.
struct CallState {
  Rpc rpc = Rpc::kProcess;
  std::string peer{};
  ClientId client = 0;
  double deadline_ms = std::numeric_limits<double>::infinity();  // On the clock of now_ms().
  std::atomic<bool> cancelled = false;
};

}  // namespace cytomill
