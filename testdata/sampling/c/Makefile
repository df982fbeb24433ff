# Uses make's own rules, so that CC and CXX are called as most projects call them.
CPPFLAGS = -MMD
CFLAGS = -O2 -Wall -Werror
CXXFLAGS = $(CFLAGS)

all: hello exceptions
hello: hello.o
exceptions: exceptions.cpp

-include hello.d
