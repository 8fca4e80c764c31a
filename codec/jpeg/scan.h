#pragma once

// The markers inside a JPEG scan, which cut it into restart intervals.

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

namespace cytomill {

// Takes a scan's restart intervals in order.
class IntervalReader {
 public:
  // The scan goes on in `further` pieces, none of which is empty.
  IntervalReader(std::string_view scan, std::size_t intervals,
                 std::span<const std::string_view> further = {})
      : rest_(scan), further_(further), left_(intervals) {}

  [[nodiscard]] bool is_done() const { return left_ == 0; }

  // Passes the next interval, and returns how many bytes of data it has. Those go to `data`, unless
  // that is null, without the 0 that follows each 0xFF. Nothing if the interval does not end with
  // the marker that is due. `data` needs room for one byte more.
  std::optional<std::size_t> read(char* data);

 private:
  // Moves on to the next piece if this one is used up. False if there is none.
  bool has_more();

  std::string_view rest_;
  std::span<const std::string_view> further_;
  std::size_t left_;
  int restarts_ = 0;
};

// 0 for `restart_interval` means that there are no restart markers.
inline std::size_t count_intervals(std::size_t mcus, std::size_t restart_interval) {
  return restart_interval == 0 ? 1 : (mcus - 1) / restart_interval + 1;
}

}  // namespace cytomill
