#include "core/base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>

namespace cytomill {
namespace {

// Messages travel in gRPC metadata, which holds 8 KiB.
constexpr std::size_t kLongestQuote = 64;
constexpr std::size_t kMostAlternatives = 60;

bool continues_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

// Insertions, deletions, replacements and swaps of neighbours each count as one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<std::size_t>> edits(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        edits[i][j] = i + j;
        continue;
      }
      edits[i][j] = std::min({edits[i - 1][j] + 1, edits[i][j - 1] + 1,
                              edits[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        edits[i][j] = std::min(edits[i][j], edits[i - 2][j - 2] + 1);
      }
    }
  }
  return edits[a.size()][b.size()];
}

const std::string* nearest_spelling(std::string_view word, const std::vector<std::string>& known) {
  constexpr std::size_t kShortestAbbreviation = 3;
  const std::string typed = lowercase(word.substr(0, kLongestQuote));
  const std::size_t tolerated = std::max<std::size_t>(1, typed.size() / 3);
  const std::string* nearest = nullptr;
  std::size_t fewest = tolerated + 1;
  for (const std::string& candidate : known) {
    const std::string spelled = lowercase(candidate);
    std::size_t edits = edit_distance(typed, spelled);
    if (std::min(typed.size(), spelled.size()) >= kShortestAbbreviation &&
        (spelled.starts_with(typed) || typed.starts_with(spelled))) {
      edits = std::min(edits, tolerated);
    }
    if (edits < fewest) {
      fewest = edits;
      nearest = &candidate;
    }
  }
  return nearest;
}

}  // namespace

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string quote(std::string_view text) {
  std::size_t length = std::min(text.size(), kLongestQuote);
  while (length > 0 && length < text.size() && continues_character(text[length])) --length;
  std::string result = "'";
  for (const char c : text.substr(0, length)) {
    const auto byte = static_cast<unsigned char>(c);
    result += byte < 0x20 || byte == 0x7F ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return result + (length < text.size() ? "...'" : "'");
}

std::string alternatives(const std::vector<std::string>& words) {
  std::string list;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i == kMostAlternatives) return fmt::format("{} or {} more", list, words.size() - i);
    if (i > 0) list += i + 1 == words.size() ? " or " : ", ";
    list += words[i];
  }
  return list;
}

std::string spelling_advice(std::string_view word, const std::vector<std::string>& known) {
  if (known.empty()) return "; there are none to choose from";
  const std::string* nearest = nearest_spelling(word, known);
  if (nearest == nullptr) return "; use " + alternatives(known);
  return fmt::format("; did you mean '{}'? Use {}", *nearest, alternatives(known));
}

}  // namespace cytomill
