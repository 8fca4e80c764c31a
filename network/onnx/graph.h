#pragma once

#include <onnx/onnx_pb.h>

#include "network/network.h"

namespace cytomill::network {

// Turns an ONNX graph into a Network. A refusal names the node. docs/models.md lists the operators.
Network read_graph(const onnx::GraphProto& graph);

}  // namespace cytomill::network
