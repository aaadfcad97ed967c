#pragma once

#include "core/graph/import/translation.hpp"
#include "core/graph/model.hpp"

/// The steps of an import, in their order. Each throws `input_error` for a model that it cannot
/// import.
namespace covey::import {

model_summary summarise(const document& file);

/// Fails with a list of all the operators that are not supported.
void require_rules(const document& file);

/// Fits the file's input to the data.
void bind_input(translation& state, const model_request& request);

void translate(translation& state, const body& nodes);

/// Removes a trailing Softmax, and returns the tensor that the loss reads.
std::size_t bind_output(translation& state, const model_request& request);

/// In place of `bind_output`: ends the model at one of the file's tensors, flattened.
std::size_t bind_tensor(translation& state, const std::string& name);

/// Replaces the patterns that exporters write for one operator by that operator, and drops whatever
/// `output` does not need.
void simplify(draft& made, std::size_t output);

/// See `model_request::head_rows`.
void replace_head(translation& state, std::size_t classes, const std::vector<std::int32_t>& rows);

/// Works out each parameter's name in PyTorch, and warns where the export has lost some.
void trace_names(translation& state);

/// For a message: "a" and 2 more.
std::string first_and_count(const name_list& names);

}  // namespace covey::import
