#include "pipeline/language/scanner.h"

#include <charconv>

#include "core/base/refuse.h"
#include "core/base/text.h"
#include "pipeline/limits.h"

namespace cytomill {

char Scanner::peek(std::size_t ahead) const {
  return position_ + ahead < text_.size() ? text_[position_ + ahead] : '\0';
}

bool Scanner::at_digit(std::size_t ahead) const {
  return peek(ahead) >= '0' && peek(ahead) <= '9';
}

bool Scanner::at_name(std::size_t ahead) const {
  const char c = peek(ahead);
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

bool Scanner::at_line_end() const {
  return at_end() || at("\n") || at("\r");
}

bool Scanner::take(std::string_view token) {
  if (!at(token)) return false;
  position_ += token.size();
  return true;
}

char Scanner::take_one_of(std::string_view characters) {
  return characters.find(peek()) == std::string_view::npos ? '\0' : text_[position_++];
}

bool Scanner::take_line_break() {
  if (!take("\r\n") && !take("\n") && !take("\r")) return false;
  ++line_;
  return true;
}

bool Scanner::skip_spaces() {
  // Text pasted from a web page has no-break spaces, and Windows editors add a byte-order mark.
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const std::size_t start = position_;
  while (take(" ") || take("\t") || take(kNoBreakSpace) || take(kByteOrderMark)) {
  }
  return position_ > start;
}

std::string_view Scanner::take_comment() {
  if (!take("#")) return {};
  skip_spaces();
  const std::size_t start = position_;
  while (!at_line_end()) ++position_;
  const std::string_view comment = since(start);
  return comment.substr(0, comment.find_last_not_of(" \t") + 1);
}

std::string Scanner::take_name(std::string_view expected, std::string_view also) {
  if (!at_name()) this->expected(expected);
  const std::size_t start = position_;
  while (at_name() || at_digit() || also.find(peek()) != std::string_view::npos) ++position_;
  if (position_ - start > kMaxNameLength) {
    refuse("the name {} is longer than the limit of {} characters", quote(since(start)),
           kMaxNameLength);
  }
  return std::string(since(start));
}

void Scanner::skip_digits() {
  while (at_digit()) ++position_;
}

double Scanner::take_number() {
  if (!at_digit() && !(at(".") && at_digit(1))) expected("a number");
  const std::size_t start = position_;
  skip_digits();
  if (!at("..") && take(".")) skip_digits();
  if (peek() == 'e' || peek() == 'E') {
    const std::size_t first_digit = peek(1) == '+' || peek(1) == '-' ? 2 : 1;
    if (at_digit(first_digit)) {
      position_ += first_digit;
      skip_digits();
    }
  }
  const std::string_view digits = since(start);
  double number = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), number).ec != std::errc{}) {
    refuse("the number {} is out of range", quote(digits));
  }
  return number;
}

void Scanner::expected(std::string_view what) const {
  if (at_line_end()) refuse("expected {}, but the line ends", what);
  const std::string_view found = rest().substr(0, rest().find_first_of(" \t\r\n", 1));
  const bool is_ascii = static_cast<unsigned char>(peek()) < 0x80;
  refuse("expected {}, but found {}{}", what, quote(found),
         is_ascii ? "" : "; outside comments, write plain ASCII, such as + - * / and ..");
}

}  // namespace cytomill
