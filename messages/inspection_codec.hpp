#pragma once

#include "core/watch/report.hpp"
#include "inspection.capnp.h"

namespace covey {

void write_report(schema::NodeReport::Builder out, const node_report& in);
node_report read_report(schema::NodeReport::Reader in);

}  // namespace covey
