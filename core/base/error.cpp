#include "core/base/error.h"

#include <new>

namespace cytomill {

const char* flag_of(Limit limit) {
  switch (limit) {
    case Limit::kKernelSize: return "max-kernel-size";
    case Limit::kObjects: return "max-objects";
    case Limit::kOutputs: return "max-outputs";
    case Limit::kPixels: return "max-pixels";
    case Limit::kQueueBytes: return "max-queue-bytes";
    case Limit::kSlideObjects: return "max-slide-objects";
    case Limit::kSlidePixels: return "max-slide-pixels";
    case Limit::kSpoolBytes: return "spool-bytes";
    case Limit::kSteps: return "max-steps";
    case Limit::kWork: return "max-work";
    case Limit::kNone: break;
  }
  return "";
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ErrorCode::kOutOfMemory, "the server ran out of memory"};
  } catch (const std::exception& error) {
    return {ErrorCode::kInternal, error.what()};
  }
}

}  // namespace cytomill
