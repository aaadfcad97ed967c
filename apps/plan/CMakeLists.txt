covey_library(plan LAYER apps
  SOURCES json_file.cpp schedule_chart.cpp schedule_command.cpp schedule_file.cpp
  PUBLIC covey_schedule
  PRIVATE covey_text_file nlohmann_json::nlohmann_json)
