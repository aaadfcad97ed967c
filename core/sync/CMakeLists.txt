covey_library(sync LAYER core
  SOURCES block_map.cpp model_share.cpp ordered_fold.cpp replica.cpp replica_inbox.cpp
          round_keeper.cpp scorekeeper.cpp settings.cpp variance_watch.cpp workbench.cpp
  PUBLIC covey_compress covey_data covey_engine covey_graph covey_monitor covey_optimize Threads::Threads
  PRIVATE covey_maths)
