#pragma once

#include <string>

#include "apps/json.hpp"

namespace covey {

/// The dashboard's state in Prometheus's text format.
std::string prometheus_text(const json& state);

}  // namespace covey
