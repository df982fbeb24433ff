SOURCES := $(filter-out %_test.cc %_windows.cc db/db_bench.cc db/leveldbutil.cc db/c.cc db/dumpfile.cc db/repair.cc util/test%, \
	$(wildcard db/*.cc table/*.cc util/*.cc)) helpers/memenv/memenv.cc workload.cc
CXXFLAGS := -O2 -w -std=c++11 -DNDEBUG -DLEVELDB_PLATFORM_POSIX -DLEVELDB_IS_BIG_ENDIAN=0 -I. -Iinclude

workload: $(SOURCES:.cc=.o)
	$(CXX) $(CXXFLAGS) $^ -lpthread -o $@
