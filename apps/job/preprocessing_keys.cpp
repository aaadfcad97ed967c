#include "apps/job/preprocessing_keys.hpp"

#include <cmath>

namespace covey {

void read_preparation(const section& keys, preprocessing& preparation) {
  if (const auto size = keys.numbers("resize", {1, 1 << 14}); !size.empty()) {
    if (size.size() > 2 || std::trunc(size.front()) != size.front() ||
        std::trunc(size.back()) != size.back()) {
      keys.refuse("resize", "must be [height, width], or one whole number for both");
    }
    preparation.height = static_cast<std::size_t>(size.front());
    preparation.width = static_cast<std::size_t>(size.back());
  }
  preparation.letterbox = keys.flag("letterbox", preparation.letterbox);
  preparation.channels = keys.choice("channels", {"rgb", "bgr", "grey"}, preparation.channels);
  if (keys.has("mean")) preparation.mean = keys.numbers("mean", {-1e30, 1e30});
  if (keys.has("std")) preparation.deviation = keys.numbers("std", positive);
}

}  // namespace covey
