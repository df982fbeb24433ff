/* Local functions that only another object calls. */
static unsigned common(unsigned sum) { return sum % 7 ? sum * 3 : sum + 11; }

static unsigned rare(unsigned sum) { return sum + 1; }

unsigned (*volatile steps[])(unsigned) = {common, rare};

unsigned (*step_for(unsigned round))(unsigned) { return steps[round % 50 == 0]; }
