covey_sources(sources . coordinator shard timing worker)
covey_library(sync LAYER core
  SOURCES ${sources}
  PUBLIC covey_compress covey_metrics covey_monitor covey_optimize covey_privacy covey_schedule covey_watch Threads::Threads
  PRIVATE covey_maths)
