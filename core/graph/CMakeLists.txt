find_package(nlohmann_json REQUIRED)

covey_sources(sources . import)
# The graph reaches the operators through their definitions, which hold the kernels too. So this is
# part of covey_engine, and is a target only to have flags of its own.
add_library(covey_graph OBJECT ${sources})
covey_units(covey_graph ${sources})
target_link_libraries(covey_graph PUBLIC covey_inference PRIVATE nlohmann_json::nlohmann_json)

# A model is read once, so the time to compile this counts for more than the time to run it.
target_compile_options(covey_graph PRIVATE -O1)
