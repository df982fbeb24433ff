CFLAGS = -O2 -fPIC -Wall -Werror
CXXFLAGS = $(CFLAGS)

app: main.o area.o libcollatz.a libmix.so
	$(CXX) $(LDFLAGS) -o $@ main.o area.o libcollatz.a -L. -lmix -Wl,-rpath,'$$ORIGIN'

libcollatz.a: collatz.o
	$(AR) rcs $@ $?

libmix.so: mix.o
	$(CC) -shared -o $@ mix.o

check: app
	./app 1000
