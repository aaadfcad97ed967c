#pragma once

#include <string>

#include "core/data/table/rows.hpp"

/// What libcovey_parquet.so offers: `read_parquet_rows`, but that it sets `problem` to what is
/// wrong with the file. What the sink throws passes through.
extern "C" void covey_read_parquet(const char* file, const covey::row_sink& use,
                                   std::string& problem);
