#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace cytomill {

// A cursor over pipeline text. It treats LF, CRLF and CR alike.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  [[nodiscard]] bool at_end() const { return position_ == text_.size(); }
  // The character that far ahead of the cursor, or '\0' past the end.
  [[nodiscard]] char peek(std::size_t ahead = 0) const;
  [[nodiscard]] bool at(std::string_view token) const { return rest().starts_with(token); }
  [[nodiscard]] bool at_digit(std::size_t ahead = 0) const;
  [[nodiscard]] bool at_name(std::size_t ahead = 0) const;
  [[nodiscard]] bool at_line_end() const;
  [[nodiscard]] bool at_statement_end() const { return at_line_end() || at("|") || at("#"); }

  bool take(std::string_view token);
  // Takes the next character if it is one of these, and returns it, or else '\0'.
  char take_one_of(std::string_view characters);
  bool take_line_break();
  // Skips spaces within a line, and says whether there were any.
  bool skip_spaces();
  // The text of a comment that starts here, trimmed; or nothing.
  std::string_view take_comment();
  // Letters, digits, underscores and any of `also`. Refuses anything else as not being `expected`.
  std::string take_name(std::string_view expected, std::string_view also = "");
  // A decimal number with no sign.
  double take_number();

  // Refuses the text at the cursor.
  [[noreturn]] void expected(std::string_view what) const;

  [[nodiscard]] int line() const { return line_; }
  [[nodiscard]] std::size_t position() const { return position_; }
  [[nodiscard]] std::string_view since(std::size_t start) const {
    return text_.substr(start, position_ - start);
  }

 private:
  [[nodiscard]] std::string_view rest() const { return text_.substr(position_); }
  void skip_digits();

  std::string_view text_;
  std::size_t position_ = 0;
  int line_ = 1;
};

}  // namespace cytomill
