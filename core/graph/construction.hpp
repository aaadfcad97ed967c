#pragma once

#include <cstddef>
#include <string>

#include "core/graph/graph.hpp"

namespace covey {

/// The limit on what a job's settings can ask for: a built-in model, a new head, or one sample's
/// part of a tensor. A mistyped size then gives an error before it exhausts the memory.
inline constexpr std::size_t max_parameters = 500'000'000;

/// The limit on a file's parameters, whose entries the importer numbers in 32 bits.
inline constexpr std::size_t max_imported_parameters = 4'000'000'000;

/// These return the new index, and throw `input_error` for what is empty or too large.
std::size_t add_tensor(graph& model, std::string name, dimension_list dimensions);
std::size_t add_parameter(graph& model, std::string name, dimension_list dimensions,
                          storage kept = storage::trained, std::size_t limit = max_parameters);

/// Appends an operation and returns its output. Only a Reshape needs `dimensions`.
/// Throws `input_error` where the operands do not fit.
std::size_t add_operation(graph& model, operation op, dimension_list dimensions = {});

/// Gives each parameter its place in its buffer, and each operation its layer. Returns the number
/// of constants.
std::size_t lay_out(graph& model);

/// "layer1.conv" for "layer1.conv.weight".
std::string module_of(const std::string& parameter_name);

}  // namespace covey
