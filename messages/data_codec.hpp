#pragma once

#include "core/score.hpp"
#include "core/train/setup.hpp"
#include "messages/codec.hpp"

// The structs of data.capnp and manifest.capnp.

namespace covey::schema {

void describe(auto wire, is<sample_shape> auto& m) {
  FIELD(Channels, m.channels);
  FIELD(Height, m.height);
  FIELD(Width, m.width);
}

void describe(auto wire, is<preprocessing> auto& m) {
  FIELD(Height, m.height);
  FIELD(Width, m.width);
  FIELD(Letterbox, m.letterbox);
  FIELD(Channels, m.channels);
  FIELD(Mean, m.mean);
  FIELD(Deviation, m.deviation);
}

void describe(auto wire, is<moments> auto& m) {
  FIELD(Count, m.count);
  FIELD(Mean, m.mean);
  FIELD(Squares, m.squares);
}

void describe(auto wire, is<column_plan> auto& m) {
  FIELD(Name, m.name);
  FIELD(Type, m.type);
  FIELD(Mean, m.mean);
  FIELD(Factor, m.factor);
  FIELD(FlagsMissing, m.flags_missing);
  FIELD(Categories, m.categories);
  FIELD(LeftOut, m.left_out);
}

void describe(auto wire, is<table_plan> auto& m) {
  FIELD(Columns, m.columns);
  FIELD(IsMatrix, m.is_matrix);
  FIELD(Target, m.target);
  FIELD(TargetMean, m.target_mean);
  FIELD(TargetScale, m.target_scale);
}

void describe(auto wire, is<stated_type> auto& m) {
  FIELD(Column, m.column);
  FIELD(Type, m.type);
}

void describe(auto wire, is<table_options> auto& m) {
  FIELD(IsPrepared, m.is_prepared);
  NULLABLE(Encoding, m.dialect.encoding);
  NULLABLE(Sheet, m.dialect.sheet);
  NULLABLE(Decimal, m.dialect.decimal);
  NULLABLE(DateOrder, m.dialect.date_order);
  NULLABLE(Types, m.types);
  FIELD(MinCategoryRows, m.min_category_rows);
  NULLABLE(Plan, m.plan);
}

void describe(auto wire, is<spelling_count> auto& m) {
  FIELD(Spelling, m.spelling);
  FIELD(Rows, m.rows);
}

void describe(auto wire, is<column_summary> auto& m) {
  FIELD(Name, m.name);
  FIELD(Type, m.type);
  FIELD(Filled, m.filled);
  FIELD(Missing, m.missing);
  FIELD(Values, m.values);
  NULLABLE(Spellings, m.spellings);
  FIELD(HasNumbers, m.has_numbers);
  FIELD(IsBinary, m.is_binary);
  FIELD(IsNumeric, m.is_numeric);
  FIELD(IsIdentifier, m.is_identifier);
  NULLABLE(Problem, m.problem);
  NULLABLE(Warning, m.warning);
}

void describe(auto wire, is<table_summary> auto& m) {
  FIELD(Columns, m.columns);
  FIELD(Target, m.target);
  FIELD(Targets, m.targets);
}

void describe(auto wire, is<data_options> auto& m) {
  FLAGGED(Task, m.task);
  FIELD(Target, m.target);
  FIELD(Ignore, m.ignore);
  FIELD(Preparation, m.preparation);
  FIELD(Flip, m.augment.flip);
  FIELD(Crop, m.augment.crop);
  FIELD(Length, m.length);
  NULLABLE(Shape, m.shape);
  FIELD(Classes, m.classes);
  FIELD(Columns, m.columns);
  FIELD(ChannelsLast, m.channels_last);
  NULLABLE(Table, m.table);
  NULLABLE(ClassWeights, m.class_weights);
}

void describe(auto wire, is<data_terms> auto& m) {
  FIELD(Options, m.options);
  FIELD(Preparation, m.preparation);
  FIELD(Outputs, m.outputs);
}

void describe(auto wire, is<class_score> auto& m) {
  FIELD(Correct, m.correct);
  FIELD(Samples, m.samples);
}

void describe(auto wire, is<rank_bin> auto& m) {
  FIELD(Bin, m.bin);
  FIELD(Positives, m.positives);
  FIELD(Negatives, m.negatives);
}

void describe(auto wire, is<error_sums> auto& m) {
  FIELD(Absolute, m.absolute);
  FIELD(Squared, m.squared);
  FIELD(Targets, m.targets);
}

void describe(auto wire, is<score_details> auto& m) {
  FIELD(Samples, m.samples);
  FIELD(Predicted, m.predicted);
  FIELD(Confusion, m.confusion);
  FIELD(Rankings, m.rankings);
  FIELD(Errors, m.errors);
}

void describe(auto wire, is<manifest_tensor> auto& m) {
  FIELD(Name, m.name);
  FIELD(Shape, m.shape);
  FIELD(Type, m.type);
  check(wire, m.type != element_type::encoded, "a model's tensors must hold numbers");
  FIELD(Role, m.role);
  FIELD(Layer, m.layer);
  FIELD(Kind, m.kind);
  NULLABLE(Aliases, m.aliases);
  NULLABLE(Digest, m.digest);
}

}  // namespace covey::schema
