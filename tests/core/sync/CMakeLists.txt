covey_test(sync
  SOURCES shard_model_test.cpp planning_test.cpp replica_test.cpp round_keeper_test.cpp
          scorekeeper_test.cpp time_account_test.cpp
  LIBRARIES covey_sync)
