#include "core/formats/preprocessing.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/error.hpp"

namespace covey {
namespace {

using json = nlohmann::json;

constexpr auto notes_key = "covey.notes";
constexpr int notes_version = 1;
constexpr std::array<std::string_view, 3> order_names{"rgb", "bgr", "grey"};

float entry_for(const std::vector<float>& values, std::size_t channel, float otherwise) {
  return values.empty() ? otherwise : values[values.size() == 1 ? 0 : channel];
}

json json_of(const table_plan& plan) {
  auto columns = json::array();
  for (const auto& column : plan.columns) {
    columns.push_back({{"name", column.name},
                       {"type", name_of(column.type)},
                       {"mean", column.mean},
                       {"factor", column.factor},
                       {"flags_missing", column.flags_missing},
                       {"categories", column.categories},
                       {"left_out", column.left_out}});
  }
  return {{"columns", columns},
          {"is_matrix", plan.is_matrix},
          {"target", plan.target},
          {"target_mean", plan.target_mean},
          {"target_scale", plan.target_scale}};
}

table_plan plan_from(const json& stored) {
  table_plan plan{{},
                  stored.at("is_matrix"),
                  stored.at("target"),
                  stored.at("target_mean"),
                  stored.at("target_scale")};
  for (const auto& column : stored.at("columns")) {
    const auto* type = std::ranges::find(column_type_names, column.at("type").get<std::string>());
    if (type == column_type_names.end())
      throw input_error("the model's {} are damaged: a column has an unknown type", notes_key);
    plan.columns.push_back({column.at("name"),
                            static_cast<column_type>(type - column_type_names.begin()),
                            column.at("mean"), column.at("factor"), column.at("flags_missing"),
                            column.at("categories"), column.at("left_out")});
  }
  return plan;
}

model_notes notes_from(const json& stored) {
  if (const auto version = stored.at("version").get<int>(); version > notes_version) {
    throw input_error("the model's {} are of version {}, from a newer covey", notes_key, version);
  }
  model_notes notes;
  auto& preparation = notes.preparation;
  stored.at("height").get_to(preparation.height);
  stored.at("width").get_to(preparation.width);
  stored.at("letterbox").get_to(preparation.letterbox);
  stored.at("mean").get_to(preparation.mean);
  stored.at("std").get_to(preparation.deviation);
  stored.at("classes").get_to(notes.class_names);
  stored.at("columns").get_to(notes.columns);
  notes.length = stored.value("length", std::size_t{0});
  if (stored.contains("table")) notes.table = plan_from(stored.at("table"));
  const auto order = stored.at("channels").get<std::string>();
  const auto* found = std::ranges::find(order_names, order);
  if (found == order_names.end()) {
    throw input_error("the model's {} are damaged: unknown channels {:?}", notes_key, order);
  }
  preparation.channels = static_cast<channel_order>(found - order_names.begin());
  return notes;
}

}  // namespace

void check_normalisation(const preprocessing& preparation, std::size_t channels) {
  const auto check = [&](std::string_view name, const std::vector<float>& values) {
    if (values.size() > 1 && values.size() != channels) {
      throw input_error("the {} has {} entries, but the data has {} channels or columns", name,
                        values.size(), channels);
    }
    if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
      throw input_error("the {} must hold finite numbers", name);
    }
  };
  check("mean", preparation.mean);
  check("standard deviation", preparation.deviation);
  if (std::ranges::any_of(preparation.deviation, [](float value) { return value <= 0; })) {
    throw input_error("the standard deviation must be above 0");
  }
}

void normalise(const preprocessing& preparation, std::size_t channels, std::size_t run,
               std::span<float> values) {
  if (!preparation.normalises()) return;
  for (std::size_t at = 0, channel = 0; at < values.size(); at += run) {
    const auto mean = entry_for(preparation.mean, channel, 0);
    const auto deviation = entry_for(preparation.deviation, channel, 1);
    for (auto& value : values.subspan(at, run)) value = (value - mean) / deviation;
    if (++channel == channels) channel = 0;
  }
}

std::string json_of(const model_notes& notes) {
  const auto& preparation = notes.preparation;
  json stored{{"version", notes_version},
              {"height", preparation.height},
              {"width", preparation.width},
              {"letterbox", preparation.letterbox},
              {"channels", order_names.at(static_cast<std::size_t>(preparation.channels))},
              {"mean", preparation.mean},
              {"std", preparation.deviation},
              {"classes", notes.class_names},
              {"columns", notes.columns}};
  if (notes.length > 0) stored["length"] = notes.length;
  if (!notes.table.empty()) stored["table"] = json_of(notes.table);
  return stored.dump(-1, ' ', false, json::error_handler_t::replace);
}

std::map<std::string, std::string> metadata_of(const model_notes& notes) {
  return {{notes_key, json_of(notes)}};
}

std::string describe(const preprocessing& preparation) {
  std::vector<std::string> steps;
  if (preparation.height > 0) {
    steps.push_back(fmt::format("{} to {} x {}", preparation.letterbox ? "letterboxed" : "resized",
                                preparation.height, preparation.width));
  }
  if (preparation.channels != channel_order::rgb) {
    steps.push_back(
        fmt::format("turned {}", order_names.at(static_cast<std::size_t>(preparation.channels))));
  }
  if (!steps.empty()) steps.emplace_back("scaled to 0..1");
  if (preparation.normalises()) steps.emplace_back("normalised by a mean and a deviation");
  return fmt::to_string(fmt::join(steps, ", "));
}

model_notes notes_in(const std::map<std::string, std::string>& metadata) {
  const auto found = metadata.find(notes_key);
  if (found == metadata.end()) return {};
  try {
    return notes_from(json::parse(found->second));
  } catch (const json::exception& error) {
    throw input_error("the model's {} are damaged: {}", notes_key, error.what());
  }
}

}  // namespace covey
