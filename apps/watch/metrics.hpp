#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

namespace covey {

/// The dashboard's state in Prometheus's text format.
std::string prometheus_text(const nlohmann::ordered_json& state);

}  // namespace covey
