covey_layer(core)
covey_library(resources LAYER core SOURCES resources.cpp)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)
covey_library(unicode LAYER core SOURCES unicode.cpp PRIVATE ${UTF8PROC_LIBRARY})
foreach(part maths formats onnx graph engine optimize metrics monitor data items compress privacy schedule watch sync
        script train partition inference pipeline generate)
  add_subdirectory(${part})
endforeach()
