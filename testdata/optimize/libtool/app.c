unsigned mix(unsigned rounds);

int main(void) { return mix(200000) == 7; }
