covey_layer(core)
covey_library(resources LAYER core SOURCES resources.cpp)
covey_library(unicode LAYER core SOURCES unicode.cpp)
foreach(part maths formats onnx graph engine optimize monitor data compress schedule watch sync
        script train partition inference pipeline)
  add_subdirectory(${part})
endforeach()
