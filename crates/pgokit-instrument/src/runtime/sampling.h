// Giving a forked child sampling state of its own.
//
// With its parent's countdowns, every child would sample at the same pass, and children that end
// before it would all count nothing. A reset of the counters needs the same, since it clears the
// floors, and the exact counts of code that has since become hot.

#pragma once

#include "system.h"

// What `lanes.rs` lists for each object file.
struct lanes {
  char *first;
  const uintptr_t *moves;
  // Only for adaptive sampling.
  uint32_t *noise;
  uintptr_t stride, count;
  // Only for burst sampling.
  uintptr_t period;
};

extern const struct lanes __start___pgokit_lanes[] __attribute__((weak, visibility("hidden")));
extern const struct lanes __stop___pgokit_lanes[] __attribute__((weak, visibility("hidden")));

// What `records.rs` keeps for each function: whether it is still cold, and which floors it has added.
extern u64 __start___pgokit_flags[] __attribute__((weak, visibility("hidden")));
extern u64 __stop___pgokit_flags[] __attribute__((weak, visibility("hidden")));

// Adaptive sampling starts cold, and so exact. A burst starts at a random position, or goes on as
// it was if `random` is 0.
static void restart_sampling(u64 random) {
  for (u64 *flag = __start___pgokit_flags; flag < __stop___pgokit_flags; flag++)
    if (*flag != 0)
      *flag = 0;
  for (const struct lanes *lanes = __start___pgokit_lanes; lanes < __stop___pgokit_lanes; lanes++) {
    if (lanes->period > 0 && random == 0)
      continue;
    for (uintptr_t index = 0; index < lanes->count && index <= *lanes->moves; index++) {
      uint32_t *lane = (uint32_t *)(lanes->first + index * lanes->stride);
      // Writing a zero again would cost a copy of its page.
      for (uintptr_t at = 0; at < lanes->stride / 4; at++)
        if (lane[at] != 0)
          lane[at] = 0;
      if (lanes->period > 1 << 16)
        *lane = (uint32_t)(random % lanes->period);
      else if (lanes->period > 0)
        *(uint16_t *)lane = (uint16_t)(random % lanes->period);
    }
    if (lanes->noise)
      *lanes->noise += (uint32_t)random;
  }
}
