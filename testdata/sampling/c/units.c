// Calls copies of unit.c in an object, an archive, a shared library and a plug-in.
#include "work.h"
#include <dlfcn.h>

typedef uint32_t Unit(uint32_t, uint32_t);
Unit loose, archived, also_archived, linked;

int main(void) {
  void *plugin = dlopen("./plugin.so", RTLD_NOW);
  if (!plugin) {
    puts(dlerror());
    return 1;
  }
  Unit *units[] = {loose, archived, also_archived, linked, (Unit *)dlsym(plugin, "loaded")};
  uint32_t sum = 0, x = 1;
  for (int i = 0; i < ROUNDS; i++) {
    x = next(x);
    sum = units[x % 5](sum, x);
  }
  printf("%u\n", sum);
  return dlclose(plugin);
}
