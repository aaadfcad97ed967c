covey_sources(sources .)
covey_library(plan LAYER apps
  SOURCES ${sources}
  PUBLIC covey_partition covey_schedule
  PRIVATE covey_text_file nlohmann_json::nlohmann_json)
