/* sqlite-workload.c on several threads, each with its own database. Usage: sqlite ROWS THREADS */
#define main run_workload
#include "sqlite-workload.c"
#undef main
#include <pthread.h>

static void *run_thread(void *argv) {
  if (run_workload(2, argv)) exit(1);
  return 0;
}

int main(int argc, char **argv) {
  pthread_t others[64];
  int threads = argc > 2 ? atoi(argv[2]) : 0;
  if (threads < 1 || threads > 64) return 2;
  /* The statistics are behind one lock, which the threads would queue for. */
  if (sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0)) return 1;
  for (int i = 1; i < threads; i++) pthread_create(&others[i], 0, run_thread, argv);
  run_thread(argv);
  for (int i = 1; i < threads; i++) pthread_join(others[i], 0);
  return 0;
}
