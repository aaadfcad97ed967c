#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/error.hpp"

namespace covey {

enum class node_exit_kind : std::uint8_t {
  ended,  ///< By the run's end, or by a failure of its own.
  lost,   ///< The run may still be going on.
  refused,
  stands_by,  ///< The job was only checked.
};

struct node_exit {
  node_exit_kind kind = node_exit_kind::ended;
  std::optional<failure> error;  ///< Unset if the run ended normally.
  std::string name;              ///< Of the place that it had, if any.
};

}  // namespace covey
