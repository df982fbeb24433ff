# Lua with each source compiled by itself, as its own Makefile does.
CFLAGS := -O2 -DLUA_USE_POSIX '-Dluai_makeseed(L)=7'

lua: $(patsubst %.c,%.o,$(wildcard l*.c)) script.o
	$(CC) $(CFLAGS) $^ -lm -o $@
