covey_layer(core)
foreach(part maths graph engine optimize monitor data compress sync)
  add_subdirectory(${part})
endforeach()
