#include "core/base/cancellation.h"

#include <utility>

namespace cytomill {
namespace {

const CancellationCheck*& this_threads_check() {
  static constinit thread_local const CancellationCheck* check = nullptr;
  return check;
}

}  // namespace

CancellationScope::CancellationScope(const CancellationCheck* check)
    : outer_(std::exchange(this_threads_check(), check)) {}

CancellationScope::~CancellationScope() {
  this_threads_check() = outer_;
}

const CancellationCheck* CancellationScope::current() {
  return this_threads_check();
}

void check_cancellation() {
  if (const CancellationCheck* check = this_threads_check()) (*check)();
}

}  // namespace cytomill
