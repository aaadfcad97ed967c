#pragma once

#include <vector>

#include "core/engine/kernel.hpp"
#include "core/graph/graph_writer.hpp"
#include "core/graph/import/rule_helpers.hpp"
#include "core/graph/operator.hpp"
#include "core/graph/shapes.hpp"

/// Each file here defines some operators completely, from their import to their export.
namespace covey::operators {

using namespace engine;
using namespace import;

using operator_list = std::vector<operator_definition>;

#define COVEY_OPERATORS(name) operator_list name##_operators();
#include "core/operators/table.inc"
#undef COVEY_OPERATORS

}  // namespace covey::operators
