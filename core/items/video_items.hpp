#pragma once

#include <memory>
#include <string>

#include "core/items/item_source.hpp"
#include "core/items/picture_input.hpp"

namespace covey {

/// The frames of a video file, camera or stream; ffmpeg starts at the first `next`, which throws
/// `input_error` if there is no picture at all. Damage in a file, and each break of a live source,
/// is one item with an `error`.
std::unique_ptr<item_source> open_video(std::string source, picture_input input, bool drop_stale);

}  // namespace covey
