// Does what each of its arguments says, in order. A number calls `step` that often, by a pointer.
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int __llvm_profile_write_file(void);
int __llvm_profile_dump(void);
void __llvm_profile_reset_counters(void);
void __llvm_profile_set_filename(const char *);

static volatile unsigned long sink;
__attribute__((noinline)) void step(void) { sink++; }
__attribute__((noinline)) void repeat(void (*volatile target)(void), long times) {
  while (times-- > 0)
    target();
}

static void use_library(const char *path) {
  void *library = dlopen(path, RTLD_NOW);
  repeat((void (*)(void))dlsym(library, "library_step"), 7);
  ((void (*)(void (*)(void)))dlsym(library, "call_back"))(step);
  dlclose(library);
}

// A loop with no call in it, which ends only by a signal.
unsigned long spun, limit = -1;
__attribute__((noinline)) void spin(void) {
  for (unsigned long state = 1; state != limit; state = state * 5 + 2)
    spun ^= state;
}

int main(int count, char **words) {
  (void)count;
  for (char **at = words + 1; *at; at++) {
    const char *word = *at;
#define IS(name) (strcmp(word, name) == 0)
    if (IS("fork")) {
      // The parent waits, and goes on after the next "end".
      if (fork() != 0)
        for (wait(NULL); strcmp(*at, "end") != 0;)
          at++;
    } else if (IS("crowd")) {
      // That many children are alive at once, and each steps once.
      int ends[2];
      char byte;
      if (pipe(ends) != 0)
        return 3;
      for (int left = atoi(*++at); left > 0; left--)
        if (fork() == 0) {
          close(ends[1]);
          repeat(step, 1);
          _exit((int)read(ends[0], &byte, 1));
        } else {
          usleep(500);
        }
      close(ends[1]);
      while (wait(NULL) > 0) {
      }
    } else if (IS("end")) _exit(0);
    else if (IS("exit")) exit(0);
    else if (IS("kill")) raise(SIGKILL);
    else if (IS("daemon")) sink += daemon(0, 0);
    else if (IS("nobody")) sink += setgid(65534) + setuid(65534);
    else if (IS("cd")) sink += chdir(*++at);
    else if (IS("root")) sink += chroot(*++at) + chdir("/");
    else if (IS("close")) for (int file = 3; file < 1024; file++) close(file);
    else if (IS("exec")) execve("/proc/self/exe", at, (char *[]){NULL});
    else if (IS("library")) use_library(*++at);
    else if (IS("shell")) sink += system(*++at);
    else if (IS("spin")) spin();
    else if (IS("alarm")) ualarm(100000, 0);
    else if (IS("write")) __llvm_profile_write_file();
    else if (IS("dump")) __llvm_profile_dump();
    else if (IS("reset")) __llvm_profile_reset_counters();
    else if (IS("name")) __llvm_profile_set_filename(*++at);
    else repeat(step, atol(word));
  }
}
