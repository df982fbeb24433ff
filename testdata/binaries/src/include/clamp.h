static int clamp(int x) { return x > 9 ? 9 : x; }
