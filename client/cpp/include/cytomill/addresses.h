#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cytomill {

// The addresses in a list such as "node1:50051, node2:50051". One that starts with "unix:" is never
// split, because a path may hold spaces. Throws std::invalid_argument if there is none.
std::vector<std::string> split_addresses(std::string_view list);

}  // namespace cytomill
