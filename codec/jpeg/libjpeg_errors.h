#pragma once

#include <csetjmp>
#include <cstdio>  // jpeglib.h needs FILE.

#include <jpeglib.h>

namespace cytomill {

// Turns libjpeg's errors, and those of its warnings that mean wrong pixels, into exceptions.
class LibjpegErrors {
 public:
  LibjpegErrors();
  LibjpegErrors(const LibjpegErrors&) = delete;
  LibjpegErrors& operator=(const LibjpegErrors&) = delete;

  // Call this before jpeg_create_compress or jpeg_create_decompress.
  template <class Info>
  void attach(Info& info) {
    info.err = &manager_;
    info.client_data = this;
  }

  // Every libjpeg call goes inside `calls`. A failure leaves it by longjmp, so nothing in it may
  // need a destructor.
  template <class Calls>
  void guard(const Calls& calls) {
    if (setjmp(escape_) != 0) raise();
    calls();
  }

  [[nodiscard]] bool saw_warning() const { return manager_.num_warnings > 0; }
  // Whether the failure was that the bytes ended.
  [[nodiscard]] bool ran_out() const;

 private:
  [[noreturn]] static void escape(j_common_ptr info);
  static void on_message(j_common_ptr info, int level);
  [[noreturn]] void raise() const;

  jpeg_error_mgr manager_{};
  std::jmp_buf escape_{};
  j_common_ptr failed_ = nullptr;
};

}  // namespace cytomill
