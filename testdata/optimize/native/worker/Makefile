libwork.a: work.o nested.o
	ar rcs $@ $^

%.o:
	$(CC) $(CFLAGS) -O2 -fPIC -c "$$SOURCES/$*.c" -o $@
