#include "cytomill/addresses.h"

#include <algorithm>
#include <iterator>
#include <sstream>
#include <stdexcept>

namespace cytomill {

std::vector<std::string> split_addresses(std::string_view list) {
  std::string text(list);
  if (text.starts_with("unix:")) return {text};
  std::ranges::replace(text, ',', ' ');
  std::istringstream words(text);
  std::vector<std::string> addresses(std::istream_iterator<std::string>(words), {});
  if (addresses.empty()) throw std::invalid_argument("the list of servers holds no address");
  return addresses;
}

}  // namespace cytomill
