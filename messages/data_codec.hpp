#pragma once

#include "core/score.hpp"
#include "core/sync/setup.hpp"
#include "data.capnp.h"

// Conversions for data.capnp. A list must have been made with the right size.

namespace covey {

void write_names(capnp::List<capnp::Text>::Builder out, const std::vector<std::string>& in);
void write_shape(schema::Shape::Builder out, sample_shape in);
void write_options(schema::Options::Builder out, const data_options& in);
void write_terms(schema::Terms::Builder out, const data_terms& in);
void write_scores(capnp::List<schema::ClassScore>::Builder out, const std::vector<class_score>& in);

std::vector<std::string> read_names(capnp::List<capnp::Text>::Reader in);
sample_shape read_shape(schema::Shape::Reader in);
data_options read_options(schema::Options::Reader in);
data_terms read_terms(schema::Terms::Reader in);
std::vector<class_score> read_scores(capnp::List<schema::ClassScore>::Reader in);

}  // namespace covey
