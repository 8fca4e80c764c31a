#pragma once

// Files of credentials, for the server and its clients. Each function throws a one-line Error that
// names the file, and never shows what is in it.

#include <string>
#include <vector>

namespace cytomill {

// One token a line, and at least one. Blank lines, and those that start with '#', are skipped.
std::vector<std::string> read_tokens(const std::string& path);

// Certificates or a key, in PEM form.
std::string read_pem(const std::string& path);

}  // namespace cytomill
