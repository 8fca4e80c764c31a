#pragma once

// Helpers for the text of messages to users.

#include <string>
#include <string_view>
#include <vector>

namespace cytomill {

// ASCII only: every name in the API is ASCII.
std::string lowercase(std::string_view text);

// A user's text made safe for a message: in quotes, cut short, with control characters escaped.
std::string quote(std::string_view text);

// "a", "a or b", "a, b or c".
std::string alternatives(const std::vector<std::string>& words);

// The end of a message about an unknown word: the nearest known spelling, if one is close, and
// then what is allowed.
std::string spelling_advice(std::string_view word, const std::vector<std::string>& known);

}  // namespace cytomill
