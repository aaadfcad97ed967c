covey_layer(core)
foreach(part maths graph engine optimize monitor data compress schedule sync)
  add_subdirectory(${part})
endforeach()
