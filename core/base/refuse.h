#pragma once

// Helpers that throw an Error about the user's input.

#include <fmt/core.h>

#include <utility>

#include "core/base/error.h"

namespace cytomill {

// Rejects the user's input.
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(ErrorCode::kInvalidArgument, fmt::format(format, std::forward<Args>(args)...));
}

// Rejects input that exceeds one of the server's limits.
template <class... Args>
[[noreturn]] void refuse(Limit exceeded, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(ErrorCode::kInvalidArgument, fmt::format(format, std::forward<Args>(args)...),
              exceeded);
}

// Runs `action`, and puts `context()` before the message of any Error that it throws.
template <class Context, class Action>
decltype(auto) in_context(const Context& context, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(error.code(), context() + ": " + error.what(), error.limit());
  }
}

}  // namespace cytomill
