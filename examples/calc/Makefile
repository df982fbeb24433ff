CFLAGS = -O2 -fPIC

calc: main.o calc.o
	$(CC) $(CFLAGS) $^ -o $@

calc-server: server.o calc.o
	$(CC) $(CFLAGS) $^ -o $@

libcalc.so: calc.o
	$(CC) $(CFLAGS) -shared $^ -o $@

# The same program as calc, but with the interpreter in the shared library.
calc-shared: main.o libcalc.so
	$(CC) $(CFLAGS) main.o -L. -lcalc -Wl,-rpath,'$$ORIGIN' -o $@

clean:
	rm -rf *.o *.so build calc calc-server calc-shared

.PHONY: clean
