covey_library(sync LAYER core
  SOURCES block_map.cpp downlink.cpp exchange.cpp layer_times.cpp model_share.cpp ordered_fold.cpp
          plan_keeper.cpp profile.cpp
          replica.cpp replica_inbox.cpp round_keeper.cpp scorekeeper.cpp settings.cpp
          step_timer.cpp theta_tuner.cpp uplink.cpp variance_watch.cpp workbench.cpp
  PUBLIC covey_compress covey_data covey_engine covey_graph covey_monitor covey_optimize
         covey_schedule Threads::Threads
  PRIVATE covey_maths)
