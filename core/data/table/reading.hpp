#pragma once

#include <filesystem>
#include <memory>

#include "core/data/options.hpp"
#include "core/data/table/parsed_table.hpp"

namespace covey {

/// By its extension. A last ".gz" is ignored.
bool is_table_file(const std::filesystem::path& file);

/// Of the options, it uses the target, the ignored columns, the dialect and the stated types, and
/// without labels the model's columns. Callers share a labelled table while any of them holds it.
/// Throws `input_error`.
std::shared_ptr<const parsed_table> read_table(const std::filesystem::path& file,
                                               const data_options& options);

/// The same for equal options of that kind.
std::string reading_key(const data_options& options);

}  // namespace covey
