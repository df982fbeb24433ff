// Templates, virtual calls, lambdas, destructors and exceptions.
static volatile int sink;

template <class T> __attribute__((noinline)) T largest(const T *values, int count) {
    T best = values[0];
    for (int i = 1; i < count; i++)
        if (values[i] > best)
            sink = best = values[i];
    return best;
}

template <class Action> void repeat(int times, Action action) {
    for (int i = 0; i < times; i++)
        action(i);
}

struct Shape {
    virtual int area() const = 0;
};
struct Square : Shape {
    int area() const override { return sink + 4; }
};
struct Circle : Shape {
    int area() const override { return sink + 3; }
};

struct Guard {
    ~Guard() {
        sink = 1;
    }
};

__attribute__((noinline)) void check(int value) {
    if (value % 4 == 0)
        throw value;
    sink = value;
}

__attribute__((noinline)) void guarded(int value) {
    Guard guard;
    check(value);
}

__attribute__((noinline)) void unguarded(int value) {
    check(value);
    if (value > 10)
        sink = 2;
}

__attribute__((noinline)) void catching(void (*action)(int)) {
    for (int value = 0; value < 20; value++) {
        try {
            action(value);
            sink = 3; // runs 30 times
        } catch (int thrown) { // runs 10 times
            sink = thrown;
        }
    }
}

__attribute__((noinline)) void measure(const Shape &shape) {
    sink = shape.area();
}

int main() {
    const int whole[] = {1, 5, 2, 7, 3};
    const double real[] = {1, 2, 3};
    sink = largest(whole, 5) + largest(real, 3);
    repeat(30, [](int i) {
        if (i % 3)
            measure(Square());
        else
            measure(Circle());
    });
    catching(guarded);
    catching(unguarded);
}
