covey_test(watch SOURCES watch_test.cpp LIBRARIES covey_watch)
