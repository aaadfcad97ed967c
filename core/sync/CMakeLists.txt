covey_library(sync LAYER core
  SOURCES block_map.cpp local_dataset.cpp model_delivery.cpp scoring.cpp settings.cpp
          coordinator/agreement.cpp coordinator/score_poll.cpp
          coordinator/checkpoint_keeper.cpp coordinator/round_keeper.cpp
          coordinator/scorekeeper.cpp coordinator/theta_tuner.cpp coordinator/time_account.cpp
          coordinator/variance_watch.cpp
          shard/downlink.cpp shard/shard_model.cpp shard/ordered_fold.cpp
          timing/layer_times.cpp timing/plan_keeper.cpp timing/profile.cpp timing/step_recorder.cpp
          timing/step_timer.cpp
          worker/exchange.cpp worker/replica.cpp worker/replica_inbox.cpp worker/uplink.cpp
          worker/workbench.cpp worker/worker_memory.cpp
  PUBLIC covey_compress covey_data covey_engine covey_monitor covey_optimize
         covey_schedule covey_watch Threads::Threads
  PRIVATE covey_maths)
